"""The command line: runs a command, prints its result, and turns errors into exit statuses.

No command and no flag is declared in this folder. `flags_from_signatures.py` reads them from the
functions.
"""

import errno
import json
import logging
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import dual_net
from dual_net import memory
from kosumi_support import interrupts, machine
from kosumi_support.errors import DISK_ADVICE, SAVED, Interrupted, RunError, UserError
from rl_loop.cli import flags_from_signatures, help_text, parser, summaries
from rl_loop.cli.flags_from_signatures import HELP, JSON, VERBOSITY, VERSION

FAILURE, MISTAKE = 1, 2
VERSION_LINE = f"kosumi {dual_net.VERSION}"
LOG_LEVELS = {
    **dict.fromkeys(("debug", "1"), logging.DEBUG),
    **dict.fromkeys(("info", "0"), logging.INFO),
    **dict.fromkeys(("warning", "-1"), logging.WARNING),
    **dict.fromkeys(("error", "-2"), logging.ERROR),
}
DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EPERM)


class _StderrHandler(logging.Handler):
    """Looks up stderr for each line, since the live display takes it over."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)


def main(words: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if words is None else words
    program = "python main.py" if Path(sys.argv[0]).name == "main.py" else "kosumi"
    if not words or words[0] in ("-h", "--help"):
        print(help_text.overview(program), file=sys.stdout if words else sys.stderr)
        return 0 if words else MISTAKE
    if words[0] == "--version":
        print(VERSION_LINE)
        return 0
    # The logger keeps to its own handler, since absl and TensorFlow may add one to the root.
    log = logging.getLogger("kosumi")
    log.handlers, log.propagate = [_StderrHandler()], False
    machine.collect_garbage_seldom()
    signal.signal(signal.SIGTERM, _raise_interrupted)
    try:
        with interrupts.exiting_at_second_signal():
            _run(program, words)
    except UserError as error:
        return _fail(MISTAKE, str(error))
    except BrokenPipeError:  # Whoever read the output has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILURE
    except (RunError, OSError) as error:
        is_disk = getattr(error, "errno", None) in DISK_ERRORS
        return _fail(FAILURE, f"{error}. {DISK_ADVICE}" if is_disk else str(error))
    except MemoryError:
        return _fail(FAILURE, f"The memory ran out. {memory.WAY_OUT}")
    except KeyboardInterrupt as interrupt:
        print(f"Interrupted. {getattr(interrupt, 'note', SAVED)}", file=sys.stderr)
        return 128 + getattr(interrupt, "signal_number", signal.SIGINT)
    return 0


def _run(program: str, words: Sequence[str]) -> None:
    command = flags_from_signatures.find(words[0])
    arguments, flags = parser.parse(command, words[1:], program)
    if flags.pop(HELP.name, False):
        print(help_text.of(command, program), flush=True)
        return
    if flags.pop(VERSION.name, False):
        print(VERSION_LINE)
        return
    as_json, verbosity = flags.pop(JSON.name, False), flags.pop(VERBOSITY.name, "info")
    if verbosity not in LOG_LEVELS:
        raise UserError(f"--verbosity takes debug, info, warning or error, not {verbosity!r}.")
    logging.getLogger("kosumi").setLevel(LOG_LEVELS[verbosity])
    result = command.function(*arguments, **flags)
    if result is not None:
        shown = (
            json.dumps(summaries.fields_of(result))
            if as_json
            else summaries.of(command.name, result)
        )
        print(shown, flush=True)


def _fail(status: int, message: str) -> int:
    print(f"Error: {message}", file=sys.stderr)
    return status


def _raise_interrupted(signal_number: int, _: Any) -> None:
    raise Interrupted(signal_number)
