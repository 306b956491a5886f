"""An experiment from its start to its end: check, forecast, train, rate and write."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from dual_net.settings import ProcessSettings
from kosumi_support import files, interrupts, source
from kosumi_support.errors import RunError, UserError
from rl_loop.experiments import cost, findings, marker, outputs, scheduling, trials
from rl_loop.experiments.findings import ArmResult, Ratings
from rl_loop.experiments.plan import Plan, plan_of, read
from rl_loop.experiments.sweeps import writing
from rl_loop.experiments.sweeps.sweep import DESIGN, Sweep
from rl_loop.experiments.sweeps.writing import Effect
from rl_loop.experiments.trials import Trial
from rl_loop.learner.pacing import first_positions
from rl_loop.pages import rendering

log = logging.getLogger("kosumi")


@dataclass(frozen=True)
class ExperimentResult:
    # In the plan's order. A dry run has none, and a sweep those that confirm.
    arms: list[ArmResult]
    runs: int
    new_runs: int  # Those that were not finished before this call.
    estimated_minutes: float  # For those, as forecast at the start.
    notes: list[str]
    report: str | None
    effects: list[Effect] = field(default_factory=list)  # These two are of a sweep.
    best: dict[str, Any] | None = None
    measure: str = "elo"  # Or mean_return, in a game for one.

    def _repr_html_(self) -> str:
        names = [writing.PLOT] * bool(self.effects) + [outputs.PLOT] * bool(self.arms)
        paths = [Path(self.report).with_name(name) for name in names if self.report]
        plots = [path.read_text("utf-8") for path in paths if path.exists()]
        return rendering.render("experiment_result.html", result=self, plots=plots)


class _Outcome(NamedTuple):
    ratings: Ratings
    errors: dict[str, str]  # The first of each arm that had one.
    trained: list[Trial]
    new_runs: int


class _Workplace(NamedTuple):
    directory: Path
    process: ProcessSettings
    ray: str | None

    def due(self, plan: Plan) -> list[Trial]:
        return [trial for trial in trials.in_turns(plan, self.directory) if not trial.is_finished]


def run(
    plan: files.PathLike | Mapping[str, Any],
    out: files.PathLike,
    cores: int | None,
    ray: str | None,
    dry_run: bool,
) -> ExperimentResult:
    directory = files.local_run_dir(out).absolute()
    place = _Workplace(directory, ProcessSettings(cores=cores), ray)
    written = read(plan, marker.defaults_of(directory))
    is_sweep = "vary" in written.table
    of_sweep = (DESIGN, *writing.NAMES) if is_sweep else ()
    marker.check_directory(directory, [*outputs.NAMES, *of_sweep])
    sweep = Sweep(written, directory) if is_sweep else None
    checked = sweep.search if sweep else plan_of(written)
    due = place.due(checked)
    minutes, forecast = _forecast(checked, due, place)
    if sweep and due:
        confirming = sweep.confirmation([0] * len(sweep.sizes))
        more = sum(_minutes_for(confirming, trials.in_turns(confirming, directory), place))
        minutes += more
        forecast += f" Confirming the best combination adds about {_duration(more)}."
    runs = len(checked.arms) * checked.settings.seeds
    result = ExperimentResult(
        [], runs, len(due), minutes, [forecast], None, measure=checked.measure.key
    )
    if dry_run:
        return result
    log.info("%s", forecast)
    with files.sole_writer(directory):
        marker.write(directory, written.defaults)
        result = _sweep(sweep, place, result) if sweep else _compare(checked, place, result)
    return replace(result, report=str(files.local_run_dir(out) / outputs.REPORT))


def _compare(plan: Plan, place: _Workplace, result: ExperimentResult) -> ExperimentResult:
    outcome = _train_and_rate(plan, place)
    arms, notes = (
        findings.arm_results(plan, outcome.ratings, outcome.errors),
        _notes(outcome.trained),
    )
    outputs.write_all(place.directory, plan, outcome.ratings, arms, notes)
    _require_a_run(outcome)
    return replace(result, arms=arms, notes=notes)


def _sweep(sweep: Sweep, place: _Workplace, result: ExperimentResult) -> ExperimentResult:
    """The best of many is partly lucky, so it is judged by runs that did not choose it."""
    sweep.store_design(place.directory)
    search = _train_and_rate(sweep.search, place)
    _require_a_run(search)
    found = writing.SweepFindings(sweep, search.ratings)
    plan = sweep.confirmation(found.best)
    failures = [
        f"{run.capitalize()} failed, and is left out: {e}" for run, e in search.errors.items()
    ]

    def write(outcome: _Outcome) -> ExperimentResult:
        runs = len(plan.arms) * plan.settings.seeds if outcome.trained or outcome.errors else 0
        arms = findings.arm_results(plan, outcome.ratings, outcome.errors) if runs else []
        verdict = f"On fresh seeds: {arms[1].summary}" if arms else "No fresh seeds have tried it."
        shown = found.write(place.directory, plan.arms[1], verdict)
        notes = [*failures, *_notes([*search.trained, *outcome.trained])]
        outputs.write_all(place.directory, plan, outcome.ratings, arms, notes, shown)
        return replace(
            result,
            arms=arms,
            runs=result.runs + runs,
            new_runs=result.new_runs + outcome.new_runs,
            notes=[*found.notes(), *notes],
            effects=found.effects,
            best=sweep.values_of(found.best),
        )

    unconfirmed = write(_Outcome(findings.NO_RATINGS, {}, [], 0))  # In case the rest is cut off.
    if not any(found.best):
        return unconfirmed
    log.info("%s It now meets the baseline on fresh seeds.", found.notes()[-1])
    return write(_train_and_rate(plan, place))


def _train_and_rate(plan: Plan, place: _Workplace) -> _Outcome:
    due, every = place.due(plan), trials.in_turns(plan, place.directory)
    with interrupts.deferred() as interrupted:
        errors = _train(due, place.process, place.ray, interrupted)
    count = plan.settings.rating_points
    ended = [(trial, _points(trial, count)) for trial in every if trial.is_finished]
    finished = [(trial, points) for trial, points in ended if points[-1].steps]
    errors = {t.arm.name: _untrained(t) for t, points in ended if not points[-1].steps} | errors
    with interrupts.deferred() as interrupted:
        ratings = findings.rate_trials(plan, finished, place.directory, place.process, interrupted)
    return _Outcome(ratings, errors, [trial for trial, _ in finished], len(due))


def _require_a_run(outcome: _Outcome) -> None:
    if not outcome.trained:
        raise RunError(f"Every run failed. The first: {next(iter(outcome.errors.values()))}")


def _minutes_for(plan: Plan, due: Sequence[Trial], place: _Workplace) -> tuple[float, float]:
    cores = place.process.core_count()
    return cost.minutes_for(plan, due, len(scheduling.devices_for(due, cores)), cores)


def _forecast(plan: Plan, due: Sequence[Trial], place: _Workplace) -> tuple[float, str]:
    if not due:
        return 0.0, "Every run of the plan is finished."
    at_once = len(scheduling.devices_for(due, place.process.core_count()))
    training, rating = _minutes_for(plan, due, place)
    text = (
        f"{len(due)} of {len(plan.arms) * plan.settings.seeds} runs are to be trained. With "
        f"{at_once} at a time, that should take about {_duration(training)}, and rating them "
        f"roughly {_duration(rating)}."
    )
    cluster = " A larger cluster trains them sooner." if place.ray else ""
    return training + rating, text + cluster


def _duration(minutes: float) -> str:
    if minutes < 1.5:
        return "a minute"
    return f"{minutes:.0f} minutes" if minutes < 120 else f"{minutes / 60:,.1f} hours"


def _train(
    due: Sequence[Trial], process: ProcessSettings, ray: str | None, interrupted: Callable[[], bool]
) -> dict[str, str]:
    """Returns the first error of each arm that had one."""
    errors: dict[str, str] = {}
    if not due:
        return errors
    if ray is None:
        ended = scheduling.train_here(due, process.core_count(), interrupted)
    else:
        ended = scheduling.train_on_ray(due, ray, process, interrupted)
    for number, (trial, error) in enumerate(ended, 1):
        if error:
            log.warning("%s failed, and the others go on. %s", trial, error)
            errors.setdefault(trial.arm.name, error.strip().rpartition("\n")[2])
        elif any(point.steps for point in trial.points(1)):
            log.info("%s is trained (%d of %d).", trial, number, len(due))
        else:
            log.warning("%s failed, and the others go on. %s", trial, _untrained(trial))
    return errors


def _untrained(trial: Trial) -> str:
    needed = first_positions(trial.arm.settings.training)
    return (
        f"The budget ran out before the first training step, which needs {needed:,} positions. "
        "Give a larger budget, or a lower min_window."
    )


def _points(trial: Trial, count: int) -> list[trials.Point]:
    if points := trial.points(count):
        return points
    raise UserError(
        f"{trial.directory} has lost its models or its metrics. Remove it, to train it again."
    )


def _notes(trained: Sequence[Trial]) -> list[str]:
    return [*_notes_on_code(trained), *_notes_on_processors(trained)]


def _notes_on_code(finished: Sequence[Trial]) -> list[str]:
    """An edit of Kosumi itself may or may not change an arm. Only the user can tell."""
    now = source.digest()
    if stale := dict.fromkeys(t.directory.parent.name for t in finished if t.code != now):
        return [
            f"Kosumi's source has changed since runs of {', '.join(stale)} were trained. If the "
            "change affects them, remove those folders under runs/ to train them again."
        ]
    return []


def _notes_on_processors(finished: Sequence[Trial]) -> list[str]:
    processors = sorted({trial.hardware for trial in finished if trial.hardware})
    if len(processors) < 2:
        return []
    return [
        f"The runs were trained on different processors: {'; '.join(processors)}. A minute is "
        "worth more on one than on another, so compare them only under a budget of steps or games."
    ]
