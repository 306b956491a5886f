"""Training in a cluster of a chief, workers and parameter servers, as TF_CONFIG describes it."""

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
from kosumi_support.tf import plain_errors, tf

log = logging.getLogger("kosumi")

VARIABLE = "TF_CONFIG"
POLL_SECONDS = 0.2
PATIENCE_SECONDS = 600  # With a parameter server that has gone, or has frozen.


@contextlib.contextmanager
def ignored() -> Iterator[None]:
    """Hides TF_CONFIG, so that a RunConfig made meanwhile stays within this process."""
    description = os.environ.pop(VARIABLE, None)
    try:
        yield
    finally:
        if description is not None:
            os.environ[VARIABLE] = description


@dataclass(frozen=True)
class Task:
    """This process's part in the cluster."""

    config: Any  # A RunConfig.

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
        if not config.num_ps_replicas:
            raise UserError(f'{VARIABLE} needs a "ps" task, which holds the weights for the rest.')
        return cls(config)

    @property
    def is_chief(self) -> bool:
        return bool(self.config.is_chief)

    @property
    def holds_weights(self) -> bool:
        return bool(self.config.task_type == "ps")

    def await_parameter_servers(
        self, interrupted: Callable[[], bool] = lambda: False, seconds: float = math.inf
    ) -> bool:
        """False if interrupted. TensorFlow would wait too, but in silence and deaf to signals."""
        deadline = time.monotonic() + seconds
        for address in self.config.cluster_spec.job_tasks("ps"):
            log.info("Waiting for the parameter server at %s.", address)
            while not _answers(address):
                if interrupted():
                    return False
                if time.monotonic() > deadline:
                    raise RunError(
                        f"The parameter server at {address} has been gone for {seconds:.0f} s. "
                        "Start it, and run the same command to go on from the newest checkpoint."
                    )
                time.sleep(POLL_SECONDS)
        return not interrupted()

    @plain_errors()
    def start_server(self, session_config: Any) -> Any:
        """Also limits `session_config` to this task and the weights, so no other is waited for."""
        job, index = self.config.task_type, self.config.task_id
        session_config.inter_op_parallelism_threads = 0  # A server has no calling thread to use.
        server = tf.distribute.Server(self.config.cluster_spec, job, index, config=session_config)
        session_config.device_filters[:] = ["/job:ps", f"/job:{job}/task:{index}"]
        session_config.operation_timeout_in_ms = 1000 * PATIENCE_SECONDS
        return server

    def serve_weights(self, session_config: Any) -> NoReturn:
        """Serves until a signal comes. `Server.join` would hide that signal from Python."""
        _server = self.start_server(session_config)
        while True:
            signal.pause()


def _answers(address: str) -> bool:
    host, _, port = address.rpartition(":")
    if not port.isdecimal():
        raise UserError(f"{VARIABLE} gives addresses as HOST:PORT, not {address!r}.")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except OSError:
        return False
    return True
