"""Decides which game a command plays: the one that `--game` names, or that of its model."""

import dataclasses
import random
import statistics
from collections.abc import Mapping
from typing import Any

from dual_net import go_spec
from dual_net.settings import NetworkSettings, unused_by
from dual_net.support.errors import UserError
from selfplay import game_files
from selfplay.game import Game

MEASURED_GAMES = 32


def game_of(network: NetworkSettings) -> Game:
    """The game that an existing network plays."""
    _refuse_unknown(network.game)
    return Game(network.spec)


def new_game(name: str, board_size: int | None = None, features: str = go_spec.KOSUMI_1) -> Game:
    """A game for which there is no network yet. Without a size, it has its usual board."""
    _refuse_unknown(name)
    if name == go_spec.NAME:
        size = NetworkSettings().board_size if board_size is None else board_size
        return Game(NetworkSettings(board_size=size, features=features).spec)
    game = Game(game_files.spec_of(game_files.load(name), name, board_size))
    return Game(dataclasses.replace(game.spec, game_length=_usual_length(game)))


def for_new_network(asked: Mapping[str, Any], inherited: NetworkSettings | None) -> Game:
    """The game that a new directory is asked to play, or else that of its warm start."""
    name = asked.get("game", inherited.game if inherited else go_spec.NAME)
    size, features = asked.get("board_size"), asked.get("features", go_spec.KOSUMI_1)
    if inherited and inherited.game == name:
        size, features = size or inherited.board_size, asked.get("features", inherited.features)
    game = new_game(name, size, features)
    refuse_unused(game, asked)
    return game


def network_settings_for(game: Game) -> dict[str, Any]:
    """The settings by which a network says that it plays this game."""
    settings = {"game": game.name, "board_size": game.spec.width}
    return settings if game.name == go_spec.NAME else settings | {"game_spec": game.spec.to_json()}


def refuse_unused(game: Game, asked: Mapping[str, Any]) -> None:
    for name in sorted(unused_by(game.spec).intersection(asked)):
        raise UserError(f"{game.name} has no use for the setting {name}. Leave out --{name}.")


def refuse_other_than_go(game_name: str, what: str) -> None:
    if game_name != go_spec.NAME:
        raise UserError(f"{what} is for Go alone, and the game here is {game_name}.")


def _refuse_unknown(name: str) -> None:
    if name not in game_files.BUILT_IN:
        raise UserError(f"game must be one of {', '.join(game_files.BUILT_IN)}, not {name!r}.")


def _usual_length(game: Game) -> float:
    draw, lengths = random.Random(0), []
    for _ in range(MEASURED_GAMES):
        state, moves = game.start(), 0
        while not game.is_over(state) and moves < game.move_limit:
            game.play(state, game.random_move(state, draw))
            moves += 1
        lengths.append(moves)
    return round(statistics.mean(lengths), 1)
