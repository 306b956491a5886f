"""An experiment from its start to its end: check, forecast, train, rate and write."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from dual_net.settings import ProcessSettings
from kosumi_support import files, interrupts, source
from kosumi_support.errors import RunError, UserError
from rl_loop.experiments import cost, findings, outputs, scheduling, trials
from rl_loop.experiments.findings import ArmResult
from rl_loop.experiments.plan import Plan, read_plan
from rl_loop.experiments.trials import Trial
from rl_loop.learner.pacing import first_positions
from rl_loop.run import metrics

log = logging.getLogger("kosumi")

MARKER = "experiment.json"


@dataclass(frozen=True)
class ExperimentResult:
    arms: list[ArmResult]  # In the plan's order. A dry run has none.
    runs: int
    new_runs: int  # Those that were not finished before this call.
    estimated_minutes: float  # For those, as forecast at the start.
    notes: list[str]
    report: str | None


def run(
    plan: files.PathLike, out: files.PathLike, cores: int | None, ray: str | None, dry_run: bool
) -> ExperimentResult:
    process, directory = ProcessSettings(cores=cores), files.local_run_dir(out).absolute()
    _check_directory(directory)
    checked = read_plan(plan)
    every = trials.in_turns(checked, directory)
    due = [trial for trial in every if not trial.is_finished]
    minutes, forecast = _forecast(checked, due, process.core_count(), ray)
    if dry_run:
        return ExperimentResult([], len(every), len(due), minutes, [forecast], None)
    log.info("%s", forecast)
    with files.sole_writer(directory):
        marker = json.dumps({"format_version": metrics.FORMAT_VERSION})
        files.write(directory / MARKER, marker.encode())
        with interrupts.deferred() as interrupted:
            errors = _train(due, process, ray, interrupted)
        count = checked.settings.rating_points
        ended = [(trial, _points(trial, count)) for trial in every if trial.is_finished]
        finished = [(trial, points) for trial, points in ended if points[-1].steps]
        errors = {t.arm.name: _untrained(t) for t, points in ended if not points[-1].steps} | errors
        with interrupts.deferred() as interrupted:
            ratings = findings.rate_trials(checked, finished, directory, process, interrupted)
        results = findings.arm_results(checked, ratings, errors)
        trained = [trial for trial, _ in finished]
        notes = [*_notes_on_code(trained), *_notes_on_processors(trained)]
        outputs.write_all(directory, checked, ratings, results, notes)
    if not finished:
        raise RunError(f"Every run failed. The first: {next(iter(errors.values()))}")
    report = str(files.local_run_dir(out) / outputs.REPORT)
    return ExperimentResult(results, len(every), len(due), minutes, notes, report)


def _check_directory(directory: Path) -> None:
    files.output_dir(directory)
    if (directory / MARKER).exists():
        metrics.last(directory / MARKER)  # This refuses a newer format.
    elif taken := [name for name in outputs.NAMES if (directory / name).exists()]:
        raise UserError(
            f"{directory} holds no experiment, and its {taken[0]} would be overwritten. "
            "Choose another directory."
        )


def _forecast(plan: Plan, due: Sequence[Trial], cores: int, ray: str | None) -> tuple[float, str]:
    if not due:
        return 0.0, "Every run of the plan is finished."
    at_once = len(scheduling.devices_for(due, cores))
    training, rating = cost.minutes_for(plan, due, at_once, cores)
    text = (
        f"{len(due)} of {len(plan.arms) * plan.settings.seeds} runs are to be trained. With "
        f"{at_once} at a time, that should take about {_duration(training)}, and rating them "
        f"roughly {_duration(rating)}."
    )
    cluster = " A larger cluster trains them sooner." if ray else ""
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
