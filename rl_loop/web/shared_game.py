"""The one game that all tabs share, and the check that a request answers its current position."""

import secrets
import threading
from contextlib import AbstractContextManager
from typing import Any

from rl_loop.web.browser_game import BrowserGame
from selfplay.game import contract


class StalePosition(Exception):
    """A request names another position than the current one."""


class SharedGame:
    def __init__(self, game: BrowserGame) -> None:
        self.game, self._lock = game, threading.Lock()
        self._server_id = secrets.token_hex(8)  # By this a page notices a restart.
        # Replaced as a whole, so it is read without the lock: a reload never waits for a search.
        self.state = self._describe()

    def act(self, action: str, details: dict[str, Any], position: object) -> dict[str, Any]:
        """Returns the new state. A request that names no position applies to the current one."""
        with self._lock:
            if position not in (None, self._position()):
                raise StalePosition
            with self._explaining_faults():
                getattr(self.game, action)(**details)
            if self.state["position"] != self._position():
                self.state = self._describe()
            return self.state

    def transcript(self) -> str:
        with self._lock:
            return self.game.transcript()

    def _position(self) -> str:
        return f"{self._server_id}-{self.game.changes}"

    def _describe(self) -> dict[str, Any]:
        with self._explaining_faults():
            return self.game.state() | {"server": self._server_id, "position": self._position()}

    def _explaining_faults(self) -> AbstractContextManager[None]:
        current = self.game.current
        return contract.explaining_faults(current.game, lambda: [current.move_numbers])
