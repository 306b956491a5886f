"""What a sweep has found, in words and in its files."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import tomli_w

from kosumi_support import files
from rl_loop.experiments import outputs, statistics
from rl_loop.experiments.arms import Arm
from rl_loop.experiments.findings import Ratings
from rl_loop.experiments.sweeps.effects import Effects, Estimate
from rl_loop.experiments.sweeps.sweep import Sweep, as_text, in_words
from rl_loop.pages import charts
from rl_loop.ratings.fit import Fit, Measure, as_fields

EFFECTS, RUNS, PLOT, BEST = NAMES = ("effects.csv", "runs.csv", "effects.svg", "best.toml")
OF_THE_EXPERIMENT = ("seed", "cores")  # These settings are no part of what it recommends.
ROW_INCHES = 0.36
LABEL = 20  # The plot shows so many characters of a value: those at the end, as of a path.


@dataclasses.dataclass(frozen=True)
class Effect:
    """A value's Elo against the setting's first. It has none if too many of its runs failed."""

    setting: str
    value: Any
    elo: float | None = None
    elo_low: float | None = None
    elo_high: float | None = None
    return_gain: float | None = None  # In place of the Elo, in a game for one.
    return_gain_low: float | None = None
    return_gain_high: float | None = None


class SweepFindings:
    def __init__(self, sweep: Sweep, ratings: Ratings) -> None:
        self._sweep, self._measure = sweep, ratings.fit.measure
        ended = [n for n, arm in enumerate(sweep.search.arms) if arm.name in ratings.runs]
        players = [ratings.players(sweep.search.arms[n].name)[0] for n in ended]
        covariance = ratings.fit.covariance[np.ix_(players, players)]
        fit = Fit(ratings.fit.mean[players], covariance, self._measure)
        self._gains = {
            n: statistics.mean_gain(ratings.fit, [p], players)
            for n, p in zip(ended, players, strict=True)
        }
        self._fitted = Effects(sweep.design[ended], sweep.sizes, fit)
        self.best = self._fitted.best()
        self.effects = [
            _effect(name, value, estimate, self._measure)
            for (name, values), estimates in zip(
                sweep.vary.items(), self._fitted.of_values, strict=True
            )
            for value, estimate in zip(values, estimates, strict=True)
        ]

    def notes(self) -> list[str]:
        """On the pairs of settings, and on the best combination."""
        names, values = list(self._sweep.vary), list(self._sweep.vary.values())
        notes = []
        for settings, indexes, estimate in self._fitted.interactions:
            pair = in_words(
                {names[k]: values[k][v] for k, v in zip(settings, indexes, strict=True)}
            )
            notes.append(
                f"{' and '.join(names[k] for k in settings)} seem to interact. With {pair}, a run "
                f"gains {self._measure.gain_text(estimate.gain)} beyond the sum of the two alone."
            )
        pairs, shown = math.comb(len(names), 2), self._fitted.pairs_shown
        if shown and not notes:
            notes.append("No two settings clearly interact.")
        if shown < pairs:
            which = f"{pairs - shown} of the {pairs} pairs of settings" if shown else "the settings"
            notes.append(f"These runs cannot show whether {which} interact.")
        if not any(self.best):
            return [
                *notes,
                "No value did better than its baseline, so there is nothing to confirm.",
            ]
        return [*notes, f"The best combination is {in_words(self._sweep.values_of(self.best))}."]

    def write(self, out: Path, best: Arm, verdict: str) -> dict[str, Any]:
        """Returns what the report shows of it."""
        measure, svg = self._measure, self._plot()
        columns = measure.own_keys(field.name for field in dataclasses.fields(Effect))
        effects = (vars(each) | {"value": _cell(each.value)} for each in self.effects)
        texts = {
            EFFECTS: outputs.as_csv(columns, effects),
            RUNS: outputs.as_csv(["run", measure.gain_key, *self._sweep.vary], self._runs()),
            PLOT: svg,
            BEST: _settings_file(best, verdict),
        }
        for name, text in texts.items():
            files.write(out / name, text.encode(errors="replace"))
        rows = [_table_row(effect, measure) for effect in self.effects]
        return {"plot": svg, "rows": rows, "notes": self.notes()}

    def _runs(self) -> Iterator[dict[str, Any]]:
        for n, row in enumerate(self._sweep.design.tolist()):
            values = {name: _cell(value) for name, value in self._sweep.values_of(row).items()}
            yield {"run": n + 1, self._measure.gain_key: self._gains.get(n), **values}

    @mpl.rc_context(charts.STYLE)
    def _plot(self) -> str:
        baselines = {name: as_text(values[0]) for name, values in self._sweep.vary.items()}
        shown = [each for each in self.effects if as_text(each.value) != baselines[each.setting]]
        size = charts.LARGE[0], 1 + ROW_INCHES * len(shown)
        label = f"{self._measure.heading} against the first value,\nwith 95% intervals"
        axes = charts.new_axes(size, "", label)
        for row, each in enumerate(shown):
            gain, low, high = self._measure.gain_in(each)
            if gain is not None:
                axes.plot(gain, row, "o", color=charts.colour(0), ms=4)
            if low is not None:
                axes.plot([low, high], [row, row], color=charts.colour(0))
        changes = ((e.setting, baselines[e.setting], as_text(e.value)) for e in shown)
        labels = [f"{name}:\n{old[-LABEL:]} to {new[-LABEL:]}" for name, old, new in changes]
        axes.set(yticks=range(len(shown)), yticklabels=labels, ylim=(len(shown) - 0.5, -0.5))
        axes.axvline(0, color="0.3", lw=0.8, zorder=1)
        axes.grid(alpha=0.25)
        return charts.svg_of(axes.figure)


def _effect(setting: str, value: Any, estimate: Estimate | None, measure: Measure) -> Effect:
    if estimate is None:
        return Effect(setting, value)
    gain, margin = estimate.gain, estimate.margin()
    ends = (None, None) if margin is None else (gain - margin, gain + margin)
    return Effect(setting, value, **as_fields(measure.gain_key, (gain, *ends)))


def _cell(value: Any) -> Any:
    return value if type(value) in (int, float) else as_text(value)


def _table_row(effect: Effect, measure: Measure) -> Sequence[str]:
    gain, low, high = measure.gain_in(effect)
    if low == high == 0:
        return effect.setting, as_text(effect.value), "", "the baseline"
    figure = "unknown" if gain is None else measure.text(gain, "+")
    interval = "" if low is None else measure.range_text(low, high)
    return effect.setting, as_text(effect.value), figure, interval


def _settings_file(best: Arm, verdict: str) -> str:
    values = {n: v for n, v in best.asked.items() if v is not None and n not in OF_THE_EXPERIMENT}
    comments = ["The best combination of a sweep, for --settings.", verdict]
    if best.warm_start_from:
        comments.append(f"Its runs also had --warm_start_from {best.warm_start_from}")
    printable = ("".join(c if c.isprintable() else " " for c in line) for line in comments)
    return "".join(f"# {line}\n" for line in printable) + tomli_w.dumps(values)
