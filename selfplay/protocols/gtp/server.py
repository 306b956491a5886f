"""The engine behind the Go Text Protocol, on stdin and stdout."""

import logging
from collections.abc import Iterator
from typing import BinaryIO

from dual_net.loading.load import load_model
from dual_net.settings import GO
from kosumi_support import files
from selfplay.game import choice
from selfplay.protocols import serving
from selfplay.protocols.gtp import framing
from selfplay.protocols.gtp.commands import Commands
from selfplay.protocols.gtp.engine import Engine
from selfplay.protocols.gtp.framing import Failure, Request
from selfplay.protocols.gtp.game_commands import GameCommands
from selfplay.protocols.gtp.go_commands import GoCommands
from selfplay.protocols.serving import Requests
from selfplay.settings import GtpSettings

log = logging.getLogger("kosumi")


def serve(model: files.PathLike, game: files.PathLike | None, settings: GtpSettings) -> None:
    process = settings.process
    gpu, seed, cores = serving.gpu_for(process), process.draw_seed(), process.core_count()
    with serving.own_output() as output:
        player, requests = load_model(model), Requests(serving.own_input(), framing.parse)
        commands: Commands
        choice.refuse_other_game(player.network.game, game)
        if player.network.game == GO:
            engine = Engine(player, settings.engine, seed, gpu, cores)
            commands = GoCommands(engine, requests.waiting)
        else:
            commands = GameCommands(player, game, settings.engine, seed, gpu, cores)
        log.info("%s plays %s, with seed %d.", player.label, player.network.spec.describe(), seed)
        Server(commands, requests, output).serve()


class Server:
    def __init__(self, commands: Commands, requests: Requests[Request], output: BinaryIO) -> None:
        self._commands, self._requests, self._output = commands, requests, output

    def serve(self) -> None:
        while request := self._requests.next():
            try:
                answer = self._commands.run(request)
            except Failure as failure:
                self._write(request.response(False, str(failure)))
                continue
            if isinstance(answer, Iterator):
                self._write(request.header(True) + "\n")
                for line in answer:
                    self._write(line + "\n")
                self._write("\n")
            else:
                self._write(request.response(True, answer or ""))
            if request.command == "quit":
                return

    def _write(self, text: str) -> None:
        self._output.write(text.encode(errors="replace"))
        self._output.flush()
