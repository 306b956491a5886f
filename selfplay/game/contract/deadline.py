"""Runs a game's plain functions so that one that never returns is named."""

import itertools
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent import futures
from types import FrameType
from typing import TypeVar

from kosumi_support.errors import UserError
from selfplay.game.loading.game_files import GameFile, at_line

Result = TypeVar("Result")

DEADLINE_SECONDS = 10
TICK_SECONDS = 0.25  # Time is counted in ticks, so that a laptop's sleep trips nothing.


def run(work: Callable[[], Result], file: GameFile | None, on_tick: Callable[[], None]) -> Result:
    """`work` gets a thread of its own, which is left behind if a call into `file` outstays."""
    outcome = futures.Future[Result]()

    def do_work() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=do_work, daemon=True)
    thread.start()
    call, began = None, 0
    for tick in itertools.count():
        if futures.wait([outcome], TICK_SECONDS).done:
            break
        on_tick()
        if not (file and (frames := _frames_in(file, thread))):
            continue
        if frames[-1] is not call:
            call, began = frames[-1], tick
        elif (tick - began) * TICK_SECONDS >= DEADLINE_SECONDS:
            message = f"`{call.f_code.co_name}` does not return within {DEADLINE_SECONDS} seconds."
            raise UserError(at_line(file, frames[0].f_lineno, message))
    return outcome.result()


def _frames_in(file: GameFile, thread: threading.Thread) -> list[FrameType]:
    """The file's calls that the thread is in, the innermost first."""
    innermost = sys._current_frames().get(thread.ident or 0)
    frames = traceback.walk_stack(innermost) if innermost else ()
    return [frame for frame, _ in frames if frame.f_code.co_filename == file.path]
