"""Says all that Numba refuses in a user's file. By itself, it stops at the first refusal."""

import contextlib
from collections.abc import Iterator
from typing import Any

from kosumi_support.errors import UserError
from selfplay.game.interface import Game
from selfplay.game.loading import game_files, kinds, states
from selfplay.game.loading.game_files import GameFile


@contextlib.contextmanager
def listing_all(game: Game) -> Iterator[None]:
    """For a block that compiles the game's kernels."""
    try:
        with game_files.naming_faults(game.file):
            yield
    except UserError as fault:
        if not (game.file and game_files.is_numbas(fault.__cause__)):
            raise
        refusals = dict.fromkeys(_refusals(game, game.file)) or [str(fault)]
        raise UserError("\n".join([*refusals, states.WITHOUT_COMPILING])) from fault


def _refusals(game: Game, file: GameFile) -> Iterator[str]:
    """The first of each function that kernels call."""
    import numba  # --help does not need it.

    from selfplay.game.loading import compilable

    rules = compilable.copy_of(game.definition, "refusals", compiled=True)
    for name, arguments in _calls_of(game).items():
        if function := getattr(rules, name, None):
            try:
                types = tuple(map(numba.typeof, (game.start(), *arguments)))
                numba.njit(function).compile(types)
            except Exception as error:  # Numba raises many kinds.
                yield game_files.describe(error, file)


def _calls_of(game: Game) -> dict[str, tuple[Any, ...]]:
    """By function, its arguments after the state."""
    spec, room = game.spec, game.new_room()
    calls: dict[str, tuple[Any, ...]] = {
        "is_legal": (0,),
        "play": (0,),
        "is_over": (),
        "result": (),
    }
    calls["drop_pointless_moves"] = False, room.mask
    calls |= {"legal_moves": ()} if kinds.lists_its_moves(game.definition) else {}
    calls |= {"encode": (room.planes,)} if spec.has_grid else {}
    calls |= {"encode_numbers": (room.numbers,)} if spec.numbers else {}
    calls |= {"score": ()} if spec.has_score else {}
    of_chance = {"is_chance": (), "chance_outcomes": (), "play_outcome": (0,)}
    return calls | of_chance if spec.has_chance else calls
