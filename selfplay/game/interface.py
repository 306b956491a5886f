"""The game interface: all that the search, the actors, the matches and the loop know of a game.

A game is defined by one file of plain functions, such as `games/connect_four.py`, and
docs/games.md is its contract. For a game on a grid, the file has to define:

    BOARD_SHAPE, PLANES       the grid's (height, width), and the planes that `encode` fills
    start(height, width)      the first position, as a dict of arrays and numbers
    is_legal(state, move)
    play(state, move)         which also sets `state.to_play`
    is_over(state)
    result(state)             +1 if the first player has won, -1 if the second has, or 0
    encode(state, planes)     what the network sees, from the side of the player to move
    write_move(state, move)

`loading/kinds.py` tells the other kinds: without a grid, with chance, for one player, and in plain
Python. Here an outcome of chance counts as a move, so a list of moves replays any game exactly.

Everything else is optional. Each method below that takes something optional from the file names
it, and has the default beside it. The file's functions reach compiled code through `kernels`.
"""

import copy
import functools
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dual_net.rules import Rules
from dual_net.spec import GameSpec
from kosumi_support.types import Array
from selfplay.game import transcripts
from selfplay.game.loading import game_files, kinds, spec_reader, states
from selfplay.game.loading.game_files import GameFile
from selfplay.game.loading.states import State as State
from selfplay.game.transcripts import Transcript, WrittenGame

if TYPE_CHECKING:
    from dual_net.inference.evaluator import Evaluator
    from dual_net.inference.model import Model
    from selfplay.game.loading.calls import Calls, Room
    from selfplay.game.loading.kernels import Kernels

FIRST, SECOND = 1, -1  # The players, as `to_play` and `result` name them.
RESIGN = -1  # Stands in for a move.
# A game that sets no limit of its own must have ended by then. The second number is for those whose
# length has nothing to do with their points.
MOST_MOVES_PER_POINT, MOST_MOVES = 10, 50_000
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

        return kernels.kernels_for(self.definition, self._state_type, self.is_compiled)

    @property
    def is_compiled(self) -> bool:
        """`COMPILE`: whether Numba compiles the game, or it runs as plain Python."""
        return kinds.is_compiled(self.definition)

    @property
    def _calls(self) -> "Calls":
        return self.kernels.calls

    @functools.cached_property
    def _state_type(self) -> np.dtype[Any]:
        return np.dtype(self._usual_start.dtype if kinds.is_compiled(self.definition) else object)

    def new_states(self, count: int) -> Array:
        return np.zeros(count, self._state_type)

    def new_room(self) -> "Room":
        from selfplay.game.loading.calls import Room

        spec = self.spec
        own_planes = spec.planes - 2 - spec.has_chance - spec.numbers
        return Room(
            self.new_states(2),
            np.zeros((spec.height, spec.width, own_planes), np.float32),
            np.zeros(spec.numbers, np.float32),
            np.zeros(spec.moves, np.bool_),
            np.zeros(self.most_options, np.int32),
        )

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
        size = spec_reader.size_arguments(self.spec)
        as_state = states.as_record if kinds.is_compiled(self.definition) else states.as_object
        return as_state(self.definition.start(*size, **rules or self.rules))

    def copy(self, state: State) -> State:
        """`clone`, in plain Python: a state that shares nothing that `play` changes."""
        if kinds.is_compiled(self.definition):
            return state.copy()
        return self._optional("clone", copy.deepcopy)(state)

    def copy_of_start(self, rules: Rules) -> State:
        """The same as `start`, and quicker by the usual rules."""
        return self.copy(self._usual_start) if rules == self.rules else self.start(rules)

    @functools.cached_property
    def _usual_start(self) -> State:
        return self.start()

    @functools.cached_property
    def move_limit(self) -> int:
        """`move_limit`: after so many moves a game is stopped, and its `result` stands."""
        spec = self.spec
        if self.has_own_move_limit:
            return spec_reader.move_limit_of(self.definition, spec)
        follows_points = spec.moves_per_point and not spec.has_chance
        return MOST_MOVES_PER_POINT * spec.points if follows_points else MOST_MOVES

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

    def is_chance(self, state: State) -> bool:
        """`is_chance`: whether the next move is an outcome, which no player chooses."""
        return self.spec.has_chance and self._calls.is_chance(state)

    def outcomes(self, state: State) -> tuple[list[int], list[float]]:
        """`chance_outcomes`: those that can happen, and their probabilities."""
        options, probabilities = self.new_room().options, np.zeros(self.most_outcomes, np.float32)
        count = self._calls.list_outcomes(state, options, probabilities)
        return options[:count].tolist(), probabilities[:count].tolist()

    @functools.cached_property
    def most_outcomes(self) -> int:
        """`MOST_OUTCOMES`: the most that one position lists. It is 0 without chance."""
        return spec_reader.most_outcomes_of(self.definition)

    @property
    def most_options(self) -> int:
        """The most moves or outcomes that one position can have."""
        return max(self.spec.moves, self.most_outcomes)

    def legal_moves(self, state: State) -> list[int]:
        if self.is_chance(state):
            return sorted(self.outcomes(state)[0])
        room = self.new_room()
        return sorted(room.options[: self._calls.list_moves(state, room.options, room)].tolist())

    def searched_moves(self, state: State, in_selfplay: bool = False) -> Array:
        """A player's legal moves that `drop_pointless_moves` leaves."""
        room = self.new_room()
        legal = room.options[: self._calls.list_moves(state, room.options, room)]
        return legal[: self._calls.keep_worthwhile(state, in_selfplay, legal, room)]

    def random_move(self, state: State, draw: random.Random, to_the_end: bool = False) -> int:
        """Any move that is worth searching, or an outcome by its probability.

        An extra move may be a pass, which cuts a game short. So in a game that ends by agreement,
        or one that is to be played `to_the_end`, it is drawn only if there is no other.
        """
        if self.is_chance(state):
            return draw.choices(*self.outcomes(state))[0]
        moves = self.searched_moves(state)
        if to_the_end or self.ends_by_agreement:
            at_points = moves[moves < self.spec.moves - self.spec.extra_moves]
            moves = at_points if len(at_points) else moves
        return int(moves[draw.randrange(len(moves))])

    def play(self, state: State, move: int) -> None:
        """Changes `state` by a legal move."""
        self._calls.play(state, move)

    def is_over(self, state: State) -> bool:
        return bool(self._calls.is_over(state))

    @property
    def ends_by_agreement(self) -> bool:
        """`ENDS_BY_AGREEMENT`: play can go on after `is_over`, so the search proves no result."""
        return bool(self._optional("ENDS_BY_AGREEMENT", False))

    def result(self, state: State) -> float:
        """1, 0 or -1 at the end of a game of two. With one player, the return so far."""
        result = self._calls.result(state)
        return float(result) if self.spec.has_one_player else int(result)

    def score(self, state: State) -> float | None:
        """`score`: the first player's lead."""
        return float(self._calls.score(state)) if self.spec.has_score else None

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
        """[H, W, P]"""
        planes: Array = self.replay(self.copy(state), np.zeros(0, np.int64), np.ones(1, bool))[0][0]
        return planes

    def replay(self, state: State, moves: Array, wanted: Array) -> tuple[Array, Array]:
        """Plays `moves` on `state`.

        For each `wanted[i]`, it returns the planes after i moves and a lone player's return so far.
        """
        spec, count = self.spec, np.count_nonzero(wanted)
        planes = np.empty((count, spec.points, spec.planes), spec.plane_type)
        orders, returns = spec.views.points, np.empty(count, np.float32)
        self.kernels.replay(state, moves, wanted, orders, planes, returns, self.new_room())
        return planes.reshape(count, *spec.input_shape), returns

    def on_board(self, state: State, seen: Array) -> Array:
        """Turns an array [H, W, ...] back from the mover's view: see `SECOND_PLAYERS_VIEW`."""
        places = np.argsort(self.spec.views.points[int(state.to_play == SECOND), 0])
        return seen.reshape(self.spec.points, -1)[places].reshape(seen.shape)

    def policy_by_move(self, state: State, policy: Array) -> Array:
        """The network's policy for a position, by the numbers that the moves have in the game."""
        by_move: Array = policy[self.spec.views.move_places[int(state.to_play == SECOND), 0]]
        if self.spec.most_legal_moves:  # The network has learned nothing of the illegal ones.
            by_move *= np.isin(np.arange(len(by_move)), self.legal_moves(state))
            by_move /= by_move.sum()
        return by_move

    def evaluator(self, model: "Model", int8: bool = True, gpu: int | None = None) -> "Evaluator":
        """`for_new_board`: a model that plays better on a board that it has yet to learn."""
        from dual_net.inference.evaluator import Evaluator

        adapt = self._optional("for_new_board") if model.counts_area else None
        return Evaluator(adapt(model) if adapt else model, int8, gpu)

    # What people see.

    @property
    def player_names(self) -> dict[int, str]:
        """`PLAYERS`: what the first and the second player are called."""
        names = self._optional("PLAYERS", ("Player 1", "Player 2"))
        return dict(zip((FIRST, SECOND), names, strict=False))

    @functools.cached_property
    def has_pieces(self) -> bool:
        if not self.spec.has_grid or self._optional("pieces"):
            return self.spec.has_grid
        board = getattr(self._usual_start, "board", None)
        return isinstance(board, list | np.ndarray) and np.shape(board) == self.spec.input_shape[:2]

    def pieces(self, state: State) -> Array:
        """`pieces`: [H, W], above 0 for the first player's and below 0 for the second's."""
        if not self.has_pieces:
            return np.zeros((0, 0), np.int8)
        pieces = self._optional("pieces")
        return np.asarray(pieces(state) if pieces else state.board)

    def write_state(self, state: State) -> str:
        """`write_state`: the position as text, or what the pieces do not show of it."""
        if write := self._optional("write_state"):
            return str(write(state)).strip("\n")
        return "" if self.has_pieces else states.as_text(state)

    def read_state(self, text: str) -> State:
        """`read_state`: the position that a text describes. Otherwise a ValueError says why."""
        if not (read := self._optional("read_state")):
            raise ValueError(f"{self.name} has no text for a position. Give the moves to it")
        read(state := self.start(), text)
        return state

    def why_over(self, state: State) -> str:
        """`why_over`: what has ended the game, such as "checkmate", or nothing."""
        return str(self._optional("why_over", lambda _: "")(state))

    def draw(self, state: State) -> str:
        """The pieces, as `PIECE_LETTERS` has them, and the text."""
        letters, text = self._optional("PIECE_LETTERS", {}), self.write_state(state)
        letters = letters if isinstance(letters, dict) else {}
        return transcripts.draw(self.pieces(state), text, self.spec.players, letters)

    def write_move(self, state: State, move: int) -> str:
        """A move as text. Where chance moves, `write_outcome` gives it, or else its number."""
        if self.is_chance(state):
            return str(self._optional("write_outcome", lambda *_: f"({move})")(state, move))
        return str(self.definition.write_move(state, move))

    def read_move(self, state: State, text: str) -> int:
        """The legal move that `text` names, in any letter case. Otherwise a ValueError says why.

        The default for `read_move` looks for the move that `write_move` writes like this.
        """
        if self.is_over(state) and not self.ends_by_agreement:
            raise ValueError("the game is over")
        legal, is_chance = self.legal_moves(state), self.is_chance(state)
        if not is_chance and (read := self._optional("read_move")):
            move = int(read(state, text))
        else:
            texts = {text.lower(), f"({text})"} if is_chance else {text.lower()}
            alike = (move for move in legal if self.write_move(state, move).lower() in texts)
            move = next(alike, RESIGN)
        if is_chance and move not in legal:
            raise ValueError(self.outcome_is_due(state))
        if move not in legal:
            why_illegal = self._optional("why_illegal", lambda *_: "it is no legal move here")
            raise ValueError(why_illegal(state, move))
        return move

    def outcome_is_due(self, state: State) -> str:
        examples = [self.write_move(state, outcome) for outcome in self.legal_moves(state)[:3]]
        return f"an outcome of chance comes next, such as {' or '.join(examples)}"

    @property
    def transcript_ending(self) -> str:
        """`TRANSCRIPT_ENDING`: that of the files in which finished games are kept for people."""
        return str(self._optional("TRANSCRIPT_ENDING", transcripts.ENDING))

    def write_transcript(self, transcript: Transcript, rules: Rules | None = None) -> str:
        """`write_transcript`: a game as text. Such texts can be joined into one file."""
        rules = rules or self.rules
        if write := self._optional("write_transcript"):
            return str(write(self, rules, transcript))
        state, written = self.copy_of_start(rules), []
        for move in transcript.moves:
            written.append(self.write_move(state, move))
            self.play(state, move)
        sides = list(self.player_names.values())
        return transcripts.as_text(self.name, rules, sides, transcript, written, self.draw(state))

    def read_transcripts(self, path: Path) -> Iterator[WrittenGame]:
        """`read_transcripts`: the games in such a file, without those that are damaged."""
        read = self._optional("read_transcripts")
        return iter(read(self.spec, path) if read else transcripts.read_texts(path))
