"""Runs `Estimator.train`: one long call for each size of the growing network."""

import contextlib
import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from dual_net import estimator, growth, towers
from dual_net.data import input_fn
from dual_net.directories import named_code, path_kinds
from dual_net.directories.working_dir import WorkingDir
from dual_net.settings import EstimatorSettings, NetworkSettings
from dual_net.training import checkpoints, recovery, tf_config
from dual_net.training.await_chief import AwaitChief
from dual_net.training.checkpoints import Snapshot
from dual_net.training.training_hook import Grow, Steps, Stop, TrainingHook
from kosumi_support import file_system, files
from kosumi_support.errors import UserError
from kosumi_support.tf import plain_errors, session_config, session_config_for_towers, tf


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
    return _estimator(work, newest.network, config)


def _estimator(work: WorkingDir, network: NetworkSettings, config: Any, **more_params: Any) -> Any:
    directory, params = str(files.plain_name(work.path)), work.params | network.as_dict()
    return tf.estimator.Estimator(estimator.model_fn, directory, config, params | more_params)


def run_training(
    work: WorkingDir,
    batches: Callable[[], input_fn.Dataset | input_fn.Batch],
    steps: Steps,
    *,
    seed: int,
    threads: int,
    on_gpu: bool = False,
    warm_start: Snapshot | None = None,
    task: tf_config.Task | None = None,
    interrupted: Callable[[], bool] = lambda: False,
) -> TrainingHook:
    """Takes a step each time that `steps` yields, until that or `batches` ends, and saves.

    Continues from the newest whole checkpoint. The caller holds the directory's lock, unless it
    is a cluster's worker, which writes nothing. Changed settings are stored once a step has
    worked with them.
    """
    writes = task is None or task.is_chief
    start = _resume(work) if writes else None
    on_first_step = work.store_settings if writes else lambda: None
    if task:  # A cluster's tasks cannot change graphs together, so its network does not grow.
        work = replace(work, settings=work.settings.with_given({"growth_samples": 0}, work.path))
    # The step is mixed in so that calls with one seed do not repeat each other's shuffles.
    seed += (start.step if start else 0) + (task.config.global_id_in_cluster << 20 if task else 0)
    seed %= 2**31
    # A network of the user's own may not bear being built twice, so its operations are split.
    has_towers = not (on_gpu or task or work.network.network)
    tower_count = towers.count_for(threads, work.training.batch_size) if has_towers else 1
    if has_towers:
        sessions = session_config_for_towers(tower_count)
    else:
        sessions = session_config(threads, on_gpu)
    _server = task and task.start_server(sessions)
    config = _run_config(seed, sessions, in_cluster=task is not None)

    hook = TrainingHook(work, steps, writes, on_first_step)
    recoveries = recovery.Recoveries()
    hooks = [hook] if writes else [hook, AwaitChief(config, interrupted)]
    with (
        plain_errors(),
        contextlib.closing(hook.curves),
        contextlib.suppress(Stop),
    ):
        while True:
            ancestor = start or warm_start
            network = growth.scheduled(start.samples if start else 0, work.network, work.training)
            network = growth.larger(network, ancestor.network) if ancestor else network
            graph = network, work.training.optimizer
            restores = start is not None and (start.network, start.optimizer) == graph
            if writes and not restores:  # Without this file, the Estimator starts afresh.
                file_system.remove(work.path / checkpoints.STATE)
            hook.expect(network, None if restores else ancestor)
            try:
                training = _estimator(work, network, config, towers=tower_count, on_gpu=on_gpu)
                with _seeded_keras(seed):  # For each graph, since others are built in between.
                    training.train(
                        lambda: input_fn.for_training(batches(), work.network.spec), hooks=hooks
                    )
                break
            except Grow as grown:
                start = grown.snapshot
            except recovery.LOST_SESSION_ERRORS as error:
                hook.start_again()
                saved = path_kinds.checkpoints_in(work.path)
                start = _resume(work) if writes else None
                newest_step = path_kinds.step_of(saved[-1]) if saved else 0
                recoveries.note(error, hook.step, start.step if start else newest_step)
                if task and not task.await_parameter_servers(
                    interrupted, tf_config.PATIENCE_SECONDS
                ):
                    break
    return hook


def _resume(work: WorkingDir) -> Snapshot | None:
    """Points the Estimator at the newest whole checkpoint, if there is one."""
    if not path_kinds.checkpoints_in(work.path):
        return None
    newest, values = checkpoints.newest(work.path)
    checkpoints.make_current(newest, work.training.keep_checkpoints)
    return Snapshot.of(values, work.network)


def _run_config(seed: int, sessions: Any, in_cluster: bool) -> Any:
    with contextlib.nullcontext() if in_cluster else tf_config.ignored():
        return tf.estimator.RunConfig(
            tf_random_seed=seed,
            session_config=sessions,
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
