"""The report's plots, as SVG."""

import io
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from dual_net.support.types import Array
from rl_loop.reports.history import EloCurve, RunHistory
from rl_loop.timing import LEARNER_PHASES

STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",  # The browser draws the text, in any script.
    "text.parse_math": False,
}
SMALL, LARGE = (3.0, 2.3), (5.6, 3.0)
MOST_POINTS = 1000


def _axes(size: tuple[float, float], title: str, xlabel: str = "minutes") -> Any:
    axes = Figure(figsize=size, layout="constrained").subplots()
    axes.set(title=title, xlabel=xlabel)
    return axes


def _svg(figure: Any) -> str:
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return text.getvalue()


def _colour(histories: Sequence[RunHistory], history: RunHistory) -> str:
    return f"C{[other.run for other in histories].index(history.run) % 10}"


@mpl.rc_context(STYLE)
def strength(histories: Sequence[RunHistory], readouts: int, curves: Sequence[EloCurve]) -> str:
    axes = _axes(LARGE, f"Elo at {readouts} readouts, with 95% intervals")
    for curve in curves:
        estimate, low, high = zip(*curve.elos, strict=True)
        colour = _colour(histories, curve.history)
        axes.plot(
            curve.minutes,
            estimate,
            "o-",
            color=colour,
            ms=4,
            label=f"{curve.history.name} (0 is {curve.zero})",
        )
        axes.fill_between(curve.minutes, low, high, color=colour, alpha=0.15, lw=0)
    axes.legend(loc="lower right")
    axes.grid(alpha=0.25)
    return _svg(axes.figure)


@mpl.rc_context(STYLE)
def over_time(histories: Sequence[RunHistory], title: str, key: str, *parts: str | None) -> str:
    """The first part is drawn as a line, and any second as dots."""
    axes = _axes(SMALL, title)
    for history in histories:
        for part, marks in zip(parts, ("-", "."), strict=False):
            minutes, values = history.series(key, part)
            stride = len(minutes) // MOST_POINTS + 1
            axes.plot(minutes[::stride], values[::stride], marks, color=_colour(histories, history))
    if key.endswith("rate"):
        axes.set_ylim(0, 1)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.25)
    return _svg(axes.figure)


@mpl.rc_context(STYLE)
def phases(histories: Sequence[RunHistory]) -> str:
    axes = _axes((LARGE[0], 1.4 + 0.9 * len(histories)), "The learner's time", xlabel="")
    height = 0.8 / len(histories)
    for index, history in enumerate(histories):
        seconds: Counter[str] = Counter()
        for line in history.lines:
            seconds.update(line["seconds"])
        shares = [seconds[phase] / max(seconds["total"], 1e-9) for phase in LEARNER_PHASES]
        rows = [row + (index + 0.5) * height - 0.4 for row in range(len(shares))]
        bars = axes.barh(rows, shares, height, color=_colour(histories, history))
        axes.bar_label(bars, [f"{share:.1%}" for share in shares], padding=3)
    axes.set(
        yticks=range(len(LEARNER_PHASES)), yticklabels=LEARNER_PHASES, xticks=[], xlim=(0, 1.1)
    )
    axes.spines["bottom"].set_visible(False)
    axes.invert_yaxis()
    return _svg(axes.figure)


@mpl.rc_context(STYLE)
def openings(policies: Mapping[str, Array], columns: int) -> str:
    figure = Figure(figsize=(1.4 * columns, 1.8), layout="constrained")
    for index, (name, policy) in enumerate(policies.items(), 1):
        axes = figure.add_subplot(1, columns, index)
        axes.imshow(
            policy,
            cmap="Blues",
            vmin=0,
            vmax=max(policy.max(), 5 / policy.size),
            interpolation="none",
        )
        axes.set(title=name.lstrip("0-"), xlabel=f"most {policy.max():.0%}", xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color="0.8")
    return _svg(figure)
