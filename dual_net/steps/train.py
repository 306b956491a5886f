"""`train`: continues a working directory's training on records, a Dataset or a generator."""

import contextlib
import dataclasses
import functools
import logging
import math
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from dual_net import gpus, memory
from dual_net.data import input_fn, record_files
from dual_net.data.example_stream import ExampleStream
from dual_net.directories import named_code, path_kinds
from dual_net.directories.working_dir import WorkingDir
from dual_net.settings import StepSettings, TrainSettings
from dual_net.steps import export, stored_weights
from dual_net.steps.validator import check_plugins
from dual_net.training import checkpoints, tf_config
from dual_net.training.backlog import Backlog
from dual_net.training.hardware import Hardware
from dual_net.training.training_hook import TrainingHook
from dual_net.training.training_loop import Batches, run_training
from kosumi_support import checks, files, interrupts
from kosumi_support.errors import UserError
from kosumi_support.progress import Progress
from kosumi_support.public import public
from kosumi_support.tf import session_config

log = logging.getLogger("kosumi")


@dataclasses.dataclass(frozen=True)
class TrainResult:
    step: int  # Of the checkpoint that was saved.
    steps: int  # Taken by this call,
    examples: int  # on this many examples, repeats included.
    costs: dict[str, float]  # Means over the last steps.
    model: str | None
    seed: int


@public
def train(
    working_dir: files.PathLike,
    tf_records: files.Paths | Iterable[Mapping[str, Any]],
    steps: int | None = None,
    max_steps: int | None = None,
    model_save_path: files.PathLike | None = None,
    *,
    settings: files.PathLike | None = None,
    **flags: Any,
) -> TrainResult:
    """Trains for `steps` more, or until step `max_steps`.

    With neither, files are trained on as in the loop: `reuse` samples for each untrained
    position, drawn from those and the window. A Dataset or generator is trained on until it ends.
    With TF_CONFIG set, this process is one task of a cluster, and only the chief writes.
    """
    asked = StepSettings.from_user(settings, flags)
    process, task = asked.process, tf_config.Task.from_environment()
    seed, cores = process.draw_seed(), process.core_count()
    if task and task.holds_weights:
        log.info("Holding the weights until stopped.")
        task.serve_weights(session_config(cores))
    _check_steps(steps, max_steps, in_cluster=task is not None)
    writes = task is None or task.is_chief
    hardware = Hardware(cores, gpus.for_training(process.device))
    work = WorkingDir.open(working_dir, asked.given)
    named_code.require(work.path, work.params, asked.given)
    memory.require(memory.for_batch(work.network, work.training, hardware.gpus > 0))
    check_plugins(work.network, work.training)
    prefix = None
    if model_save_path is not None and writes:
        way_out = "Choose another path, or replace it with export --overwrite."
        prefix = export.model_prefix(model_save_path, overwrite=False, way_out=way_out)
    spec, batch_size = work.network.spec, work.training.batch_size
    if task:
        task.require_even_parts(batch_size)
        if not task.is_synchronous:
            task.await_others()

    with _opened_by(task, work) as work:
        first = stored_weights.from_working_dir(work, None).snapshot
        last_step = max_steps or first.step + (steps or math.inf)
        stream, backlog = None, Backlog(work, first.step, first.samples)
        if _names_files(tf_records):
            by_recipe = last_step == math.inf
            paths, untrained = backlog.choose_files(
                record_files.find(tf_records), windowed=by_recipe
            )
            if by_recipe:
                last_step = first.step + _steps_for(untrained, work.training)
            batches: Batches = functools.partial(input_fn.shuffled_batches, paths, spec)
            hardware.draws_ahead = cores > 1
        else:
            stream = ExampleStream(tf_records, spec, batch_size)
            batches = stream.dataset
            backlog.start_examples()
        if writes:
            backlog.store()
        if task and task.is_synchronous and first.step >= last_step:
            task = None  # The others have no step to take either, and may be gone already.
        with interrupts.deferred() as interrupted:
            countdown = _Countdown(last_step, interrupted)
            hook = run_training(
                work,
                batches,
                countdown.steps,
                seed=seed,
                hardware=hardware,
                task=task,
                interrupted=interrupted,
            )
        if stream:
            stream.raise_failure()
        # In a cluster, the checkpoint may hold a step that a worker took while the chief saved.
        saved = stored_weights.from_working_dir(work, None).snapshot if writes else None
    if prefix and saved:
        export.write_model(saved, work, prefix)
    last = saved or hook
    return TrainResult(
        last.step,
        last.step - first.step,
        last.samples - first.samples,
        hook.costs.take() or countdown.costs,
        None if prefix is None else str(prefix),
        seed,
    )


@contextlib.contextmanager
def _opened_by(task: tf_config.Task | None, work: WorkingDir) -> Iterator[WorkingDir]:
    """The chief locks the directory. A synchronous worker trains in a scratch copy of it."""
    if task is None or task.is_chief:
        with files.sole_writer(work.path):
            yield work
    elif task.saves_checkpoints:
        with tempfile.TemporaryDirectory(prefix="kosumi-") as scratch:
            newest, values = checkpoints.newest(work.path)
            checkpoints.write(values, Path(scratch, newest.name))
            copy = WorkingDir(Path(scratch), work.settings, Path(scratch, path_kinds.WORK_SETTINGS))
            Backlog(copy, step=0, samples=0).store()  # A missing one would bring a warning.
            yield copy
    else:
        yield work


def _check_steps(steps: int | None, max_steps: int | None, in_cluster: bool) -> None:
    if steps is not None and max_steps is not None:
        raise UserError("Give --steps or --max_steps, not both.")
    if in_cluster and max_steps is None:
        raise UserError("With TF_CONFIG, give every task the same --max_steps.")
    for name, count in (("steps", steps), ("max_steps", max_steps)):
        if count is not None:
            checks.checked(name, count, int, (1, math.inf))


def _steps_for(positions: float, training: TrainSettings) -> int:
    # Rounding first keeps the error of a division from costing a whole step.
    steps = math.ceil(round(training.reuse * positions / training.batch_size, 6))
    if not steps:
        log.warning("No record is new. Pass --steps to train on them again.")
    return steps


def _names_files(data: Any) -> bool:
    if isinstance(data, list | tuple | set):
        return all(map(_names_files, data))
    return isinstance(data, files.PATH_TYPES)


@dataclasses.dataclass
class _Countdown:
    last_step: float
    interrupted: Callable[[], bool]
    costs: dict[str, float] = dataclasses.field(default_factory=dict)
    progress: Progress = dataclasses.field(default_factory=Progress)

    def steps(self, training: TrainingHook) -> Iterator[None]:
        while training.step < self.last_step and not self.interrupted():
            yield
            if self.progress.is_due() and (costs := training.costs.take()):
                self.costs = costs
                log.info("Step %d of %.0f, loss %.3f", training.step, self.last_step, costs["loss"])
