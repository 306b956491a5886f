"""Runs another engine in a process, and says what went wrong when it misbehaves."""

import contextlib
import re
import select
import shlex
import subprocess
import time
from collections.abc import Sequence
from typing import Any

from kosumi_support.errors import RunError

TICK_SECONDS = 0.1
LOAD_SECONDS = 600.0  # An engine may load a large network, or tune itself to a GPU.
MAX_REPLY_BYTES = 1 << 20
TAIL_BYTES = 1500


class EngineProcess:
    def __init__(self, command: Sequence[str], timeout: float) -> None:
        self.name, self._timeout = shlex.join(command), timeout
        self._unread = self._last_output = b""
        try:
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0
            )
        except OSError as error:
            raise RunError(f"The engine {self.name} cannot be started: {error.strerror}.") from None
        self._stdin: Any = self._process.stdin
        self._stdout: Any = self._process.stdout
        self._open: list[Any] = [self._process.stderr, self._stdout]

    def send(self, command: str) -> None:
        with contextlib.suppress(BrokenPipeError):  # Reading tells more about its end.
            self._stdin.write(f"{command}\n".encode())

    def failure(self, what: str) -> RunError:
        output = self._last_output.decode(errors="replace").strip() or "(nothing)"
        return RunError(f"The engine {self.name} {what}. Its last output:\n{output}")

    def exchange(self, command: str, end: re.Pattern[bytes], may_be_loading: bool = False) -> str:
        """Sends a command, and returns what the engine writes, up to and with a match of `end`."""
        self.send(command)
        timeout = max(self._timeout, LOAD_SECONDS) if may_be_loading else self._timeout
        waited = 0.0  # In ticks and not by the clock, so that a laptop's sleep is no timeout.
        while not (found := end.search(self._unread)):
            if len(self._unread) > MAX_REPLY_BYTES:
                raise self.failure(f"answered `{command}` without end")
            if waited > timeout:
                raise self.failure(f"did not answer `{command}` in {timeout:g} s")
            if self._stdout not in self._open:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._process.wait(timeout=1)
                self._read_some()
                raise self.failure(f"exited with status {self._process.poll()} at `{command}`")
            started = time.monotonic()
            self._read_some()
            waited += min(time.monotonic() - started, 2 * TICK_SECONDS)
        reply, self._unread = self._unread[: found.end()], self._unread[found.end() :]
        return reply.decode(errors="replace")

    def _read_some(self) -> None:
        for stream in select.select(self._open, [], [], TICK_SECONDS)[0]:
            data = stream.read(65536)
            if not data:
                self._open.remove(stream)
            self._last_output = (self._last_output + data)[-TAIL_BYTES:]
            if stream is self._stdout:
                self._unread += data.replace(b"\r", b"")

    def close(self) -> None:
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            self._stdin.write(b"quit\n")
            self._process.wait(timeout=1)
        with self._process:
            self._process.kill()
