"""Reads a game's spec from its file, and refuses what cannot work."""

import inspect
import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from dual_net.spec import GRID_SYMMETRIES, GameSpec, Symmetry
from kosumi_support.checks import checked
from kosumi_support.errors import UserError
from selfplay.game.loading import classes, kinds

SIDES, PLANES, MOVES_PER_POINT, EXTRA_MOVES = (2, 25), (1, 126), (0, 256), (0, 256)
MOVES, OUTCOMES, MOVE_LIMITS = (1, 65_536), (1, 65_536), (1, 1_000_000)
NUMBERS, NUMBERS_BESIDE_PLANES = (1, 65_536), (1, 64)  # Beside planes, each takes a whole plane.
USUAL_MOST_OUTCOMES = 64


def size_arguments(spec: GameSpec) -> tuple[int, ...]:
    """Those of `start` and `move_limit`."""
    return (spec.height, spec.width) if spec.has_grid else ()


def move_limit_of(definition: Any, spec: GameSpec) -> int:
    limit = definition.move_limit(*size_arguments(spec))
    limit = int(limit) if isinstance(limit, float) and math.isfinite(limit) else limit
    return int(checked("What `move_limit` returns", limit, int, MOVE_LIMITS))


def most_outcomes_of(definition: Any) -> int:
    if not kinds.has_chance(definition):
        return 0
    return _count(definition, "MOST_OUTCOMES", OUTCOMES, USUAL_MOST_OUTCOMES)


def spec_of(definition: Any, name: str, board_size: int | None) -> GameSpec:
    """After a game's own planes come one of ones, which shows the convolutions where the board
    ends; one that tells whether chance moves; the numbers; and one that tells whose turn it is.
    """
    if missing := [each for each in _required(definition) if not hasattr(definition, each)]:
        raise UserError(
            f"{name} does not define {', '.join(missing)}. {_where_to_look(definition)}"
        )
    _check_constants(definition)
    _check_functions(definition)
    has_grid, has_chance = kinds.has_grid(definition), kinds.has_chance(definition)
    has_one_player = kinds.has_one_player(definition)
    height, width = _board_shape(definition, name, board_size)
    before_numbers = (_count(definition, "PLANES", PLANES) if has_grid else 0) + 1 + has_chance
    numbers = 0
    if kinds.has_numbers(definition):
        numbers = _count(definition, "NUMBERS", NUMBERS_BESIDE_PLANES if has_grid else NUMBERS)
    per_point, extra_moves = _moves(definition)
    listed = getattr(definition, "SYMMETRIES", ())
    view = getattr(definition, "SECOND_PLAYERS_VIEW", ())
    if (len(listed) or len(view)) and not has_grid:
        raise UserError("Only a grid can be turned or mirrored, and this game has no BOARD_SHAPE.")
    sizes = height, width, per_point, extra_moves
    _, *views = _symmetries("SECOND_PLAYERS_VIEW", view, *sizes)
    if len(views) > 1:
        raise UserError('SECOND_PLAYERS_VIEW names one way to turn the board, as in "half_turn".')
    return GameSpec(
        name,
        height,
        width,
        planes=before_numbers + numbers + 1,
        plane_set=name,
        trunk_planes=before_numbers if numbers else before_numbers + 1,
        moves_per_point=per_point,
        extra_moves=extra_moves,
        symmetries=_symmetries("SYMMETRIES", listed, *sizes),
        has_score=hasattr(definition, "score") and not has_one_player,
        has_ownership=hasattr(definition, "ownership") and has_grid,
        numbers=numbers,
        has_chance=has_chance,
        players=1 if has_one_player else 2,
        second_view=views[0] if views else None,
    )


def _where_to_look(definition: Any) -> str:
    if kinds.is_compiled(definition) and classes.game_class(definition):
        return "A game that is held in a class needs this line in its file: COMPILE = False"
    is_usual = kinds.has_grid(definition) and not kinds.has_chance(definition)
    return "See docs/games.md." if is_usual else "See docs/games.md and docs/wider-games.md."


def _count(definition: Any, name: str, within: tuple[int, int], default: int | None = None) -> int:
    return int(checked(name, getattr(definition, name, default), int, within))


def _required(definition: Any) -> list[str]:
    has_grid = kinds.has_grid(definition)
    names = ["BOARD_SHAPE", "PLANES"] if has_grid else ["MOVES", "NUMBERS"]
    names += ["start", "legal_moves" if kinds.lists_its_moves(definition) else "is_legal"]
    names += ["play", "is_over", "result", "encode" if has_grid else "encode_numbers", "write_move"]
    return names + ["is_chance", "chance_outcomes", "play_outcome"] * kinds.has_chance(definition)


def _moves(definition: Any) -> tuple[int, int]:
    """How many there are at each point, and how many belong to none."""
    if not kinds.has_grid(definition):
        return 0, _count(definition, "MOVES", MOVES)
    per_point = _count(definition, "MOVES_PER_POINT", MOVES_PER_POINT, 1)
    return per_point, _count(definition, "EXTRA_MOVES", EXTRA_MOVES if per_point else MOVES, 0)


def _parameters(definition: Any) -> dict[str, tuple[str, ...]]:
    """Of each function that this kind of file may define."""
    size = ("height", "width") if kinds.has_grid(definition) else ()
    of_state = ["is_over", "result", "score", "ownership", "pieces", "write_state", "why_over"]
    of_state += ["legal_moves"] * kinds.lists_its_moves(definition)
    of_state += ["clone"] * (not kinds.is_compiled(definition))
    parameters: dict[str, tuple[str, ...]] = {
        **dict.fromkeys(("start", "move_limit"), size),
        **dict.fromkeys(("is_legal", "play", "write_move", "move_points"), ("state", "move")),
        **dict.fromkeys(of_state, ("state",)),
        **dict.fromkeys(("read_move", "read_state"), ("state", "text")),
        "drop_pointless_moves": ("state", "in_selfplay", "allowed"),
    }
    if kinds.has_grid(definition):
        parameters["encode"] = "state", "planes"
    if kinds.has_numbers(definition):
        parameters["encode_numbers"] = "state", "numbers"
    if kinds.has_chance(definition):
        parameters |= dict.fromkeys(("is_chance", "chance_outcomes"), ("state",))
        parameters |= dict.fromkeys(("play_outcome", "write_outcome"), ("state", "outcome"))
    return parameters


def _check_functions(definition: Any) -> None:
    for name, parameters in _parameters(definition).items():
        if not hasattr(definition, name):
            continue
        rules = getattr(definition, "RULES", {}) if name == "start" else {}
        try:
            inspect.signature(getattr(definition, name)).bind(*parameters, **rules)
        except (TypeError, ValueError):
            listed = ", ".join([*parameters, *rules])
            raise UserError(
                f"`{name}` must be a function, as in: def {name}({listed}): ..."
            ) from None


def _check_constants(definition: Any) -> None:
    if kinds.has_grid(definition) and not _has_length(definition.BOARD_SHAPE, 2):
        raise UserError("BOARD_SHAPE must be the board's height and width, as in 6, 7.")
    players = getattr(definition, "PLAYERS", "XO")
    if not (_has_length(players, 2) or _has_length(players, 1)):
        raise UserError(
            'PLAYERS must be the names of the two sides, as in "Red", "Blue", or a list of one '
            'name, as in ["Player"].'
        )
    most_outcomes_of(definition)
    if not isinstance(getattr(definition, "DEFAULTS", {}), Mapping):
        raise UserError('DEFAULTS must be a dict of settings, as in {"candidates": 16}.')
    rules = getattr(definition, "RULES", {})
    if not (isinstance(rules, dict) and all(map(_is_rule, rules, rules.values()))):
        raise UserError('RULES must be a dict of numbers or bools, as in {"in_a_row": 5}.')
    for name in ("BOARD_SIZES", "SYMMETRIES"):
        if not isinstance(getattr(definition, name, ()), Collection):
            raise UserError(f"{name} must be a list. See docs/games.md.")
    if not isinstance(getattr(definition, "SECOND_PLAYERS_VIEW", ()), Collection):
        raise UserError('SECOND_PLAYERS_VIEW must name a symmetry, as in "half_turn".')


def _is_rule(name: Any, value: Any) -> bool:
    return isinstance(name, str) and name.isidentifier() and type(value) in (bool, int, float)


def _has_length(value: Any, length: int) -> bool:
    return isinstance(value, Collection) and len(value) == length


def _board_shape(definition: Any, name: str, board_size: int | None) -> tuple[int, int]:
    if not kinds.has_grid(definition):
        if board_size not in (None, 1):
            raise UserError(f"{name} has no board. Leave out --board_size.")
        return 1, 1
    height, width = definition.BOARD_SHAPE
    if board_size not in (None, width):
        sizes = list(getattr(definition, "BOARD_SIZES", ()))
        if not sizes:
            raise UserError(f"{name} is always played on {width}x{height}. Leave out --board_size.")
        if board_size not in sizes:
            choices = ", ".join(map(str, sizes))
            raise UserError(f"board_size must be one of {choices} for {name}, not {board_size}.")
        height = width = board_size
    return checked("The board's height", height, int, SIDES), checked(
        "Its width", width, int, SIDES
    )


def _symmetries(
    constant: str, listed: Any, height: int, width: int, per_point: int, extra_moves: int
) -> tuple[Symmetry, ...]:
    """The identity, and those that the file's constant of this name lists."""
    same_kinds = tuple(range(per_point or extra_moves))
    names = [listed] if isinstance(listed, str) else listed
    orders = listed if isinstance(listed, Mapping) else dict.fromkeys(names, same_kinds)
    for grid, order in orders.items():
        if grid not in GRID_SYMMETRIES:
            raise UserError(f"{constant} may name {', '.join(GRID_SYMMETRIES)}, but not {grid!r}.")
        if GRID_SYMMETRIES[grid](np.zeros((height, width))).shape != (height, width):
            raise UserError(f"The symmetry {grid} needs a square board.")
        if np.ndim(order) != 1 or tuple(sorted(order)) != same_kinds:
            raise UserError(f"{constant} must give {grid} the numbers {same_kinds} in some order.")
    with_identity = {"identity": same_kinds if per_point else (), **orders}
    return tuple(Symmetry(grid, tuple(map(int, order))) for grid, order in with_identity.items())
