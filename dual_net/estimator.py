"""The `model_fn`: the network, its losses and its optimiser in one graph for each mode.

Variables under `trained/` follow the gradient. Those under `average/` follow them, batch-norm
statistics included, and are the only ones that EVAL, PREDICT and export know.
"""

from collections.abc import Callable, Mapping
from typing import Any

from dual_net import growth, losses, optimizer, replicas
from dual_net.dense_network import dense_network
from dual_net.losses import Weighted
from dual_net.network import residual_network
from dual_net.settings import NetworkSettings, TrainSettings
from dual_net.spec import GameSpec, side_to_move
from dual_net.variable_names import AVERAGE, RECENT_PLANES, SAMPLES, TRAINED
from kosumi_support import plugins
from kosumi_support.errors import UserError
from kosumi_support.tf import Tensor, tf, tf1

RECENT_COUNT = 128
REPORTED = "reported"  # The collection of what a training step reports.
COUNTS = "counts"  # The collection of the steps and the samples, as a training step leaves them.
METRIC_SUMS = "metric_sums"  # For each metric in turn: the sum of its values, and of their weights.
TOTAL_LOSS = "total_loss"  # The Estimator keeps the name `loss` for its mean of batch means.


def model_fn(
    features: Mapping[str, Tensor],
    labels: Mapping[str, Tensor] | None,
    mode: str,
    params: Mapping[str, Any] | None = None,
    config: Any = None,
) -> Any:
    """The EstimatorSpec for `features["x"]`, with labels named as in the records.

    `params` holds settings by name, as `make_estimator` takes them from a working directory.
    Where they give no size, the network has that of the checkpoint in `config.model_dir`.
    `params["cores"]` is a function that says before each step how many the fast trunk may use.
    `params["on_gpu"]` says where it trains. By default, that is any GPU that TensorFlow sees.
    """
    params = params or {}
    network, settings = NetworkSettings.pick(params), TrainSettings.pick(params)
    if config is not None and not params.keys() & {"blocks", "channels"}:
        network = growth.size_of(_stored_shapes(config.model_dir), network)
    x = tf.ensure_shape(features["x"], [None, *network.spec.input_shape])
    planes = tf.cast(x, tf.float32)
    training = mode == tf.estimator.ModeKeys.TRAIN
    scope = TRAINED if training else AVERAGE
    on_gpu = params["on_gpu"] if "on_gpu" in params else bool(tf.config.get_visible_devices("GPU"))
    inputs, fast_trunk_cores = planes, None
    if training and network.suits_fast_trunk(settings, on_gpu):
        inputs, fast_trunk_cores = x, params.get("cores", lambda: 1)  # It reads bytes too.
    elif training and settings.precision == "bfloat16" and network.spec.has_grid:
        inputs = tf.cast(planes, tf.bfloat16)
    with tf1.variable_scope(scope):
        outputs = _apply(network, inputs, training, fast_trunk_cores)
    weights = {name: replicas.own_copy(v) for name, v in variables_in(scope).items()}
    state_updates = _state_updates(weights) if training else []
    # Only a corner is read, so a network that takes the planes as bytes needs no cast of them all.
    side = side_to_move(tf.cast(x[:, :1, :1], tf.float32))
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(
            mode, predictions=_predictions(outputs, side, network.spec)
        )

    assert labels is not None
    measures = losses.measure(outputs, labels, side, settings.outcome_share, network.spec)
    kernels = [weight for weight in weights.values() if weight.shape.rank > 1]
    l2_cost = settings.l2_strength * tf.add_n([tf.nn.l2_loss(kernel) for kernel in kernels])
    measures["l2_cost"] = Weighted(l2_cost, 1.0)
    if settings.extra_loss:
        extra = plugins.call(settings.extra_loss, outputs, labels, planes)
        measures["extra_cost"] = losses.extra_cost(extra, labels, side, settings.extra_loss)
    means = {name: measure.mean() for name, measure in measures.items()}
    loss = losses.total(means, settings)
    if not training:
        metrics = _metrics(measures, settings)
        return tf.estimator.EstimatorSpec(mode, loss=loss, eval_metric_ops=metrics)

    reported = replicas.total(means | {"loss": loss})
    _report(reported)
    as_stored = tf.cast(x, network.spec.plane_type)
    train_op = _train_op(loss, weights, state_updates, as_stored, settings, on_gpu)
    return tf.estimator.EstimatorSpec(mode, loss=reported["loss"], train_op=train_op)


def variables_in(scope: str) -> dict[str, Tensor]:
    """The current graph's variables under `scope`, by the rest of their names."""
    variables = tf1.global_variables(f"{scope}/")
    return {replicas.name_of(v).removeprefix(f"{scope}/"): v for v in variables}


def _stored_shapes(directory: str) -> dict[str, list[int]]:
    latest = tf.train.latest_checkpoint(directory)
    stored = tf.train.list_variables(latest) if latest else []
    return {n.removeprefix(f"{AVERAGE}/"): s for n, s in stored if n.startswith(f"{AVERAGE}/")}


def _apply(
    network: NetworkSettings,
    planes: Tensor,
    training: bool,
    fast_trunk_cores: Callable[[], int] | None,
) -> dict[str, Tensor]:
    if network.has_convolutions:
        return residual_network(planes, training, network, fast_trunk_cores)
    if not network.network:
        return dense_network(planes, training, network)
    outputs = plugins.call(network.network, planes, training, network)
    if not isinstance(outputs, dict):
        raise UserError(f"{network.network} must return a dict of outputs by name.")
    spec = network.spec
    required = {"policy_logits": [None, spec.moves], "value_logit": [None]}
    optional = {"score": [None], "ownership_logits": [None, spec.points]}
    for name, shape in (required | optional).items():
        found = outputs.get(name)
        if found is None and name in required:
            raise UserError(f"{network.network} must return a dict with {name} of shape {shape}.")
        if found is not None and not found.shape.is_compatible_with(shape):
            raise UserError(
                f"{network.network} returns {name} of shape {found.shape}, which must be {shape}."
            )
    return {name: tf.cast(output, tf.float32) for name, output in outputs.items()}


def _state_updates(weights: Mapping[str, Tensor]) -> list[Any]:
    """The assignments that the network made, such as those of batch-norm statistics.

    Keras layers do not list theirs in UPDATE_OPS, so they are found in the graph.
    """
    return [
        operation
        for weight in weights.values()
        for operation in weight.handle.consumers()
        if operation.type.startswith("Assign") and operation is not weight.initializer
    ]


def _predictions(outputs: Mapping[str, Tensor], side: Tensor, spec: GameSpec) -> dict[str, Tensor]:
    """The public outputs, which are from the first player's side."""
    predictions = {
        "policy_output": tf.nn.softmax(outputs["policy_logits"]),
        "value_output": side * spec.value_of(outputs["value_logit"], tf.math),
    }
    if "score" in outputs:
        predictions["score_output"] = side * outputs["score"]
    if "ownership_logits" in outputs:
        predictions["ownership_output"] = side[:, None] * tf.tanh(outputs["ownership_logits"] / 2)
    return {name: tf.identity(value, name) for name, value in predictions.items()}


def _metrics(measures: Mapping[str, Weighted], settings: TrainSettings) -> dict[str, Any]:
    """Means over all the examples, which do not depend on how those fall into batches.

    `tf1.metrics.mean` checks its weights' shape in the graph, which is slow to build.
    """
    of_batch = [
        [tf.reduce_sum(m.values * m.weights), tf.reduce_sum(m.weights)] for m in measures.values()
    ]
    sums = tf1.get_local_variable(METRIC_SUMS, initializer=tf.zeros([len(measures), 2], tf.float64))
    update = sums.assign_add(tf.cast(of_batch, tf.float64), read_value=False)
    weighted_means = tf.cast(tf.math.divide_no_nan(sums[:, 0], sums[:, 1]), tf.float32)
    means = dict(zip(measures, tf.unstack(weighted_means), strict=True))
    means[TOTAL_LOSS] = losses.total(means, settings)
    return {name: (mean, update) for name, mean in means.items()}


def _report(values: Mapping[str, Tensor]) -> None:
    for name, value in values.items():
        tf1.add_to_collection(REPORTED, tf.identity(value, f"{REPORTED}/{name}"))
        tf1.summary.scalar(name, value)


def _train_op(
    loss: Tensor,
    weights: Mapping[str, Tensor],
    state_updates: list[Any],
    planes: Tensor,
    settings: TrainSettings,
    on_gpu: bool,
) -> Tensor:
    def untrained(name: str, initializer: Tensor) -> Tensor:
        return replicas.own_copy(
            tf1.get_variable(name, None, initializer.dtype, initializer, trainable=False)
        )

    averages = {
        name: untrained(f"{AVERAGE}/{name}", initializer=weight.initializer.inputs[1])
        for name, weight in weights.items()
    }
    step = replicas.own_copy(tf1.train.get_or_create_global_step())
    samples = untrained(SAMPLES, initializer=tf.zeros([], tf.int64))

    batch_size = replicas.total(tf.shape(planes, tf.int64)[0])
    rate = optimizer.learning_rate(step, samples, settings)
    _report({"learning_rate": rate})
    descent = optimizer.descend(loss, tf1.trainable_variables(), rate, settings, on_gpu)
    with tf.control_dependencies([tf.group(descent, *state_updates)]):
        following = optimizer.follow(averages, weights, step, samples, batch_size, settings)
    with tf.control_dependencies([following]):
        newest = _keep_newest(planes)
        counts = tf.stack([step.assign_add(1), samples.assign_add(batch_size)])
    tf1.add_to_collection(COUNTS, counts)
    return tf.group(newest, counts)


def _keep_newest(planes: Tensor) -> Tensor:
    """Stores the batch's planes for calibrating int8, with earlier ones if it may be too small."""
    if tf1.global_variables(RECENT_PLANES):  # The first replica's will do.
        return tf.no_op()
    with tf.control_dependencies(None):
        blank = tf.zeros([RECENT_COUNT, *planes.shape[1:]], planes.dtype)
        recent = replicas.unmirrored_variable(RECENT_PLANES, blank)
    is_enough = (planes.shape[0] or 0) >= RECENT_COUNT
    newest = (planes if is_enough else tf.concat([planes, recent], 0))[:RECENT_COUNT]
    return recent.assign(newest, read_value=False)
