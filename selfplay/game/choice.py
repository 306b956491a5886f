"""Decides which game a command plays: the one that `--game` names, or that of its model."""

import dataclasses
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dual_net.directories import path_kinds
from dual_net.inference.model import Model, load_exported
from dual_net.rules import Rules, as_flags
from dual_net.settings import GO, NetworkSettings, unused_by
from dual_net.spec import GameSpec
from kosumi_support import checks
from kosumi_support.errors import UserError
from kosumi_support.files import PathLike
from selfplay.game import contract
from selfplay.game.interface import Game
from selfplay.game.loading import game_files, spec_reader
from selfplay.game.loading.game_files import BUILT_IN, CHESS, GameFile, needs_no_file

log = logging.getLogger("kosumi")


def name_of(game: PathLike) -> str:
    """The name of the game that `--game` gives. That of a user's game is its file's."""
    return Path(game).stem if _is_file(game) else game_files.usual_spelling(os.fspath(game))


def refuse_other_game(played: str, asked: PathLike | None) -> None:
    """`played` is the name of an existing network's game."""
    if asked is None or name_of(asked) == played:
        return
    rename = f"A game takes its name from its file. If you renamed that, call it {played}.py again."
    way_out = "Leave out --game." if needs_no_file(played) else rename
    raise UserError(
        f"The network plays {played}, but --game asks for {name_of(asked)}. {way_out} "
        f"To play {name_of(asked)}, give a model of that game, or train one in a new directory."
    )


def game_of(network: NetworkSettings, asked: PathLike | None = None) -> Game:
    """The game that an existing network plays. A model never runs code that was not named."""
    refuse_other_game(network.game, asked)
    if asked is None or not _is_file(asked):
        if network.spec.source_sha256 or not needs_no_file(network.game):
            raise UserError(
                f"The network plays {network.game}, whose rules are in a file of your own. Kosumi "
                f"runs only code that you name, so give it again: --game {network.game}.py"
            )
        return Game(network.spec)
    stored, now = network.spec, _defined_game(asked, network.board_size)
    spec = dataclasses.replace(now.spec, most_legal_moves=stored.most_legal_moves)  # As measured.
    if spec != stored:
        fields = (field.name for field in dataclasses.fields(stored) if field.compare)
        changed = [name for name in fields if getattr(spec, name) != getattr(stored, name)]
        raise UserError(
            f"{asked} no longer fits the network: the spec's {', '.join(changed)} changed. "
            "Undo that edit, or start a new directory."
        )
    if now.spec.source_sha256 != stored.source_sha256:
        log.warning("%s has been edited since the network was made. Its new rules hold.", asked)
    game = Game(stored, now.file)
    contract.check_quickly(game)
    return game


def with_rules(game: Game, inherited: Rules, given: Rules) -> Game:
    """The game by the rules that the user has `given`, and else by those of a run or a model."""
    usual = Game(game.spec, game.file).rules
    if unknown := given.keys() - usual.keys():
        way_out = f"Its rules are: {', '.join(usual)}." if usual else "Leave it out."
        raise UserError(f"{game.name} has no use for the setting {min(unknown)}. {way_out}")
    chosen = {**usual, **inherited, **given}
    typed = ((name, checks.checked(name, chosen[name], type(usual[name]))) for name in usual)
    changed = tuple((name, value) for name, value in typed if value != usual[name])
    if changed == game.changed_rules:
        return game
    game = dataclasses.replace(game, changed_rules=changed)
    with game_files.naming_faults(game.file):
        game.start()  # It refuses a value that makes no sense.
    contract.check_quickly(game)
    return game


def common_rules(rules_by_player: Mapping[str, Rules], given: Rules) -> Rules:
    """Those of the first player that has any."""
    known = {player: {**rules, **given} for player, rules in rules_by_player.items() if rules}
    first, rules = next(iter(known.items()), ("", {}))
    for name, value in rules.items():
        if any(other.get(name, value) != value for other in known.values()):
            log.warning(
                "The players differ in their %s. That of %s holds, which is %g; %s sets another.",
                *(name, first, value, as_flags({name: value}).split()[0]),
            )
    return rules


def on_board(model: Model, board_size: int | None, asked: PathLike | None = None) -> Model:
    """The model for another size of its game's board, or as it is if none is given.

    The word `pretrained` may mean another model on that board.
    """
    if board_size is None:
        return model
    checks.checked("board_size", board_size, int)
    chosen = model.word and path_kinds.name_on_board(model.word, board_size)
    if chosen and path_kinds.path_named(chosen) != model.path:
        # It keeps the user's word, which may have to choose again on a later board.
        model = dataclasses.replace(load_exported(chosen), word=model.word)
    network = model.network
    if board_size == network.board_size:
        return model
    from dual_net.inference import resizing  # It needs ONNX, which --help does not.

    game_of(network, asked)  # A user's game has to be named, and to be the model's.
    game = new_game(asked or network.game, board_size, network.features)
    # The network's values are in units of its own scale.
    game = Game(dataclasses.replace(game.spec, return_scale=network.spec.return_scale))
    return resizing.resized(model, dataclasses.replace(network, **network_settings_for(game)))


def new_game(
    asked: PathLike, board_size: int | None = None, features: str = NetworkSettings.features
) -> Game:
    """A game for which there is no network yet. Without a size, it has its usual board."""
    if asked == GO:
        size = NetworkSettings().board_size if board_size is None else board_size
        return Game(NetworkSettings(board_size=size, features=features).spec)
    game = _defined_game(asked, board_size)
    contract.check_quickly(game)
    return Game(contract.measured_spec(game), game.file)


def for_new_network(asked: Mapping[str, Any], inherited: NetworkSettings | None) -> Game:
    """The game that a new directory is asked to play, or else that of its warm start."""
    if inherited and "game" not in asked:
        game_of(inherited)  # A user's game has to be named.
    if inherited:
        refuse_other_game(inherited.game, asked.get("game"))
    name = asked.get("game", inherited.game if inherited else GO)
    size, features = asked.get("board_size"), asked.get("features", NetworkSettings.features)
    if inherited:
        size, features = size or inherited.board_size, asked.get("features", inherited.features)
    game = new_game(name, size, features)
    refuse_unused(game, asked)
    return game


def network_settings_for(game: Game) -> dict[str, Any]:
    """The settings by which a network says that it plays this game."""
    settings = {"game": game.name, "board_size": game.spec.width}
    return settings if game.name == GO else settings | {"game_spec": game.spec.to_json()}


def refuse_unused(game: Game, asked: Mapping[str, Any]) -> None:
    if unused := unused_by(game.spec).intersection(asked):
        name = min(unused)
        raise UserError(f"{game.name} has no use for the setting {name}. Leave out --{name}.")


def refuse_other_than_chess(spec: GameSpec, what: str) -> None:
    if spec.name != CHESS or spec.source_sha256:
        raise UserError(
            f"{what} is for the built-in chess alone, and the game here is {spec.name}."
        )


def refuse_other_than_go(game_name: str, what: str) -> None:
    if game_name != GO:
        raise UserError(f"{what} is for Go alone, and the game here is {game_name}.")


def _is_file(game: PathLike) -> bool:
    return os.fspath(game).lower().endswith(".py")


def _defined_game(asked: PathLike, board_size: int | None) -> Game:
    """The game as its file defines it, without running any of its functions."""
    name = name_of(asked)
    if not (_is_file(asked) or needs_no_file(name)):
        raise UserError(
            f"game must be one of {', '.join(BUILT_IN)}, openspiel:NAME or a .py file, "
            f"not {name!r}."
        )
    file = GameFile.read(asked) if _is_file(asked) else None
    with game_files.naming_faults(file):
        spec = spec_reader.spec_of(game_files.load(file or name), name, board_size)
    return Game(dataclasses.replace(spec, source_sha256=file.sha256 if file else ""), file)
