"""Talks to an engine in this process."""

import io

from dual_net.settings import NetworkSettings
from selfplay.actors.warm_up import flat_model
from selfplay.games.go.vertices import to_vertex
from selfplay.protocols.gtp import framing
from selfplay.protocols.gtp.engine import Engine
from selfplay.protocols.gtp.go_commands import GoCommands
from selfplay.protocols.gtp.server import Server
from selfplay.protocols.serving import Requests
from selfplay.settings import EngineSettings
from tests.helpers import stones_of


class Client:
    def __init__(self, size=9, model=None, **settings):
        model = model or flat_model(NetworkSettings(board_size=size))
        self.engine = Engine(model, EngineSettings(**{"readouts": 32} | settings), seed=0)

    def raw(self, text):
        output = io.BytesIO()
        requests = Requests(io.BytesIO(text), framing.parse)
        Server(GoCommands(self.engine, requests.waiting), requests, output).serve()
        return output.getvalue().decode()

    def __call__(self, *commands):
        """The last reply. Those before it must be successes."""
        *earlier, last, _ = self.raw("\n".join(commands).encode()).split("\n\n")
        assert all(reply.startswith("=") for reply in earlier), earlier
        return last.removeprefix("= ")

    def set_up(self, diagram):
        for point, stone in enumerate(stones_of(diagram)):
            if stone:
                assert (
                    self(f"play {'bw'[int(stone < 0)]} {to_vertex(point, self.engine.size)}") == ""
                )
        return self

    @property
    def stones(self):
        return self.engine.board.stones[: self.engine.size**2].tolist()


DEAD_STONE = """
    ...XO.... ...XO.... .O.XO.... ...XO.... ...XO.... XXXXO.... ...XOOOOO ...XO.... ...XO....
"""
