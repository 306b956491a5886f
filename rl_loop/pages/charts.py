"""What all plots share: their style, and curves with a band of uncertainty. The result is SVG."""

import io
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.figure import Figure

from selfplay.matches.statistics import Interval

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
SMALL, LARGE = (3.0, 2.3), (4.4, 2.6)  # In inches. On a phone, a wider plot has illegible labels.
MARKERS = "os^DvP<X>"  # They tell the curves apart in print, and where the colours repeat.
LEGEND_CHARACTERS, LEGEND_KEY_CHARACTERS = 62, 9  # The width of a row, and of a label's sample.
LEGEND_ROW_INCHES = 0.2


class Band(NamedTuple):
    label: str
    colour: str
    x: Sequence[float]
    strengths: Sequence[Interval]


def colour(index: int) -> str:
    return mpl.colors.to_hex(f"C{index}")


def new_axes(size: tuple[float, float], title: str, xlabel: str = "minutes") -> Any:
    axes = Figure(figsize=size, layout="constrained").subplots()
    axes.set(title=title, xlabel=xlabel)
    return axes


def svg_of(figure: Any) -> str:
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return text.getvalue()


def draw_bands(axes: Any, bands: Sequence[Band]) -> None:
    """The last point of each also gets an error bar, since a band of one point has no width."""
    lines = []
    for index, band in enumerate(bands):
        estimate, low, high = zip(*band.strengths, strict=True)
        marker = MARKERS[index % len(MARKERS)]
        lines += axes.plot(band.x, estimate, marker=marker, color=band.colour, ms=4)
        axes.fill_between(band.x, low, high, color=band.colour, alpha=0.15, lw=0)
        if low[-1] < high[-1]:
            reach = [[estimate[-1] - low[-1]], [high[-1] - estimate[-1]]]
            axes.errorbar(band.x[-1], estimate[-1], reach, color=band.colour, lw=1, capsize=3)
    axes.grid(alpha=0.25)
    _add_legend(axes.figure, lines, [band.label for band in bands])


def _add_legend(figure: Any, lines: Sequence[Any], labels: Sequence[str]) -> None:
    """Below the plot, where it hides no data. The figure grows by the room that it needs."""
    widest = max(map(len, labels), default=0) + LEGEND_KEY_CHARACTERS
    columns = max(1, min(len(labels), LEGEND_CHARACTERS // widest))
    figure.set_figheight(
        figure.get_figheight() + LEGEND_ROW_INCHES * math.ceil(len(labels) / columns)
    )
    # Matplotlib hides a label that begins with an underscore, so the texts are set afterwards.
    legend = figure.legend(lines, ["label"] * len(lines), loc="outside lower center", ncols=columns)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)


@mpl.rc_context(STYLE)
def strength_plot(title: str, xlabel: str, ylabel: str, bands: Sequence[Band]) -> str:
    axes = new_axes(LARGE, title, xlabel)
    axes.set_ylabel(ylabel)
    draw_bands(axes, bands)
    return svg_of(axes.figure)
