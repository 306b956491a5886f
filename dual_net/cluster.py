"""Training in a cluster of a chief, workers and parameter servers, as TF_CONFIG describes it."""

import contextlib
import os
import signal
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NoReturn, Self

from dual_net.errors import UserError
from dual_net.tf import plain_errors, tf

VARIABLE = "TF_CONFIG"


@contextlib.contextmanager
def ignored() -> Iterator[None]:
    """For making a RunConfig that stays in this process, whatever TF_CONFIG says."""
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

    @plain_errors()
    def start_server(self, session_config: Any) -> Any:
        """Also limits `session_config` to this task and the weights, so no other is waited for."""
        job, index = self.config.task_type, self.config.task_id
        session_config.inter_op_parallelism_threads = 0  # A server has no calling thread to use.
        server = tf.distribute.Server(self.config.cluster_spec, job, index, config=session_config)
        session_config.device_filters[:] = ["/job:ps", f"/job:{job}/task:{index}"]
        return server

    def serve_weights(self, session_config: Any) -> NoReturn:
        """Until a signal comes. `Server.join` would not let Python see it."""
        _server = self.start_server(session_config)
        while True:
            signal.pause()
