"""A game in progress: its positions, the engine's choice of a move, and how it is counted."""

import dataclasses
import math
import random
import re
from typing import NamedTuple

import numpy as np

from dual_net.inference.model import Model
from dual_net.rules import Rules
from selfplay.game import choice, drawing, transcripts
from selfplay.game.interface import RESIGN, Game, State
from selfplay.game.transcripts import Transcript
from selfplay.search.searcher import Searcher
from selfplay.search.variations import Variation
from selfplay.settings import EngineSettings

CHANCE = 0


class PlayedMove(NamedTuple):
    player: int  # Or CHANCE.
    move: int
    text: str
    points: list[int]
    turn: int  # Whose turn it was.


@dataclasses.dataclass(frozen=True)
class Ending:
    """How a game ended, and how that is explained."""

    outcome: float  # The winner, or 0 for a draw; or a lone player's return.
    lead: float | None = None  # The first player's, in a game that has a score.
    resigned: bool = False
    cause: str = ""  # What has ended it, if the game says so.
    # The parts of the score: each one's name, and what the first and the second player get.
    count: list[tuple[str, float, float]] = dataclasses.field(default_factory=list)
    legend: str = ""  # What the marks on the board mean.
    ownership: list[int] | None = None
    dead: list[int] = dataclasses.field(default_factory=list)


class Option(NamedTuple):
    """A field of the form for a new game."""

    name: str
    label: str
    choices: list[tuple[int, str]]
    value: int  # That of the running game.


class GameInProgress:
    """Serves any game through the game interface. `GoInProgress` adds what is Go's own."""

    def __init__(self, game: Game, model: Model, seed: int, given: Rules, cores: int) -> None:
        """`given` are those of the game's rules that the user has set."""
        self.game, self._evaluator, self._draw = game, game.evaluator(model), random.Random(seed)
        self._given, self._cores = given, cores
        self._begin(game.start())

    def start(self, handicap: int = 0) -> None:
        if handicap:
            choice.refuse_other_than_go(self.game.name, "A handicap")
        self._begin(self.game.start())

    def _begin(self, state: State) -> None:
        self._states = [state]
        self.moves: list[PlayedMove] = []
        self._roll_dice()

    @property
    def state(self) -> State:
        return self._states[-1]

    @property
    def to_play(self) -> int:
        return int(self.state.to_play)

    @property
    def move_numbers(self) -> list[int]:
        return [played.move for played in self.moves]

    def play(self, move: int) -> None:
        """The move has to be legal. Chance then has its turns."""
        self._add(self.to_play, move)
        self._roll_dice()

    def _roll_dice(self) -> None:
        while self.game.is_chance(self.state) and not self.is_over():
            self._add(CHANCE, self.game.random_move(self.state, self._draw))

    def _add(self, player: int, move: int) -> None:
        before, after = self.state, self.game.copy(self.state)
        self.game.play(after, move)
        text, points = (
            self.game.write_move(before, move),
            drawing.points_of(self.game, before, move),
        )
        self.moves.append(PlayedMove(player, move, text, points, self.to_play))
        self._states.append(after)

    def undo(self) -> PlayedMove:
        self._states.pop()
        return self.moves.pop()

    def is_over(self) -> bool:
        return self.game.is_over(self.state) or len(self.moves) >= self.game.move_limit

    def why_illegal(self, move: int) -> str:
        game = self.game
        places_a_piece = (
            game.has_pieces and game.spec.moves_per_point == 1 and move < game.spec.points
        )
        if places_a_piece and game.pieces(self.state).flat[move]:
            return "That point is taken."
        try:
            game.read_move(self.state, game.write_move(self.state, move))
        except ValueError as reason:
            return f"That cannot be played: {reason}."
        except LookupError:
            pass  # A game has to be able to write only its legal moves.
        return "That cannot be played: it is no legal move here."

    # The engine.

    def search(self, readouts: int) -> list[Variation]:
        """The best move comes first.

        Each search has a tree of its own, so that a weak engine gains nothing from the hints.
        """
        seed, settings = self._draw.getrandbits(32), EngineSettings()
        searcher = Searcher(self.game, self._evaluator, settings, readouts, seed, self._cores)
        searcher.start(self.searched_state(), self.move_numbers)
        searcher.search(readouts)
        return searcher.variations()

    def searched_state(self) -> State:
        """The position as the network and the search are shown it."""
        return self.state

    def choose(self, readouts: int, may_resign: bool) -> int:
        """The engine's move or RESIGN. It is not played yet."""
        best = self.search(readouts)[0]
        is_hopeless = best.value < EngineSettings().resign_threshold
        return RESIGN if may_resign and is_hopeless else best.moves[0]

    def ownership(self) -> list[float]:
        """The network's guess at who will own each point, +1 for the first player."""
        seen = self._evaluator.ownership(self.game.planes(self.searched_state())[None])[0]
        for_mover = self.game.on_board(self.state, seen)
        return [round(self.to_play * owner, 2) for owner in for_mover.tolist()]

    # What people are told.

    def terms(self) -> list[str]:
        """The rules that were chosen for this game, as short phrases."""
        return [f"{name} {value:g}" for name, value in self.game.rules.items()]

    def options(self) -> list[Option]:
        """The choices for a new game that only this kind of game has."""
        return []

    def own_keys(self) -> dict[str, object]:
        """The keys of the page's state that only this kind of game has."""
        return {}

    def ending(self) -> Ending:
        """Of a game that has been played to its end."""
        lead, pieces = self.game.score(self.state), self.game.pieces(self.state)
        first, second = int(np.sum(pieces > 0)), int(np.sum(pieces < 0))
        count: list[tuple[str, float, float]] = []
        cause = self.game.why_over(self.state) if self.game.is_over(self.state) else ""
        if self.game.has_pieces and lead == first - second and not cause:
            count.append(("Pieces on the board", first, second))
        has_ownership = self.game.spec.has_ownership
        ownership = self.game.ownership(self.state).tolist() if has_ownership else None
        outcome = self.game.result(self.state)
        return Ending(outcome, lead, cause=cause, count=count, ownership=ownership)

    def result_text(self, ending: Ending) -> str:
        """As the game's transcripts write it."""
        if self.game.spec.has_one_player:
            return f"{ending.outcome:,.12g}"
        return transcripts.RESULTS[int(ending.outcome)]

    def file_name(self) -> str:
        return re.sub(r"[^\w.-]+", "_", self.game.name).strip("_") + self.game.transcript_ending

    def transcript(self, players: tuple[str, str], ending: Ending | None) -> str:
        ending = ending or Ending(math.nan)
        played = Transcript(
            self.move_numbers, ending.outcome, players, ending.lead, ending.resigned
        )
        return self.game.write_transcript(played)
