"""The layers of the built-in network.

Their variables have the names and first values that Keras's layers would give them.
"""

from typing import Any

from dual_net.trunk.plan import NORM_EPSILON, Convolution
from kosumi_support.tf import Tensor, tf, tf1

NORM_MOMENTUM = 0.9


class Dense:
    def __init__(
        self, name: str, inputs: int, units: int, has_bias: bool = True, initializer: Any = None
    ) -> None:
        initializer = initializer or tf1.glorot_uniform_initializer()
        self.kernel = _variable(f"{name}/kernel", [inputs, units], initializer)
        self.bias = _variable(f"{name}/bias", [units], tf.zeros) if has_bias else None

    def __call__(self, x: Tensor) -> Tensor:
        y = tf.matmul(x, self.kernel)
        return y if self.bias is None else tf.nn.bias_add(y, self.bias)


def output_layer(name: str, inputs: int, units: int) -> Dense:
    # Small weights make an untrained network play evenly instead of following noise.
    return Dense(name, inputs, units, initializer=tf1.random_normal_initializer(stddev=0.01))


class BatchNorm:
    def __init__(self, name: str, channels: int) -> None:
        self.gamma = _variable(f"{name}/gamma", [channels], tf.ones)
        self.beta = _variable(f"{name}/beta", [channels], tf.zeros)
        self._mean = _statistic(f"{name}/moving_mean", [channels], tf.zeros)
        self._variance = _statistic(f"{name}/moving_variance", [channels], tf.ones)

    def __call__(self, x: Tensor, training: bool) -> Tensor:
        known = (None, None) if training else (self._mean, self._variance)
        y, mean, variance = tf1.nn.fused_batch_norm(
            x, self.gamma, self.beta, *known, NORM_EPSILON, is_training=training
        )
        if training:
            self.follow(mean, variance)
        return y

    def follow(self, mean: Tensor, variance: Tensor) -> None:
        """Moves towards a batch's statistics. The `model_fn` finds the assignments in the graph."""
        for moving, newest in ((self._mean, mean), (self._variance, variance)):
            moving.assign_sub((1 - NORM_MOMENTUM) * (moving - newest), read_value=False)


class TrunkLayer:
    """The variables of one `Convolution`. Its pool reads so many scalars before the channels."""

    def __init__(self, plan: Convolution, inputs: int, channels: int, scalars: int) -> None:
        self.plan, shape = plan, [plan.size, plan.size, inputs, channels]
        self.kernel = _variable(f"{plan.name}/kernel", shape, tf1.glorot_uniform_initializer())
        self.norm = BatchNorm(f"{plan.name}_norm", channels)
        self.pool = Dense(plan.pool, scalars + channels, channels) if plan.pool else None

    @property
    def weights(self) -> list[Tensor]:
        of_pool = [self.pool.kernel, self.pool.bias] if self.pool else []
        return [self.kernel, self.norm.gamma, self.norm.beta, *of_pool]


def _variable(
    name: str, shape: Any, initializer: Any, trainable: bool = True, **how: Any
) -> Tensor:
    # Under a strategy, `tf.Variable` would list each replica's copy as a variable of its own.
    return tf1.Variable(lambda: initializer(shape), trainable, name=name, use_resource=True, **how)


def _statistic(name: str, shape: Any, initializer: Any) -> Tensor:
    """Each replica follows its own part of the batch, and a checkpoint has their mean."""
    on_read, mean = tf.VariableSynchronization.ON_READ, tf1.VariableAggregation.MEAN
    return _variable(
        name, shape, initializer, trainable=False, synchronization=on_read, aggregation=mean
    )
