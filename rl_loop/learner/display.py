"""Shows how the loop is doing: a live table on a terminal, and plain lines elsewhere."""

import datetime
import logging
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any, Self

from rich.console import Console
from rich.live import Live
from rich.table import Table

log = logging.getLogger("kosumi")

REFRESH_SECONDS = 0.5
LINE_SECONDS = 15.0
LONGEST_SECONDS = 1e12  # A timedelta holds little more.
COSTS = ("policy", "value", "ownership", "score")


class Display:
    def __init__(self) -> None:
        console = Console(stderr=True)
        self._live = None
        if sys.stderr.isatty() and not console.is_dumb_terminal:
            self._live = Live(console=console, auto_refresh=False, redirect_stdout=False)
        self._shown_at = -LINE_SECONDS
        self._generation = -1

    def __enter__(self) -> Self:
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def update(self, generation: int, status: Callable[[], Mapping[str, Any]]) -> None:
        """Cheap to call often: `status` is asked for only when something is shown."""
        waited = time.monotonic() - self._shown_at
        if self._live and waited > REFRESH_SECONDS:
            self.redraw(status())
        elif not self._live and (waited > LINE_SECONDS or generation != self._generation):
            log.info(" | ".join(f"{name} {text}" for name, text in _describe(status()).items()))
        else:
            return
        self._shown_at, self._generation = time.monotonic(), generation

    def redraw(self, status: Mapping[str, Any]) -> None:
        """Brings a terminal's table up to date at once."""
        if self._live:
            table = Table.grid(padding=(0, 2))
            table.add_column(style="bold")
            for row in _describe(status).items():
                table.add_row(*row)
            self._live.update(table, refresh=True)


def _describe(status: Mapping[str, Any]) -> dict[str, str]:
    lines = {
        "generation": f"{status['generation']} (step {status['step']:,}, {status['network']})",
        "games": f"{status['games']:,} ({status['positions']:,} positions)",
        "play": f"{status['readouts']} readouts a move, reuse {round(status['reuse'], 2):g}",
        "per second": (
            f"{status['games_per_second']:.1f} games, {status['evaluations_per_second']:,.0f} "
            f"evaluations, {status['samples_per_second']:,.0f} samples"
        ),
    }
    if (surplus := round(status["surplus"], 1)) > 1:
        lines["play"] += f", since the actors can play {surplus} times what training needs"
    for label, costs in (("train loss", status["train"]), ("holdout loss", status["holdout"])):
        if costs:
            parts = (f"{n} {costs[f'{n}_cost']:.2f}" for n in COSTS if f"{n}_cost" in costs)
            lines[label] = f"{costs['loss']:.2f} ({', '.join(parts)})"
            if costs["generation"] != status["generation"]:
                lines[label] += f" at generation {costs['generation']}"
    if status["actors_are_starting"]:
        lines["the actors"] = (
            "are starting. On first use they compile the search, which takes a minute or two"
        )
    if status["window"] < status["first_positions"]:
        lines["training waits for"] = (
            f"{status['first_positions']:,} positions, a quarter of --min_window "
            f"({status['window']:,} so far)"
        )
    if status["bottleneck"]:
        lines["bottleneck"] = status["bottleneck"]
    if (left := status["seconds_left"]) is not None:
        lines["time left"] = str(datetime.timedelta(seconds=int(min(left, LONGEST_SECONDS))))
    else:
        lines["time left"] = "not known yet" if status["has_limit"] else "no limit"
    return lines
