"""Talks to another engine over GTP."""

import re

from kosumi_support.errors import RunError, UserError
from selfplay.game.interface import Game
from selfplay.protocols.engine_process import EngineProcess

END_OF_RESPONSE = re.compile(rb"\S[ \t]*\n\n")


class Refusal(RunError):
    """The engine answered with `?`."""


class GtpEngine(EngineProcess):
    def ask(self, command: str, may_be_loading: bool = False) -> str:
        reply = self.exchange(command, END_OF_RESPONSE, may_be_loading).strip()
        if reply.startswith("?"):
            raise Refusal(str(self.failure(f"refused `{command}`")))
        if not reply.startswith("="):
            raise self.failure(f"answered `{command}` with something that is not GTP")
        return reply[1:].strip()


def refuse_unfit(game: Game) -> None:
    if game.spec.has_chance or game.spec.has_one_player:
        lacks = "no word for chance" if game.spec.has_chance else "two players"
        raise UserError(f"GTP cannot carry {game.name}, since that protocol has {lacks}.")
