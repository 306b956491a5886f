"""The game interface: all that the search, the actors, the matches and the loop know of a game.

A game is defined by one file of plain functions, such as `games/connect_four.py`, and
docs/games.md is its contract. The file has to define:

    BOARD_SHAPE, PLANES       the grid's (height, width), and the planes that `encode` fills
    start(height, width)      the first position, as a dict of arrays and numbers
    is_legal(state, move)
    play(state, move)         which also sets `state.to_play`
    is_over(state)
    result(state)             +1 if the first player has won, -1 if the second has, or 0
    encode(state, planes)     what the network sees, from the side of the player to move
    write_move(state, move)

Everything else is optional. Each method below that takes something optional from the file names
it, and has the default beside it. The file's functions reach compiled code through `kernels`.
"""

import functools
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from dual_net.rules import Rules
from dual_net.spec import GameSpec
from kosumi_support.types import Array
from selfplay.game import transcripts
from selfplay.game.loading import game_files, spec_reader
from selfplay.game.loading.game_files import GameFile
from selfplay.game.transcripts import Transcript

if TYPE_CHECKING:
    from dual_net.inference.evaluator import Evaluator
    from dual_net.inference.model import Model
    from selfplay.game.loading.kernels import Kernels

State: TypeAlias = Any  # A NumPy record: the fields that `start` gave, and `to_play`.

FIRST, SECOND = 1, -1  # The players, as `to_play` and `result` name them.
RESIGN = -1  # Stands in for a move.
MOST_MOVES_PER_POINT = 10  # A game that sets no limit of its own must have ended by then.
NEVER = 2**30  # More moves than any game has.


@dataclass(frozen=True)
class Game:
    """One game on one board, by one set of rules.

    It is small when pickled, and loads its file where it is used.
    """

    spec: GameSpec
    file: GameFile | None = None  # None for a built-in game.
    changed_rules: tuple[tuple[str, float], ...] = ()  # Those that differ from the file's own.

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.spec, self.file, self.changed_rules)

    @property
    def name(self) -> str:
        return self.spec.name

    @functools.cached_property
    def definition(self) -> Any:
        """The game's file, as a module."""
        return game_files.load(self.file or self.name)

    @functools.cached_property
    def kernels(self) -> "Kernels":
        from selfplay.game.loading import kernels

        return kernels.kernels_for(self.definition, self.start().dtype)

    def _optional(self, name: str, default: Any = None) -> Any:
        return getattr(self.definition, name, default)

    @property
    def default_settings(self) -> Mapping[str, Any]:
        """`DEFAULTS`: settings that a new run takes in place of those that follow from the spec."""
        return dict(self._optional("DEFAULTS", {}))

    # The rules.

    @functools.cached_property
    def rules(self) -> Rules:
        """`RULES`: those that a user may set, by name. `start` takes each as a keyword."""
        return {**self._optional("RULES", {}), **dict(self.changed_rules)}

    def varied_rules(self, draw: random.Random) -> Rules:
        """`vary_rules`: other rules for one game of self-play, so that their effect is learned."""
        vary = self._optional("vary_rules")
        return dict(vary(self.rules, self.spec, draw)) if vary else self.rules

    def start(self, rules: Rules | None = None) -> State:
        position = self.definition.start(self.spec.height, self.spec.width, **rules or self.rules)
        return spec_reader.as_state(position)

    def copy_of_start(self, rules: Rules) -> State:
        """The same as `start`, and quicker by the usual rules."""
        return self._usual_start.copy() if rules == self.rules else self.start(rules)

    @functools.cached_property
    def _usual_start(self) -> State:
        return self.start()

    @functools.cached_property
    def move_limit(self) -> int:
        """`move_limit`: after so many moves a game is stopped, and its `result` stands."""
        if not self.has_own_move_limit:
            return MOST_MOVES_PER_POINT * self.spec.points
        return spec_reader.move_limit_of(self.definition, self.spec)

    @property
    def stopped_after(self) -> int:
        """The number of moves at which a search can count on the game being stopped."""
        return self.move_limit if self.has_own_move_limit and not self.ends_by_agreement else NEVER

    @property
    def has_own_move_limit(self) -> bool:
        return self._optional("move_limit") is not None

    def never_ends(self) -> str:
        """What to say of a game that has reached a limit which is not its own."""
        return (
            f"A game of {self.name} was stopped after {self.move_limit} moves, since it did not "
            "end. Make `is_over` end every game, or define `move_limit`."
        )

    def legal_moves(self, state: State) -> list[int]:
        legal = np.zeros(self.spec.moves, np.bool_)
        self.kernels.find_legal_moves(state, legal)
        return list(np.flatnonzero(legal).tolist())

    def searched_moves(self, state: State, in_selfplay: bool = False) -> Array:
        """The legal moves that `drop_pointless_moves` leaves."""
        allowed = np.zeros(self.spec.moves, np.bool_)
        self.kernels.find_legal_moves(state, allowed)
        self.kernels.drop_pointless_moves(state, in_selfplay, allowed)
        return allowed.nonzero()[0]

    def random_move(self, state: State, draw: random.Random, to_the_end: bool = False) -> int:
        """Any move that is worth searching.

        An extra move may be a pass, which cuts a game short. So in a game that ends by agreement,
        or one that is to be played `to_the_end`, it is drawn only if there is no other.
        """
        moves = self.searched_moves(state)
        if to_the_end or self.ends_by_agreement:
            at_points = moves[moves < self.spec.moves - self.spec.extra_moves]
            moves = at_points if len(at_points) else moves
        return int(moves[draw.randrange(len(moves))])

    def play(self, state: State, move: int) -> None:
        """Changes `state` by a legal move."""
        self.kernels.play(state, move)

    def is_over(self, state: State) -> bool:
        return bool(self.kernels.is_over(state))

    @property
    def ends_by_agreement(self) -> bool:
        """`ENDS_BY_AGREEMENT`: play can go on after `is_over`, so the search proves no result."""
        return bool(self._optional("ENDS_BY_AGREEMENT", False))

    def result(self, state: State) -> int:
        return int(self.kernels.result(state))

    def score(self, state: State) -> float | None:
        """`score`: the first player's lead."""
        return float(self.kernels.score(state)) if self.spec.has_score else None

    def agreed_score(self, state: State) -> float | None:
        """`agreed_score`: the lead as people would count it, who leave the obvious unplayed."""
        count = self._optional("agreed_score")
        return float(count(state)) if count else None

    def ownership(self, state: State) -> Array:
        """`ownership`: [H*W], with +1 at the first player's points and -1 at the second's."""
        return np.ravel(self.definition.ownership(state))

    def openings(self, seed: int) -> Iterator[tuple[int, ...]] | None:
        """`openings`: an endless series of first moves for matches. None if any will do."""
        openings = self._optional("openings")
        return openings(self.spec, seed) if openings else None

    # What the network sees.

    def planes(self, state: State) -> Array:
        """[H, W, P] uint8."""
        planes: Array = self.planes_along(state.copy(), np.zeros(0, np.int64), np.ones(1, bool))[0]
        return planes

    def planes_along(self, state: State, moves: Array, wanted: Array) -> Array:
        """Plays `moves` on `state`. Returns the planes after i of them, for each `wanted[i]`."""
        spec = self.spec
        planes = np.empty((np.count_nonzero(wanted), spec.points, spec.planes), np.uint8)
        order, legal = spec.point_permutations[0], np.empty(spec.moves, np.bool_)
        self.kernels.replay(state, moves, wanted, order, planes, legal, self.new_own_planes())
        return planes.reshape(len(planes), *spec.input_shape)

    def evaluator(self, model: "Model", int8: bool = True, gpu: int | None = None) -> "Evaluator":
        """`for_new_board`: a model that plays better on a board that it has yet to learn."""
        from dual_net.inference.evaluator import Evaluator

        adapt = self._optional("for_new_board") if model.counts_area else None
        return Evaluator(adapt(model) if adapt else model, int8, gpu)

    def new_own_planes(self) -> Array:
        """Room for the planes that `encode` fills."""
        own_planes = self.spec.planes - spec_reader.ADDED_PLANES
        return np.zeros((self.spec.height, self.spec.width, own_planes), np.float32)

    # What people see.

    @property
    def player_names(self) -> dict[int, str]:
        """`PLAYERS`: what the first and the second player are called."""
        first, second = self._optional("PLAYERS", ("Player 1", "Player 2"))
        return {FIRST: first, SECOND: second}

    def pieces(self, state: State) -> Array:
        """`pieces`: [H, W], above 0 for the first player's and below 0 for the second's."""
        pieces = self._optional("pieces")
        return np.asarray(pieces(state) if pieces else state.board)

    def write_move(self, state: State, move: int) -> str:
        return str(self.definition.write_move(state, move))

    def read_move(self, state: State, text: str) -> int:
        """The legal move that `text` names, in any letter case. Otherwise a ValueError says why.

        The default for `read_move` looks for the move that `write_move` writes like this.
        """
        if self.is_over(state) and not self.ends_by_agreement:
            raise ValueError("the game is over")
        legal = self.legal_moves(state)
        if read := self._optional("read_move"):
            move = int(read(state, text))
        else:
            alike = (move for move in legal if self.write_move(state, move).lower() == text.lower())
            move = next(alike, RESIGN)
        if move not in legal:
            why_illegal = self._optional("why_illegal", lambda *_: "it is no legal move here")
            raise ValueError(why_illegal(state, move))
        return move

    @property
    def transcript_ending(self) -> str:
        """`TRANSCRIPT_ENDING`: that of the files in which finished games are kept for people."""
        return str(self._optional("TRANSCRIPT_ENDING", transcripts.ENDING))

    def write_transcript(self, transcript: Transcript, rules: Rules | None = None) -> str:
        """`write_transcript`: a finished game as text. Such texts can be joined into one file."""
        rules = rules or self.rules
        if write := self._optional("write_transcript"):
            return str(write(self.spec, rules, transcript))
        state, written = self.copy_of_start(rules), []
        for move in transcript.moves:
            written.append(self.write_move(state, move))
            self.play(state, move)
        sides = list(self.player_names.values())
        return transcripts.as_text(self.name, sides, transcript, written, self.pieces(state))

    def read_transcripts(self, path: Path) -> Iterator[Transcript]:
        """`read_transcripts`: the games in such a file, without those that are damaged."""
        if read := self._optional("read_transcripts"):
            yield from read(self.spec, path)
            return
        for written, outcome, opening in transcripts.read_texts(path):
            state, moves = self.start(), []
            try:
                for text in written:
                    moves.append(self.read_move(state, text))
                    self.play(state, moves[-1])
            except ValueError:
                continue
            yield Transcript(moves, outcome, opening=opening)
