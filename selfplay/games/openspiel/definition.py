"""Gives one of OpenSpiel's games the names that a game's file in plain Python would have."""

import difflib
import types
from collections import Counter
from typing import Any

import pyspiel

from kosumi_support.errors import UserError
from selfplay.game.interface import FIRST, SECOND
from selfplay.game.loading.spec_reader import MOVE_LIMITS
from selfplay.games.openspiel.observations import Observations

Type = pyspiel.GameType


class Position:
    """Where chance moves, `to_play` stays with the player who moved last."""

    def __init__(self, inner: Any, to_play: int) -> None:
        self.inner, self.to_play = inner, to_play
        self._texts: dict[int, str] = {}

    def clone(self) -> "Position":
        return Position(self.inner.clone(), self.to_play)

    def play(self, action: int) -> None:
        self.inner.apply_action(action)
        self.note_turn()
        self._texts = {}

    def note_turn(self) -> None:
        if (player := self.inner.current_player()) >= 0:
            self.to_play = SECOND if player else FIRST

    def write(self, action: int) -> str:
        """As one word. Where OpenSpiel writes two actions alike, each gets its number too."""
        if not self._texts:
            legal = self.inner.legal_actions()
            words = {each: "_".join(self.inner.action_to_string(each).split()) for each in legal}
            uses = Counter(word.lower() for word in words.values())
            self._texts = {
                each: word if word and uses[word.lower()] == 1 else f"{word}~{each}"
                for each, word in words.items()
            }
        return self._texts[action]


def usual_spelling(name: str) -> str:
    try:
        parameters = pyspiel.game_parameters_from_string(name.replace(" ", ""))
        return str(pyspiel.game_parameters_to_string(parameters)).removesuffix("()")
    except (pyspiel.SpielError, RuntimeError, ValueError, IndexError):
        raise UserError(
            f"OpenSpiel cannot read {name!r}. Write a game as NAME or NAME(KEY=VALUE,KEY=VALUE)."
        ) from None


def definition_of(name: str) -> types.ModuleType:
    game = _load(name)
    observations = Observations(game)

    def start(*_: int) -> Position:
        position = Position(game.new_initial_state(), FIRST)
        position.note_turn()
        return position

    definition = types.ModuleType(name)
    vars(definition).update(
        observations.definitions(),
        COMPILE=False,
        start=start,
        clone=Position.clone,
        legal_moves=lambda state: state.inner.legal_actions(),
        play=Position.play,
        is_over=lambda state: state.inner.is_terminal(),
        result=_winner,
        move_limit=lambda *_: min(game.max_history_length(), MOVE_LIMITS[1]),
        write_move=Position.write,
        write_state=lambda state: str(state.inner),
    )
    if game.num_players() == 1:
        vars(definition).update(PLAYERS=["Player"], result=lambda state: state.inner.returns()[0])
    if game.get_type().chance_mode == Type.ChanceMode.EXPLICIT_STOCHASTIC:
        vars(definition).update(
            MOST_OUTCOMES=max(1, game.max_chance_outcomes()),
            is_chance=lambda state: state.inner.is_chance_node(),
            chance_outcomes=lambda state: state.inner.chance_outcomes(),
            play_outcome=Position.play,
            write_outcome=Position.write,
        )
    return definition


def _winner(state: Position) -> int:
    first, second = state.inner.returns()
    return int(first > second) - int(first < second)


def _load(name: str) -> Any:
    short_name, known = name.partition("(")[0], pyspiel.registered_names()
    if short_name not in known:
        near = difflib.get_close_matches(short_name, known, 1)
        hint = f"Did you mean {near[0]}?" if near else "pyspiel.registered_names() lists them."
        raise UserError(f"OpenSpiel has no game called {short_name!r}. {hint}")
    try:
        game = pyspiel.load_game(name)
    except (pyspiel.SpielError, RuntimeError, ValueError, IndexError) as error:
        raise UserError(f"OpenSpiel cannot load {name}: {str(error).strip()[:500]}") from None
    if reasons := reasons_to_refuse(game):
        raise UserError(f"Kosumi cannot learn {name}: {', and '.join(reasons)}.")
    return game


def reasons_to_refuse(game: Any) -> list[str]:
    kind, players = game.get_type(), game.num_players()
    are_opposed = kind.utility in (Type.Utility.ZERO_SUM, Type.Utility.CONSTANT_SUM)
    is_so = {
        "its players do not move in turns": kind.dynamics != Type.Dynamics.SEQUENTIAL,
        f"it has {players} players, not one or two": players > 2,
        "it has hidden information": kind.information == Type.Information.IMPERFECT_INFORMATION,
        "it draws at random itself, without listing the outcomes": (
            kind.chance_mode == Type.ChanceMode.SAMPLED_STOCHASTIC
        ),
        "it has no observation tensor": not kind.provides_observation_tensor,
        "one player's gain is not the other's loss": players == 2 and not are_opposed,
    }
    return [reason for reason, holds in is_so.items() if holds]
