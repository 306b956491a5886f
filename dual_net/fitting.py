"""One call of `Estimator.train` for each depth, under a hook that saves and asks to go on."""

import contextlib
import dataclasses
import math
import random
import time
from collections.abc import Callable, Iterator
from typing import Any

from dual_net import checkpoints, estimator, files, growth, input_fn, options
from dual_net.checkpoints import Snapshot
from dual_net.curves import Curves, Means
from dual_net.tf import plain_errors, session_config, tf, tf1
from dual_net.working_dir import STORED, WorkingDir

CHECKPOINT_SECONDS = 30
SUMMARY_STEPS = 50


def make_estimator(working_dir: files.PathLike, config: Any = None, **flags: Any) -> Any:
    """The `tf.estimator.Estimator` of a bootstrapped directory. `config` is a RunConfig."""
    work = WorkingDir.open(working_dir, options.chosen(STORED, None, flags))
    return _estimator(work, config, work.network.blocks)


def _estimator(work: WorkingDir, config: Any, depth: int, warm_start: Any = None) -> Any:
    directory, params = str(files.plain_name(work.path)), work.params | {growth.DEPTH: depth}
    return tf.estimator.Estimator(estimator.model_fn, directory, config, params, warm_start)


class _Stop(Exception):
    """Leaves `Estimator.train` before a step; a hook can only ask to stop after one."""


class _Grow(Exception):
    """Leaves it to come back with a deeper graph."""


class Trainer(tf.estimator.SessionRunHook):  # type: ignore[misc]
    """The training under way, as `fit` shows it to its caller before each step."""

    def __init__(self, work: WorkingDir, go_on: Callable[["Trainer"], bool], depth: int) -> None:
        self.step = self.samples = 0
        self.depth = depth
        self.costs = Means()
        self._saved_step: int | None = None
        self.step_seconds = self.checkpoint_seconds = 0.0
        self._work, self._go_on = work, go_on
        self._curves, self._curve_means = Curves(work.path), Means()
        self._saved_at = self._step_started = time.monotonic()

    def save(self) -> Snapshot:
        """Writes a checkpoint, if the weights are finite and this step has none."""
        started = time.monotonic()
        values = self._session.run(self._variables)
        if broken := checkpoints.non_finite(values):
            raise checkpoints.diverged(self.step, broken[0])
        if self.step != self._saved_step:
            prefix = self._work.path / f"{checkpoints.PREFIX}{self.step}"
            checkpoints.save(self._saver, self._session, prefix)
            checkpoints.make_current(prefix)
        self._saved_step, self._saved_at = self.step, time.monotonic()
        self.checkpoint_seconds += self._saved_at - started
        return Snapshot.of(values, self._work.network)

    def begin(self) -> None:
        self._variables = {variable.op.name: variable for variable in tf1.global_variables()}
        self._saver = tf1.train.Saver(max_to_keep=None)
        reported = {t.op.name.rpartition("/")[2]: t for t in tf1.get_collection(estimator.REPORTED)}
        self._fetches = tf.estimator.SessionRunArgs(reported)

    def after_create_session(self, session: Any, coord: Any) -> None:
        self._session = session
        self.step = int(session.run(self._variables["global_step"]))
        self.samples = int(session.run(self._variables[estimator.SAMPLES]))
        self._saved_step = self.step if checkpoints.listed(self._work.path) else None

    def before_run(self, run_context: Any) -> Any:
        if not self._go_on(self):
            self.end(self._session)
            raise _Stop
        due = growth.scheduled_depth(self.samples, self._work.network, self._work.training)
        if due > self.depth:
            self.depth = due
            self.save()
            raise _Grow
        if time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
            self.save()
        self._step_started = time.monotonic()
        return self._fetches

    def after_run(self, run_context: Any, run_values: Any) -> None:
        self.step_seconds += time.monotonic() - self._step_started
        self.step += 1
        self.samples = int(self._session.run(self._variables[estimator.SAMPLES]))
        costs = {name: float(value) for name, value in run_values.results.items()}
        if not math.isfinite(costs["loss"]):
            raise checkpoints.diverged(self.step, "the loss")
        self.costs.add(costs)
        self._curve_means.add(costs)
        if self.step % SUMMARY_STEPS == 0:
            self._add_to_curves()

    def end(self, session: Any) -> None:
        self.save()
        self._add_to_curves()

    def _add_to_curves(self) -> None:
        if means := self._curve_means.take():
            self._curves.add(means, self.step)


def fit(
    work: WorkingDir,
    batches: Callable[[], input_fn.Dataset],
    go_on: Callable[[Trainer], bool],
    *,
    seed: int,
    threads: int,
    warm_start: Any = None,
) -> Trainer:
    """Trains until `go_on`, which may block, says no or `batches` ends, and saves.

    Continues from the newest whole checkpoint. The caller holds the directory's lock.
    """
    if checkpoints.listed(work.path):
        newest, values = checkpoints.newest(work.path)
        checkpoints.make_current(newest)
        first, warm_start = Snapshot.of(values, work.network), None
    else:
        (work.path / "checkpoint").unlink(missing_ok=True)
        values = checkpoints.read(files.local(warm_start.ckpt_to_initialize_from)) if warm_start else {}
        first = dataclasses.replace(Snapshot.of(values, work.network), step=0, samples=0)
    work.store()
    depth = max(
        growth.trained_depth(first.weights, work.network),
        growth.scheduled_depth(first.samples, work.network, work.training),
    )
    # The step is mixed in so that calls with one seed do not repeat each other's shuffles.
    seed = (seed + first.step) % 2**31
    config = tf.estimator.RunConfig(
        tf_random_seed=seed,
        session_config=session_config(threads),
        # The Estimator's own saver would run before its check for NaN.
        save_checkpoints_secs=None,
        save_summary_steps=0,
        log_step_count_steps=None,
    )
    trainer = Trainer(work, go_on, depth)
    with plain_errors(), _seeded_keras(seed), contextlib.suppress(_Stop):
        while True:
            training = _estimator(work, config, trainer.depth, warm_start)
            with contextlib.suppress(_Grow):
                training.train(lambda: input_fn.for_training(batches()), hooks=[trainer])
                break
    return trainer


@contextlib.contextmanager
def _seeded_keras(seed: int) -> Iterator[None]:
    """Keras seeds its initialisers from Python's generator, not from the graph."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)
