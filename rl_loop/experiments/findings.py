"""Rates the finished trials on one scale, and says what that shows of each arm."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dual_net.inference import model
from dual_net.settings import ProcessSettings
from rl_loop.experiments import statistics
from rl_loop.experiments.plan import Plan
from rl_loop.experiments.trials import Point, Trial
from rl_loop.ratings.fit import RETURN, Fit, Measure, as_fields
from rl_loop.ratings.league import League
from rl_loop.run.rating_games import identity
from selfplay.actors import machine_share
from selfplay.matches.player_spec import PlayerSpec
from selfplay.matches.statistics import Interval
from selfplay.settings import MatchSettings, WorkerSettings

BASELINE, FAILED = "baseline", "failed"


@dataclass(frozen=True)
class ArmResult:
    """The Elo is that of the runs' last models, against the baseline's. In a game for one, the
    `return_gain` stands in its place.
    """

    arm: str
    verdict: str  # baseline, better, worse, cannot tell or failed.
    summary: str  # All of this in words.
    seeds: int  # The runs that were trained to their end.
    cpu_minutes: float | None = None  # Of one run, on average.
    elo: float | None = None
    elo_low: float | None = None
    elo_high: float | None = None
    speedup: float | None = None  # The baseline's compute over this arm's, for the same strength.
    speedup_is_bound: bool = False  # The true ratio is further from 1.
    more_seeds: int | None = None
    mean_return: float | None = None
    return_gain: float | None = None
    return_gain_low: float | None = None
    return_gain_high: float | None = None


class RatedPoint(NamedTuple):
    point: Point
    player: int  # In the fit.
    games: int


class RatedRun(NamedTuple):
    trial: Trial
    points: list[RatedPoint]  # The oldest first.


@dataclass(frozen=True)
class Ratings:
    fit: Fit
    runs: dict[str, list[RatedRun]]  # By arm, in the plan's order, without those that have none.

    def players(self, arm: str, point: int = -1) -> list[int]:
        return [run.points[point].player for run in self.runs[arm]]

    @property
    def zero(self) -> list[int]:
        """The end of the baseline or, if that failed, of the first arm that did not."""
        return self.players(next(iter(self.runs)))

    def curve(self, arm: str) -> tuple[list[float], list[Interval]]:
        """Means over the seeds: the processor's minutes, and the gain over `zero`."""
        minutes = np.mean([[p.point.cpu_minutes for p in run.points] for run in self.runs[arm]], 0)
        return minutes.tolist(), [self._gain(self.players(arm, n)) for n in range(len(minutes))]

    def _gain(self, players: list[int]) -> Interval:
        """With the interval of a verdict. It has no width for one seed, or for zero itself."""
        found = statistics.compare(self.fit, players, self.zero)
        margin = 0.0 if players == self.zero else found.margin or 0.0
        return Interval(found.gain, found.gain - margin, found.gain + margin)


NO_RATINGS = Ratings(Fit(np.empty(0), np.empty((0, 0))), {})


def rate_trials(
    plan: Plan,
    finished: Sequence[tuple[Trial, list[Point]]],
    out: Path,
    process: ProcessSettings,
    interrupted: Callable[[], bool],
) -> Ratings:
    """Plays only the games that the trials' models still lack."""
    if not finished:
        return NO_RATINGS
    settings, baseline = plan.settings, plan.arms[0]
    match = MatchSettings(settings.rating_readouts)
    specs = {
        point.model: PlayerSpec(
            str(point.model.relative_to(out)), model.read(point.model), match.readouts
        )
        for _, points in finished
        for point in points
    }
    present = {identity(spec): spec for spec in specs.values()}
    quotas = dict.fromkeys(present, max(2, settings.rating_games // 8 * 2))
    quotas |= {identity(specs[points[-1].model]): settings.rating_games for _, points in finished}
    shares = machine_share.for_matches(WorkerSettings(), process, baseline.game.spec.width)
    homes = dict.fromkeys(present, out)
    league = League(present, homes, [out], baseline.game, match, shares, process.draw_seed())
    league.results = [r for r in league.results if present.keys() >= set(r.players)]
    league.play_up_to(quotas, interrupted)

    players, _, games, fit, _ = league.strengths()
    runs: dict[str, list[RatedRun]] = {arm.name: [] for arm in plan.arms}
    for trial, points in finished:
        indexes = [players.index(identity(specs[point.model])) for point in points]
        rated = [RatedPoint(p, i, round(games[i])) for p, i in zip(points, indexes, strict=True)]
        runs[trial.arm.name].append(RatedRun(trial, rated))
    return Ratings(fit, {arm: rs for arm, rs in runs.items() if rs})


def arm_results(plan: Plan, ratings: Ratings, errors: Mapping[str, str]) -> list[ArmResult]:
    """`errors` has one for each arm of which a run failed."""
    results = []
    for arm in plan.arms:
        result = _result(arm.name, plan.arms[0].name, ratings)
        if error := errors.get(arm.name):
            failed = plan.settings.seeds - result.seeds
            caveat = f"{failed} of its {plan.settings.seeds} runs failed: {error}"
            result = replace(result, summary=f"{result.summary} {caveat}")
        results.append(result)
    return results


def _result(arm: str, baseline: str, ratings: Ratings) -> ArmResult:
    if arm not in ratings.runs:
        return ArmResult(arm, FAILED, "Failed.", seeds=0)
    seeds, cpu_minutes = len(ratings.runs[arm]), ratings.curve(arm)[0][-1]
    measure, result = (
        ratings.fit.measure,
        ArmResult(arm, BASELINE, "The baseline.", seeds, cpu_minutes),
    )
    if measure == RETURN:
        result = replace(result, mean_return=float(ratings.fit.mean[ratings.players(arm)].mean()))
    if arm == baseline:
        return replace(result, speedup=1.0, **as_fields(measure.gain_key, (0.0, None, None)))
    if baseline not in ratings.runs:
        summary = "Cannot tell, since the baseline failed."
        return replace(result, verdict=statistics.CANNOT_TELL, summary=summary)
    found = statistics.compare(ratings.fit, ratings.players(arm), ratings.players(baseline))
    curves = (
        statistics.Curve(np.array(minutes), np.array([gain.estimate for gain in gains]))
        for minutes, gains in map(ratings.curve, (arm, baseline))
    )
    speedup, is_bound = statistics.speedup(*curves)
    low, high = (None if found.margin is None else found.gain + s * found.margin for s in (-1, 1))
    result = replace(
        result,
        verdict=found.verdict,
        speedup=speedup,
        speedup_is_bound=is_bound,
        more_seeds=found.more_seeds,
        **as_fields(measure.gain_key, (found.gain, low, high)),
    )
    return replace(result, summary=_in_words(result, measure))


def speed_in_words(result: ArmResult) -> str:
    if result.speedup is None or result.verdict == BASELINE:
        return ""
    ratio, direction = max((result.speedup, "faster"), (1 / result.speedup, "slower"))
    return f"{'over ' * result.speedup_is_bound}{ratio:.1f}\N{MULTIPLICATION SIGN} {direction}"


def interval_in_words(result: ArmResult, measure: Measure) -> str:
    _, low, high = measure.gain_in(result)
    return "" if low is None else measure.range_text(low, high)


def _in_words(result: ArmResult, measure: Measure) -> str:
    (gain, low, _), interval = measure.gain_in(result), interval_in_words(result, measure)
    interval = f"95% interval {interval}" if interval else "one seed gives no interval"
    figures = f"{measure.gain_text(gain)} ({interval})"
    is_sure = result.verdict != statistics.CANNOT_TELL
    if speed := speed_in_words(result):
        figures += f", and learns {speed}" if is_sure else f", and perhaps learns {speed}"
    if is_sure:
        return f"{result.verdict.capitalize()}: {figures}."
    if low is None:
        outlook = "A verdict takes two seeds at least, and three are better."
    elif result.more_seeds is None:
        outlook = f"So small a difference would take over {statistics.MOST_SEEDS} more seeds."
    else:
        seeds = "seed" if result.more_seeds == 1 else "seeds"
        outlook = (
            f"If the difference is this large, {result.more_seeds} more {seeds} for each arm "
            f"would settle it with a chance of {statistics.POWER:.0%}."
        )
    return f"Cannot tell: {figures}. {outlook}"
