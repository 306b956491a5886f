"""A game as plain Python, whose faults come with the moves that lead to them."""

import logging
import textwrap
from collections.abc import Callable
from typing import TypeVar

from kosumi_support.errors import UserError
from kosumi_support.progress import Progress
from selfplay.game.contract import deadline
from selfplay.game.interface import Game, State
from selfplay.game.loading import game_files

log = logging.getLogger("kosumi")

Result = TypeVar("Result")

MOST_MOVES_SHOWN, MOST_CHARACTERS = 200, 2000


class _Uncompiled(Game):
    @property
    def is_compiled(self) -> bool:
        return False


class PlainPlay:
    """Plays one game after another, and keeps the moves of the current one as they are written."""

    def __init__(self, game: Game) -> None:
        self.game = _Uncompiled(game.spec, game.file, game.changed_rules) if game.file else game
        self.written: list[str] = []
        self._position = ""  # What there is to say of the last one that was noted.
        self._games, self._progress = 0, Progress()

    def run(self, play_game: Callable[[], Result]) -> Result:
        """Calls a function that plays one game. Any fault of the game's becomes a UserError."""
        self.written, self._position, self._games = [], "", self._games + 1
        try:
            with game_files.naming_faults(self.game.file):
                return deadline.run(play_game, self.game.file, self._show_progress)
        except UserError as fault:
            raise UserError(
                self.describe(str(fault), len(self.written)) + self._position
            ) from fault

    def play(self, state: State, move: int) -> None:
        self.written.append(self.game.write_move(state, move))
        self._position = ""
        self.game.play(state, move)
        self.note(state)

    def note(self, state: State) -> None:
        """A fault from now on is shown with this position, if the game has a text for it."""
        if text := self.game.write_state(state):
            self._position = f"\nThe position:\n{textwrap.indent(text[:MOST_CHARACTERS], '    ')}"
        if self.game.is_chance(state):
            self._position += "\nChance is to move. `is_over` and the encoding are asked then too."

    def describe(self, fault: str, moves: int) -> str:
        """A fault that shows after so many of the current game's moves."""
        shown = " ".join(self.written[: min(moves, MOST_MOVES_SHOWN)])
        more = " ..." if moves > MOST_MOVES_SHOWN else ""
        where = f"The moves that lead there: {shown}{more}"
        return (
            f"{self.game.name} breaks a rule. {fault}\n"
            f"{where if moves else 'That is in the first position.'}"
        )

    def _show_progress(self) -> None:
        if self._progress.is_due():
            place = self.game.name, self._games, len(self.written) + 1
            log.info("Checking %s: game %d, move %d.", *place)
