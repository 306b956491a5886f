"""Training in a cluster, as TF_CONFIG describes it.

With parameter servers, each task takes its own steps on the weights that those hold. Without them,
the tasks are synchronous: each holds a replica, and all take every step together.
"""

import contextlib
import logging
import math
import os
import signal
import socket
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NoReturn, Self

from kosumi_support.errors import RunError, UserError
from kosumi_support.tf import plain_errors, tf, tf1

log = logging.getLogger("kosumi")

VARIABLE = "TF_CONFIG"
POLL_SECONDS = 0.2
PATIENCE_SECONDS = 600  # With a task that has gone, or has frozen.


@contextlib.contextmanager
def ignored() -> Iterator[None]:
    """Hides TF_CONFIG, so that a RunConfig made meanwhile stays within this process."""
    description = os.environ.pop(VARIABLE, None)
    try:
        yield
    finally:
        if description is not None:
            os.environ[VARIABLE] = description


@dataclass
class Task:
    """This process's part in the cluster."""

    config: Any  # A RunConfig.
    _server: Any = None

    @classmethod
    def from_environment(cls) -> Self | None:
        if not os.environ.get(VARIABLE):
            return None
        try:
            config = tf.estimator.RunConfig()
        except (ValueError, TypeError, AttributeError, KeyError) as error:
            raise UserError(f"{VARIABLE} does not describe a cluster and a task: {error}") from None
        if config.task_type == "evaluator":
            raise UserError(f"train is no evaluator. Run validate on that task of {VARIABLE}.")
        if not config.cluster_spec or config.num_worker_replicas + config.num_ps_replicas == 1:
            return None
        if not config.num_ps_replicas and "master" in config.cluster_spec.jobs:
            raise UserError(f'Without a "ps" task, {VARIABLE} must call its master "chief".')
        return cls(config)

    @property
    def is_chief(self) -> bool:
        return bool(self.config.is_chief)

    @property
    def holds_weights(self) -> bool:
        return bool(self.config.task_type == "ps")

    @property
    def is_synchronous(self) -> bool:
        return not self.config.num_ps_replicas

    @property
    def saves_checkpoints(self) -> bool:
        """Every synchronous task does, though all but the chief use a scratch directory."""
        return self.is_chief or self.is_synchronous

    @property
    def devices(self) -> list[str]:
        """Those that a task with parameter servers uses, so that it waits for no other."""
        return ["/job:ps", f"/job:{self.config.task_type}/task:{self.config.task_id}"]

    def require_even_parts(self, batch_size: int) -> None:
        if self.is_synchronous and batch_size % (tasks := self.config.num_worker_replicas):
            raise UserError(
                f"The {tasks} tasks of {VARIABLE} share each batch evenly. Give --batch_size "
                f"{math.ceil(batch_size / tasks) * tasks} in place of {batch_size}."
            )

    def await_others(
        self, interrupted: Callable[[], bool] = lambda: False, seconds: float = math.inf
    ) -> bool:
        """Waits for the tasks that this one cannot train without. False if interrupted."""
        deadline, cluster = time.monotonic() + seconds, self.config.cluster_spec
        jobs, role = (cluster.jobs, "task") if self.is_synchronous else (["ps"], "parameter server")
        for address in (address for job in jobs for address in cluster.job_tasks(job)):
            log.info("Waiting for the %s at %s.", role, address)
            while not _answers(address):
                if interrupted():
                    return False
                if time.monotonic() > deadline:
                    raise RunError(
                        f"The {role} at {address} has been gone for {seconds:.0f} s. "
                        "Start it, and run the same command to go on from the newest checkpoint."
                    )
                time.sleep(POLL_SECONDS)
        return not interrupted()

    @plain_errors()
    def join(self, session_config: Any) -> Any:
        """Fits `session_config` to the cluster. Returns a synchronous task's strategy, or None."""
        session_config.inter_op_parallelism_threads = 0  # A server has no calling thread to use.
        session_config.operation_timeout_in_ms = 1000 * PATIENCE_SECONDS
        if self.is_synchronous:  # The Estimator starts the server.
            return tf1.distribute.experimental.MultiWorkerMirroredStrategy()
        if self._server is None:
            place = self.config.cluster_spec, self.config.task_type, self.config.task_id
            self._server = tf.distribute.Server(*place, config=session_config)
        session_config.device_filters[:] = self.devices
        return None

    def serve_weights(self, session_config: Any) -> NoReturn:
        """Serves until a signal comes. `Server.join` would hide that signal from Python."""
        self.join(session_config)
        while True:
            signal.pause()


def lost_peer(step: int) -> RunError:
    return RunError(
        f"Another task of {VARIABLE} stopped or was cut off at step {step}. Start all the tasks "
        "again, and they go on from the chief's newest checkpoint."
    )


def _answers(address: str) -> bool:
    host, _, port = address.rpartition(":")
    if not port.isdecimal():
        raise UserError(f"{VARIABLE} gives addresses as HOST:PORT, not {address!r}.")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except OSError:
        return False
    return True
