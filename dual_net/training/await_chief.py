"""A cluster's worker waits for the chief."""

import time
from collections.abc import Callable
from typing import Any

from dual_net.training.tf_config import POLL_SECONDS
from dual_net.training.training_hook import Stop
from kosumi_support.tf import tf, tf1


class AwaitChief(tf.estimator.SessionRunHook):  # type: ignore[misc]
    """Holds a worker until the weights are there. The Estimator looks only twice a minute."""

    def __init__(self, config: Any, interrupted: Callable[[], bool]) -> None:
        self._config, self._interrupted = config, interrupted

    def begin(self) -> None:
        missing = tf1.report_uninitialized_variables(tf1.global_variables())
        with tf1.Session(self._config.master, config=self._config.session_config) as session:
            while session.run(missing).size:
                if self._interrupted():
                    raise Stop
                time.sleep(POLL_SECONDS)
