"""A game and its positions as scripts see them, with every move as text."""

import dataclasses
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager

from dual_net.rules import Rules, given_rules
from kosumi_support import checks, files
from kosumi_support.errors import UserError
from kosumi_support.public import public
from kosumi_support.types import Array
from selfplay.game import choice, contract, move_lists, picture
from selfplay.game.interface import Game, State


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Position:
    """It never changes: `play` returns a new one."""

    game: Game
    state: State  # As the game's own functions get it.
    before: "Position | None" = None
    last_move: int = -1
    length: int = 0  # The moves so far.

    @classmethod
    def first(cls, game: Game, given: "str | Position | None" = None) -> "Position":
        """The start of the game, or the position that a user has given, perhaps as text."""
        if isinstance(given, Position):
            return given._for_model(game)
        if given is None:
            return cls(game, game.copy_of_start(game.rules))
        return cls(game, move_lists.read_state(game, given))

    @property
    def to_play(self) -> int:
        """1 for the first player, and -1 for the second."""
        return int(self.state.to_play)

    @property
    def player(self) -> str:
        """The name of the side to move."""
        return str(self.game.player_names[self.to_play])

    @property
    def board(self) -> Array | None:
        """The grid of pieces: above 0 for the first player's, and below 0 for the second's."""
        return self.game.pieces(self.state).copy() if self.game.has_pieces else None

    @property
    def moves(self) -> list[str]:
        """Those that have led here."""
        steps = [(each.before, each.last_move) for each in self.back_to_start()][::-1]
        return [self.game.write_move(before.state, move) for before, move in steps if before]

    @property
    def move_numbers(self) -> list[int]:
        return [each.last_move for each in self.back_to_start() if each.before][::-1]

    def back_to_start(self) -> Iterator["Position"]:
        position: Position | None = self
        while position:
            yield position
            position = position.before

    def legal_moves(self) -> list[str]:
        """Where chance moves, they are its outcomes. Once the game is over, there are none."""
        with self._explaining_faults():
            legal = [] if self.is_over() else self.game.legal_moves(self.state)
            return [self.game.write_move(self.state, move) for move in legal]

    def outcomes(self) -> dict[str, float]:
        """Where chance moves, each outcome's probability. Elsewhere it is empty."""
        if self.is_over() or not self.game.is_chance(self.state):
            return {}
        listed = zip(*self.game.outcomes(self.state), strict=True)
        return {self.game.write_move(self.state, outcome): share for outcome, share in listed}

    def is_over(self) -> bool:
        return self.game.is_over(self.state) or self.length >= self.game.stopped_after

    def result(self) -> float | None:
        """1 if the first player has won, -1 if the second has, and 0 for a draw.

        It is None until the end. With one player, it is the return so far.
        """
        is_known = self.game.spec.has_one_player or self.is_over()
        return self.game.result(self.state) if is_known else None

    def play(self, moves: str | Iterable[str]) -> "Position":
        """The position after one move or several, written as the game's players write them."""
        position = self
        with contract.explaining_faults(self.game, lambda: [position.move_numbers]):
            for move in move_lists.read(self.game, self.state, moves, self.length):
                position = position.after(move)
        return position

    def number_of(self, move: object) -> int:
        """That of one legal move, which is its index in a policy. Else an error says why."""
        if not isinstance(move, str):  # The number 3 and the text "3" are seldom the same move.
            raise UserError(f"a move is a text, such as {self.legal_moves()[:3]}")
        try:
            return self.game.read_move(self.state, move.strip())
        except ValueError as reason:
            raise UserError(str(reason)) from None

    def after(self, move: int) -> "Position":
        """`move` is the number of a legal one."""
        self.game.play(state := self.game.copy(self.state), move)
        return Position(self.game, state, self, move, self.length + 1)

    def write_line(self, moves: Iterable[int]) -> list[str]:
        """Legal moves from here on, as text."""
        state, written = self.game.copy(self.state), []
        for move in moves:
            written.append(self.game.write_move(state, move))
            self.game.play(state, move)
        return written

    def _for_model(self, game: Game) -> "Position":
        """The same position with a model's `game`, which has to be this one, on this board."""
        own = self.game
        if (own.spec.describe(), own.file and own.file.sha256) != (
            game.spec.describe(),
            game.file and game.file.sha256,
        ):
            raise UserError(
                f"The position is one of {own.spec.describe()}, and the model plays "
                f"{game.spec.describe()}. Both must come from one game and one file."
            )
        return dataclasses.replace(self, game=game)

    def require_a_choice(self) -> None:
        """Refuses a position in which no player is to move."""
        if self.is_over() and not self.game.ends_by_agreement:
            raise UserError(f"{self._status()} So there is nothing to predict.")
        if self.game.is_chance(self.state):
            raise UserError(f"No player is to move: {self.game.outcome_is_due(self.state)}.")

    def _explaining_faults(self) -> AbstractContextManager[None]:
        return contract.explaining_faults(self.game, lambda: [self.move_numbers])

    def _status(self) -> str:
        if self.is_over():
            return f"The game is over{move_lists.how_it_ended(self.game, self.state)}."
        return f"{'Chance' if self.game.is_chance(self.state) else self.player} is to move."

    def __repr__(self) -> str:
        return f"{self.game.draw(self.state)}\n{self._status()}"

    def _repr_html_(self) -> str:
        return picture.html_of(self.game, self.state, self._status())


@dataclasses.dataclass(frozen=True, repr=False)
class LoadedGame:
    """The rules of one game on one board."""

    _game: Game

    @property
    def name(self) -> str:
        return self._game.name

    @property
    def players(self) -> list[str]:
        return list(self._game.player_names.values())

    def start(self) -> Position:
        return Position.first(self._game)

    def position(self, text: str) -> Position:
        """The position that a text describes, such as a FEN in chess."""
        return Position.first(self._game, checks.checked("text", text, str))

    def __repr__(self) -> str:
        return f"<{self._game.spec.describe()}>"


@public
def load_game(
    game: files.PathLike, board_size: int | None = None, rules: Rules | str | None = None
) -> LoadedGame:
    """A built-in game, `openspiel:NAME` or your own file, with any rules such as {"komi": 6.5}."""
    given = given_rules(rules)
    return LoadedGame(choice.with_rules(choice.new_game(game, board_size), {}, given))
