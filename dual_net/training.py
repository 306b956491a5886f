"""`train`: continues a working directory's training on records, a Dataset or a generator."""

import dataclasses
import logging
import math
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from dual_net import (
    catalog,
    checkpoints,
    exporting,
    files,
    input_fn,
    interrupts,
    machine,
    options,
    plugins,
    sources,
)
from dual_net.errors import UserError
from dual_net.fitting import Trainer, fit
from dual_net.ledger import Ledger
from dual_net.settings import GROUPS, ProcessSettings
from dual_net.streams import ExampleStream
from dual_net.working_dir import WorkingDir

log = logging.getLogger("kosumi")

LOG_SECONDS = 10


@dataclasses.dataclass(frozen=True)
class TrainResult:
    step: int  # Of the checkpoint that was saved.
    steps: int  # Taken by this call,
    examples: int  # on this many examples, repeats included.
    costs: dict[str, float]  # Means over the last steps.
    model: str | None
    seed: int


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

    With neither, files are trained on as in the loop: `reuse` samples for each position not seen
    before, drawn from those and the window. A Dataset or generator is trained on until it ends.
    """
    values = options.chosen(GROUPS, settings, flags)
    if steps is not None and max_steps is not None:
        raise UserError("Give --steps or --max_steps, not both.")
    for name, count in (("steps", steps), ("max_steps", max_steps)):
        if count is not None:
            options.checked(name, count, int, (1, math.inf))
    work = WorkingDir.open(working_dir, values)
    if work.training.extra_loss:
        plugins.load(work.training.extra_loss)
    prefix = None
    if model_save_path is not None:
        way_out = "Choose another path, or replace it with export --overwrite."
        prefix = exporting.model_prefix(model_save_path, overwrite=False, way_out=way_out)
    process = ProcessSettings.pick(values)
    seed, threads = machine.seed_of(process), machine.cores_of(process)
    shape, batch_size = work.network.input_shape, work.training.batch_size

    with files.sole_writer(work.path), interrupts.deferred() as interrupted:
        first = sources.from_working_dir(work, None).snapshot
        progress = _Progress(max_steps or first.step + (steps or math.inf), interrupted)
        if _names_files(tf_records):
            ledger, windowed = Ledger(work), steps is None and max_steps is None
            paths, new = ledger.select(catalog.find(tf_records), windowed)
            if windowed:
                progress.last_step = first.step + math.ceil(work.training.reuse * new / batch_size)
                if not new:
                    log.warning("No record is new. Pass --steps to train on them again.")
            batches = lambda: input_fn.shuffled_batches(paths, shape, batch_size)  # noqa: E731
            trainer = fit(work, batches, progress.go_on, seed=seed, threads=threads)
            if trainer.step > first.step and not interrupted():
                ledger.store()
        else:
            stream = ExampleStream(tf_records, shape, batch_size)
            trainer = fit(work, stream.dataset, progress.go_on, seed=seed, threads=threads)
            stream.raise_failure()
    if prefix:
        snapshot = checkpoints.Snapshot.of(checkpoints.newest(work.path)[1], work.network)
        exporting.write_model(snapshot, prefix)
    return TrainResult(
        trainer.step,
        trainer.step - first.step,
        trainer.samples - first.samples,
        trainer.costs.take() or progress.costs,
        None if prefix is None else str(prefix),
        seed,
    )


def _names_files(data: Any) -> bool:
    if isinstance(data, list | tuple | set):
        return all(map(_names_files, data))
    return isinstance(data, files.PATH_TYPES)


@dataclasses.dataclass
class _Progress:
    last_step: float
    interrupted: Callable[[], bool]
    costs: dict[str, float] = dataclasses.field(default_factory=dict)
    logged_at: float = dataclasses.field(default_factory=time.monotonic)

    def go_on(self, trainer: Trainer) -> bool:
        if time.monotonic() - self.logged_at > LOG_SECONDS and (costs := trainer.costs.take()):
            self.costs, self.logged_at = costs, time.monotonic()
            log.info("Step %d of %.0f, loss %.3f", trainer.step, self.last_step, costs["loss"])
        return trainer.step < self.last_step and not self.interrupted()
