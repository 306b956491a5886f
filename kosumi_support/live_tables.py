"""A table of labels and texts that is drawn anew in its place, on a terminal or in a notebook."""

import importlib
import logging
import sys
from collections.abc import Mapping

from rich.console import Console
from rich.live import Live
from rich.table import Table

from kosumi_support import tables


class OnTerminal:
    def __init__(self, console: Console) -> None:
        self._live = Live(console=console, auto_refresh=False, redirect_stdout=False)
        self.start, self.stop = self._live.start, self._live.stop

    def show(self, rows: Mapping[str, str]) -> None:
        table = Table.grid(padding=(0, 2))
        table.add_column(style="bold")
        for row in rows.items():
            table.add_row(*row)
        self._live.update(table, refresh=True)


class InNotebook:
    """Rich's own live display would need ipywidgets there."""

    def start(self) -> None:
        self._place = importlib.import_module("IPython.display").DisplayHandle()
        self._place.display({"text/plain": ""}, raw=True)

    def show(self, rows: Mapping[str, str]) -> None:
        table = tables.Table("", ("", ""), list(rows.items()))
        forms = {"text/html": table.html(), "text/plain": "\n".join(table.lines()).strip()}
        self._place.update(forms, raw=True)

    def stop(self) -> None:
        """The last table stays."""


def for_this_output() -> OnTerminal | InNotebook | None:
    """None where only lines can be written, or where progress is not wanted."""
    console = Console(stderr=True)
    if console.is_jupyter:
        return InNotebook() if logging.getLogger("kosumi").isEnabledFor(logging.INFO) else None
    return OnTerminal(console) if sys.stderr.isatty() and not console.is_dumb_terminal else None
