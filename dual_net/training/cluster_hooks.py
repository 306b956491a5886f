"""Has a cluster's task wait for the others. TensorFlow would do so in silence, deaf to signals."""

import time
from collections.abc import Callable
from typing import Any

from dual_net.training.tf_config import POLL_SECONDS, Task
from dual_net.training.training_hook import Stop
from kosumi_support.tf import tf, tf1


def for_task(task: Task | None, interrupted: Callable[[], bool]) -> list[Any]:
    if task and task.is_synchronous:
        return [_AwaitPeers(task, interrupted)]
    return [_AwaitChief(task, interrupted)] if task and not task.is_chief else []


class _Await(tf.estimator.SessionRunHook):  # type: ignore[misc]
    def __init__(self, task: Task, interrupted: Callable[[], bool]) -> None:
        self._task, self._interrupted = task, interrupted


class _AwaitPeers(_Await):
    """By now the Estimator has started this task's own server, for which the others wait."""

    def begin(self) -> None:
        if not self._task.await_others(self._interrupted):
            raise Stop


class _AwaitChief(_Await):
    """Holds a worker until the weights are there. The Estimator looks only twice a minute."""

    def begin(self) -> None:
        missing = tf1.report_uninitialized_variables(tf1.global_variables())
        sessions = tf1.ConfigProto(device_count={"GPU": 0}, device_filters=self._task.devices)
        with tf1.Session(self._task.config.master, config=sessions) as session:
            while session.run(missing).size:
                if self._interrupted():
                    raise Stop
                time.sleep(POLL_SECONDS)
