"""What all plots share: their style, and curves with a band of uncertainty. The result is SVG."""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.figure import Figure

from selfplay.matches.statistics import Elo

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


class Band(NamedTuple):
    label: str
    colour: str
    x: Sequence[float]
    elos: Sequence[Elo]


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
    lines = []
    for band in bands:
        estimate, low, high = zip(*band.elos, strict=True)
        lines += axes.plot(band.x, estimate, "o-", color=band.colour, ms=4)
        axes.fill_between(band.x, low, high, color=band.colour, alpha=0.15, lw=0)
    # Matplotlib hides a label that begins with an underscore, so the texts are set afterwards.
    legend = axes.legend(lines, ["label"] * len(lines), loc="lower right")
    for text, band in zip(legend.get_texts(), bands, strict=True):
        text.set_text(band.label)
    axes.grid(alpha=0.25)


@mpl.rc_context(STYLE)
def elo_plot(title: str, xlabel: str, bands: Sequence[Band]) -> str:
    axes = new_axes(LARGE, title, xlabel)
    axes.set_ylabel("Elo")
    draw_bands(axes, bands)
    return svg_of(axes.figure)
