"""The engine behind the Go Text Protocol, on stdin and stdout."""

import logging
import os
import sys
from collections.abc import Iterator
from typing import BinaryIO

from dual_net import gpus
from dual_net.loading.load import load_model
from kosumi_support import files
from selfplay.protocols.gtp.commands import Commands
from selfplay.protocols.gtp.engine import Engine
from selfplay.protocols.gtp.framing import Failure, Requests
from selfplay.settings import GtpSettings

log = logging.getLogger("kosumi")


def serve(model: files.PathLike, settings: GtpSettings) -> None:
    process = settings.process
    # The small batches of one search are quicker on the CPU, unless the network is large.
    gpu = 0 if process.device == "gpu" and gpus.for_play(process.device) else None
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "wb") as output:
        os.dup2(2, 1)  # Whatever a library prints must not be taken for protocol.
        try:
            player, seed = load_model(model), process.draw_seed()
            engine = Engine(player, settings.engine, seed, gpu, process.core_count())
            log.info("%s plays %dx%d, with seed %d.", player.path, engine.size, engine.size, seed)
            Server(engine, Requests(os.fdopen(os.dup(0), "rb")), output).serve()
        finally:
            os.dup2(output.fileno(), 1)


class Server:
    def __init__(self, engine: Engine, requests: Requests, output: BinaryIO) -> None:
        self._requests, self._output = requests, output
        self._commands = Commands(engine, requests.waiting)

    def serve(self) -> None:
        for request in self._requests:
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
