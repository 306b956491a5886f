"""Measures the averaged weights on records, through the `model_fn`'s EVAL graph."""

import contextlib
import dataclasses
import logging
import re
from collections.abc import Iterable, Mapping
from typing import Any

from dual_net import estimator, inference_graph
from dual_net.data import input_fn, record_files, schema
from dual_net.settings import GROUPS, NetworkSettings, ProcessSettings, TrainSettings
from dual_net.steps import stored_weights
from dual_net.steps.curves import Curves
from dual_net.support import files, gpus, plugins, setting_groups
from dual_net.support.errors import UserError
from dual_net.support.tf import new_session, tf, tf1
from dual_net.support.types import Array

log = logging.getLogger("kosumi")


@dataclasses.dataclass(frozen=True)
class ValidateResult:
    """Each figure is a weighted mean over the examples with its target; None if there are none."""

    step: int
    examples: int
    skipped_files: list[str]
    loss: float
    l2_cost: float
    policy_entropy: float | None = None
    policy_cost: float | None = None
    policy_accuracy_top_1: float | None = None
    policy_accuracy_top_3: float | None = None
    value_cost: float | None = None
    ownership_cost: float | None = None
    score_cost: float | None = None
    extra_cost: float | None = None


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
            self._add_batch = [update for _, update in spec.eval_metric_ops.values()]
            counts = {v.op.name: v for v in tf1.local_variables()}
            self._counts = {name: counts[f"metrics/{name}/count"] for name in self._means}
            self._reset = tf1.local_variables_initializer()
            self._weights = estimator.variables_in(estimator.AVERAGE)
        self._session = new_session(graph, threads, on_gpu)

    def measure(
        self, weights: Mapping[str, Array], batches: Iterable[schema.Rows]
    ) -> dict[str, float]:
        inference_graph.assign(self._session, self._weights, weights)
        self._session.run(self._reset)
        for batch in batches:
            self._session.run(self._add_batch, {t: batch[name] for name, t in self._inputs.items()})
        loss, means, counts = self._session.run([self._loss, self._means, self._counts])
        figures = {name: float(mean) for name, mean in means.items() if counts[name] > 0}
        return {"loss": float(loss), **figures}


def check_plugins(network: NetworkSettings, settings: TrainSettings) -> None:
    """Has a user's network and loss show their faults before anything is written."""
    if network.network or settings.extra_loss:
        Validator(network, settings, threads=1)


def _if_at_hand(extra_loss: str | None) -> str | None:
    """A model travels without the module of its extra loss, and can be measured without it."""
    try:
        return extra_loss if extra_loss and callable(plugins.load(extra_loss)) else None
    except plugins.MissingPlugin as missing:
        log.warning("The model's extra loss is left out of the figures. %s", missing)
        return None


def validate(
    working_dir: files.PathLike,
    tf_records: files.Paths,
    checkpoint_name: files.PathLike | int | None = None,
    name: str | None = None,
    *,
    settings: files.PathLike | None = None,
    **flags: Any,
) -> ValidateResult:
    """Reads every example once. For a working directory, adds to the curves in `eval_<name>`."""
    values = setting_groups.chosen(GROUPS, settings, flags)
    if name is not None and not re.fullmatch(r"[\w.+ -]{1,100}", name):
        raise UserError(f"validate_name may have letters, digits and . + - _ only, not {name!r}.")
    process = ProcessSettings.pick(values)
    on_gpu = gpus.for_training(process.device)
    paths = record_files.find(tf_records)
    source = stored_weights.read(working_dir, checkpoint_name)
    snapshot, network = source.snapshot, source.snapshot.network
    stored = dict(source.settings)
    if not source.work and "extra_loss" not in values:
        stored["extra_loss"] = _if_at_hand(stored.get("extra_loss"))
    training = TrainSettings.pick(
        setting_groups.layered([NetworkSettings], stored, values, source.prefix)
    )
    usable = {file.path: file.examples for file in record_files.intact(paths, network.spec)}
    if not usable:
        raise UserError(f"No record file in {files.describe(tf_records)} can be read.")

    validator = Validator(network, training, process.core_count(), on_gpu)
    batches = input_fn.read_rows(list(usable), network.spec, training.batch_size)
    figures = validator.measure(snapshot.weights, batches)
    if source.work:
        directory = source.work.path / (f"eval_{name}" if name else "eval")
        with contextlib.closing(Curves(directory)) as curves:
            curves.add(figures, snapshot.step)
    skipped = [str(path) for path in paths if path not in usable]
    return ValidateResult(snapshot.step, sum(usable.values()), skipped, **figures)
