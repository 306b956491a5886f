"""The hook around each training step: it lets the caller work, keeps count, and saves safely."""

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeAlias

from dual_net import estimator, growth, inference_graph, replicas
from dual_net.directories.working_dir import WorkingDir
from dual_net.settings import NetworkSettings, TrainSettings
from dual_net.training import checkpoints, prepared_run, recovery
from dual_net.training.checkpoints import Snapshot
from dual_net.training.curves import Curves, Means
from dual_net.variable_names import AVERAGE, RECENT_PLANES, SAMPLES, TRAINED
from kosumi_support import file_system
from kosumi_support.tf import tf, tf1

CHECKPOINT_SECONDS = 30
SUMMARY_STEPS = 50

# The Estimator owns the training loop, and only calls a hook between the steps. So that a caller
# can still write its work as a loop, it gives a generator, which yields to have one step taken.
Steps: TypeAlias = Callable[["TrainingHook"], Iterator[None]]


class Stage(NamedTuple):
    """What a training graph is built for."""

    network: NetworkSettings
    training: TrainSettings


class Stop(Exception):
    """Leaves `Estimator.train` before a step; a hook can only ask to stop after one."""


class Grow(Exception):
    """Leaves `Estimator.train`, which is then called again with a larger network or batch."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot


class TrainingHook(tf.estimator.SessionRunHook):  # type: ignore[misc]
    """Also the state of the training under way, which `steps` is given to look at."""

    def __init__(
        self,
        work: WorkingDir,
        steps: Steps,
        writes: bool,
        on_first_step: Callable[[], None],
        settings_at: Callable[[int], TrainSettings],
    ) -> None:
        self._on_first_step: Callable[[], None] | None = on_first_step
        self._settings_at = settings_at
        self.step = self.samples = 0
        self.stage, self._writes = Stage(work.network, work.training), writes
        self._writer = ThreadPoolExecutor(1, "checkpoints")
        self.writing: Future[None] = self._writer.submit(lambda: None)  # The newest checkpoint.
        self._ancestor: Snapshot | None = None
        self.costs = Means()
        self._saved_step: int | None = None
        self.step_seconds = self.checkpoint_seconds = 0.0
        self._work, self._new_steps = work, steps
        self.start_again()
        self._curves, self._curve_means = Curves(work.path), Means()
        self._saved_at = self._step_started = time.monotonic()

    def start_again(self) -> None:
        """For a training that goes back to a checkpoint, whose steps begin at their start."""
        self._steps = self._new_steps(self)

    def close(self) -> None:
        self._writer.shutdown()
        self._curves.close()

    def stage_at(self, samples: int, network: NetworkSettings | None) -> Stage:
        """The one that is due for weights of the size of `network`, which never shrinks."""
        due = growth.scheduled(samples, self._work.network, self._work.training)
        return Stage(growth.larger(due, network) if network else due, self._settings_at(samples))

    def expect(self, stage: Stage, ancestor: Snapshot | None) -> None:
        """Prepares for a new graph. One that restores no checkpoint starts from `ancestor`."""
        self.stage, self._ancestor = stage, ancestor

    def start_saving(self) -> Snapshot:
        """Has a checkpoint written beside training, if the weights are finite and this step has
        none. `writing` says when it is on the disk.
        """
        values = self._session.run(self._variables)
        if broken := checkpoints.non_finite(values):
            raise checkpoints.diverged(self.step, broken[0])
        if self._writes and self.step != self._saved_step:
            self.writing.result()
            self.writing = self._writer.submit(self._write, values, self.step)
        self._saved_step, self._saved_at = self.step, time.monotonic()
        return Snapshot.of(values, self._work.network)

    def save(self) -> Snapshot:
        snapshot = self.start_saving()
        self.writing.result()
        return snapshot

    def _write(self, values: dict[str, Any], step: int) -> None:
        started, prefix = time.monotonic(), self._work.path / f"{checkpoints.PREFIX}{step}"
        checkpoints.write(values, prefix)
        checkpoints.make_current(prefix, self._work.training.keep_checkpoints)
        self.checkpoint_seconds += time.monotonic() - started

    def begin(self) -> None:
        self._session: Any = None
        self._copies = {replicas.name_of(v): replicas.copies_of(v) for v in tf1.global_variables()}
        self._variables = {name: copies[0] for name, copies in self._copies.items()}
        # It only restores. The Estimator's own saver is sharded, and takes longer to build.
        tf1.get_collection_ref(tf1.GraphKeys.SAVERS)[:] = [tf1.train.Saver(max_to_keep=None)]
        reported = {t.op.name.rpartition("/")[2]: t for t in tf1.get_collection(estimator.REPORTED)}
        self._cost_names = list(reported)
        # Each fetch costs time in every step, so the costs come as one tensor. The counts come
        # from the graph, since in a cluster others take steps too.
        fetches = [tf.stack(list(reported.values())), tf1.get_collection(estimator.COUNTS)[0]]
        self._fetches = tf.estimator.SessionRunArgs(fetches)

    def after_create_session(self, session: Any, coord: Any) -> None:
        if self._session is not None:  # The ancestor's weights must never replace newer ones.
            raise recovery.SessionLost("an error in a hook")
        prepared_run.prepare_steps(session, self)
        recovery.take_over(session)
        self._session = session
        if self._ancestor:
            self._inherit(self._ancestor)
        counts = [self._variables[name] for name in ("global_step", SAMPLES)]
        self.step, self.samples = map(int, session.run(counts))
        is_restored = file_system.exists(self._work.path / checkpoints.STATE)
        self._saved_step = self.step if is_restored else None

    def before_run(self, run_context: Any) -> Any:
        try:
            next(self._steps)
        except StopIteration:
            self.end(self._session)
            raise Stop from None
        if self.stage_at(self.samples, self.stage.network) != self.stage:
            raise Grow(self.save())
        if self.writing.done():
            self.writing.result()  # A full disk ends the training here.
        if time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
            self.start_saving()
        self._step_started = time.monotonic()
        return self._fetches

    def after_run(self, run_context: Any, run_values: Any) -> None:
        self.step_seconds += time.monotonic() - self._step_started
        before, (values, counts) = self.step, run_values.results
        self.step, self.samples = counts.tolist()
        costs = dict(zip(self._cost_names, values.tolist(), strict=True))
        if not math.isfinite(costs["loss"]):
            raise checkpoints.diverged(self.step, "the loss")
        if self._on_first_step:
            self._on_first_step()
            self._on_first_step = None
        self.costs.add(costs)
        self._curve_means.add(costs)
        if self.step // SUMMARY_STEPS > before // SUMMARY_STEPS:
            self._add_to_curves()

    def end(self, session: Any) -> None:
        self.save()
        self._add_to_curves()

    def _inherit(self, ancestor: Snapshot) -> None:
        """Both the trained and the averaged weights start from the ancestor's average."""
        values: dict[str, Any] = {"global_step": ancestor.step, SAMPLES: ancestor.samples}
        if ancestor.recent_planes is not None:
            values[RECENT_PLANES] = ancestor.recent_planes
        network = self.stage.network
        fresh = Snapshot.of(self._session.run(self._variables), network).weights
        for name, weight in fresh.items():
            weight = growth.inherit(name, weight, ancestor.weights.get(name), network)
            values[f"{TRAINED}/{name}"] = values[f"{AVERAGE}/{name}"] = weight
        for replica in range(len(self._copies[SAMPLES])):
            # An unmirrored variable has one copy only.
            copies = {name: self._copies[name][: replica + 1][-1] for name in values}
            inference_graph.assign(self._session, copies, values)

    def _add_to_curves(self) -> None:
        if self._writes and (means := self._curve_means.take()):
            self._curves.add(means, self.step)
