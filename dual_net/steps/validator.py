"""Measures the averaged weights on rows, through the `model_fn`'s EVAL graph."""

from collections.abc import Iterable, Mapping

from dual_net import estimator, inference_graph
from dual_net.data import input_fn, schema
from dual_net.settings import NetworkSettings, TrainSettings
from dual_net.variable_names import AVERAGE
from kosumi_support.tf import new_session, tf, tf1
from kosumi_support.types import Array

RECENT_ROWS = 2048  # The newest holdout positions, which are like those that training now sees.


class Validator:
    """Measures many sets of weights with one graph. `Estimator.evaluate` would build a new one
    each time, which takes a second and leaks memory.
    """

    def __init__(
        self, network: NetworkSettings, settings: TrainSettings, threads: int, on_gpu: bool = False
    ) -> None:
        with tf.Graph().as_default() as graph:
            self._inputs = {
                name: tf1.placeholder(column.dtype, [None, *column.shape[1:]])
                for name, column in schema.columns(schema.blank_rows(0, network.spec)).items()
            }
            params = network.as_dict() | settings.as_dict()
            features, labels = input_fn.split(self._inputs)
            spec = estimator.model_fn(features, labels, tf.estimator.ModeKeys.EVAL, params)
            self._means = {name: mean for name, (mean, _) in spec.eval_metric_ops.items()}
            self._loss = self._means.pop(estimator.TOTAL_LOSS)
            _, self._add_batch = spec.eval_metric_ops[estimator.TOTAL_LOSS]
            (self._sums,) = tf1.local_variables(estimator.METRIC_SUMS)
            self._reset = tf1.local_variables_initializer()
            self._weights = estimator.variables_in(AVERAGE)
        self._session = new_session(graph, threads, on_gpu)

    def measure(
        self, weights: Mapping[str, Array], batches: Iterable[schema.Rows]
    ) -> dict[str, float]:
        inference_graph.assign(self._session, self._weights, weights)
        self._session.run(self._reset)
        for batch in batches:
            self._session.run(self._add_batch, {t: batch[name] for name, t in self._inputs.items()})
        loss, means, sums = self._session.run([self._loss, self._means, self._sums])
        has_examples = dict(zip(self._means, sums[:, 1] > 0, strict=True))
        figures = {name: float(mean) for name, mean in means.items() if has_examples[name]}
        return {"loss": float(loss), **figures}


def check_plugins(network: NetworkSettings, settings: TrainSettings) -> None:
    """Has a user's network and loss show their faults before anything is written."""
    if network.network or settings.extra_loss:
        Validator(network, settings, threads=1)
