"""Runs `Estimator.train`: one long call for each size of the network and of the batch."""

import contextlib
import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeAlias

from dual_net import estimator, replicas
from dual_net.data import input_fn
from dual_net.directories import named_code, path_kinds
from dual_net.directories.working_dir import WorkingDir
from dual_net.settings import EstimatorSettings, TrainSettings, used_by
from dual_net.training import checkpoints, cluster_hooks, recovery, tf_config
from dual_net.training.checkpoints import Snapshot
from dual_net.training.hardware import Hardware, mirrored_over
from dual_net.training.training_hook import Grow, Stage, Steps, Stop, TrainingHook
from kosumi_support import file_system, files
from kosumi_support.errors import UserError
from kosumi_support.public import public
from kosumi_support.tf import plain_errors, tf

# Takes the batch's size. Several replicas need a Dataset.
Batches: TypeAlias = Callable[[int], input_fn.Dataset | input_fn.Batch]


@public
def make_estimator(working_dir: files.PathLike, config: Any = None, **flags: Any) -> Any:
    """The `tf.estimator.Estimator` of a bootstrapped directory. `config` is a RunConfig.

    Its network stays at the size of the newest checkpoint.
    """
    asked = EstimatorSettings.from_user(None, flags).given
    work = WorkingDir.open(working_dir, asked)
    named_code.require(work.path, work.params, asked)
    prefix, values = checkpoints.newest(work.path)
    newest = Snapshot.of(values, work.network)
    if newest.optimizer != work.training.optimizer:
        raise UserError(
            f"{prefix} holds the state of {newest.optimizer}, not of {work.training.optimizer}. "
            f"Change the optimiser first, with: train --optimizer {work.training.optimizer}"
        )
    if not checkpoints.is_current(prefix):  # The Estimator would start from random weights.
        checkpoints.make_current(prefix, work.training.keep_checkpoints)
    return _estimator(work, Stage(newest.network, work.training), config)


def _estimator(work: WorkingDir, stage: Stage, config: Any, **more_params: Any) -> Any:
    params = work.params | stage.network.as_dict()
    params |= used_by(stage.network.spec, stage.training.as_dict()) | more_params
    return tf.estimator.Estimator(
        estimator.model_fn, str(files.plain_name(work.path)), config, params
    )


def run_training(
    work: WorkingDir,
    batches: Batches,
    steps: Steps,
    *,
    seed: int,
    hardware: Hardware,
    settings_at: Callable[[int], TrainSettings] | None = None,
    warm_start: Snapshot | None = None,
    task: tf_config.Task | None = None,
    interrupted: Callable[[], bool] = lambda: False,
) -> TrainingHook:
    """Takes a step each time that `steps` yields, until that or `batches` ends, and saves.

    Continues from the newest whole checkpoint. The caller holds the directory's lock, unless it
    is a task that writes nothing. `settings_at` may change the settings with the samples so far.
    Those of `work` are stored once a step has worked.
    """
    writes = task is None or task.saves_checkpoints
    start = _resume(work) if writes else None
    on_first_step = work.store_settings if writes else lambda: None
    if task:  # A cluster's tasks cannot change graphs together, so its network does not grow.
        work = replace(work, settings=work.settings.with_given({"growth_samples": 0}, work.path))
    # The step is mixed in so that calls with one seed do not repeat each other's shuffles.
    seed += (start.step if start else 0) + (task.config.global_id_in_cluster << 20 if task else 0)
    seed %= 2**31

    hook = TrainingHook(
        work, steps, writes, on_first_step, settings_at or (lambda _: work.training)
    )
    hooks = [hook, *cluster_hooks.for_task(task, interrupted)]
    recoveries = recovery.Recoveries()
    with plain_errors(), contextlib.closing(hook), contextlib.suppress(Stop):
        while True:
            ancestor = start or warm_start
            stage = hook.stage_at(
                start.samples if start else 0, ancestor.network if ancestor else None
            )
            graph = stage.network, work.training.optimizer
            restores = start is not None and (start.network, start.optimizer) == graph
            if writes and not restores:  # Without this file, the Estimator starts afresh.
                file_system.remove(work.path / checkpoints.STATE)
            hook.expect(stage, None if restores else ancestor)
            try:
                # Keras is seeded for each graph, since others are built in between. In eager mode,
                # a strategy would claim its devices as soon as it is made.
                with _seeded_keras(seed), tf.Graph().as_default():
                    _train(work, stage, batches, hooks, seed, hardware, task)
                break
            except Grow as grown:
                start = grown.snapshot
            except recovery.LOST_SESSION_ERRORS as error:
                hook.writing.result()
                if task and task.is_synchronous:
                    raise tf_config.lost_peer(hook.step) from error
                hook.start_again()
                saved = path_kinds.checkpoints_in(work.path)
                start = _resume(work) if writes else None
                newest_step = path_kinds.step_of(saved[-1]) if saved else 0
                recoveries.note(error, hook.step, start.step if start else newest_step)
                if task and not task.await_others(interrupted, tf_config.PATIENCE_SECONDS):
                    break
    return hook


def _train(
    work: WorkingDir,
    stage: Stage,
    batches: Batches,
    hooks: list[Any],
    seed: int,
    hardware: Hardware,
    task: tf_config.Task | None,
) -> None:
    """One call of the Estimator: alone, on several GPUs, or as a task of a cluster."""
    spec, batch_size = stage.network.spec, stage.training.batch_size
    devices = [] if task else hardware.devices_for(batch_size, spec.points)
    sessions = hardware.session_config(work.settings, is_alone=not (task or devices))
    strategy = task.join(sessions) if task else mirrored_over(devices) if devices else None

    def input_for_replica() -> Any:
        whole: Any = batches(batch_size)
        part = whole.rebatch(batch_size // replicas.count()) if strategy else whole
        prepared: Any = input_fn.for_training(part, spec)
        return prepared.prefetch(1) if hardware.draws_ahead else prepared

    config = _run_config(seed, sessions, strategy, in_cluster=task is not None)
    training = _estimator(
        work, stage, config, cores=lambda: hardware.cores, on_gpu=hardware.gpus > 0
    )
    if task and task.is_synchronous:  # `Estimator.train` refuses a strategy with several workers.
        plan = tf.estimator.TrainSpec(input_for_replica, hooks=hooks)
        tf.estimator.train_and_evaluate(training, plan, tf.estimator.EvalSpec(input_for_replica))
    else:
        training.train(input_for_replica, hooks=hooks)


def _resume(work: WorkingDir) -> Snapshot | None:
    """Points the Estimator at the newest whole checkpoint, if there is one."""
    if not path_kinds.checkpoints_in(work.path):
        return None
    newest, values = checkpoints.newest(work.path)
    checkpoints.make_current(newest, work.training.keep_checkpoints)
    return Snapshot.of(values, work.network)


def _run_config(seed: int, sessions: Any, strategy: Any, in_cluster: bool) -> Any:
    with contextlib.nullcontext() if in_cluster else tf_config.ignored():
        return tf.estimator.RunConfig(
            tf_random_seed=seed,
            session_config=sessions,
            train_distribute=strategy,
            # The Estimator's own saver would run before its check for NaN.
            save_checkpoints_secs=None,
            save_summary_steps=0,
            log_step_count_steps=None,
        )


@contextlib.contextmanager
def _seeded_keras(seed: int) -> Iterator[None]:
    """Keras seeds its initialisers from Python's generator, not from the graph."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)
