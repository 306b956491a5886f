"""The policy/value network: a residual trunk and small heads.

Where the moves belong to points, no weight depends on the board's size.
"""

from collections.abc import Callable
from typing import NamedTuple

from dual_net.layers import Dense, TrunkLayer, output_layer
from dual_net.settings import NetworkSettings
from dual_net.spec import SCORE_SCALE
from dual_net.trunk.plan import plan_of
from kosumi_support.tf import Tensor, tf


class Features(NamedTuple):
    """What the heads get from the trunk's last layer."""

    at_points: list[Tensor]  # [B * H * W, units], from each dense layer that reads every point.
    mean: Tensor  # [B, C], over the board,
    peaks: Tensor  # as is this maximum. A mean would drown out the one point that decides a game.


def residual_network(
    planes: Tensor,
    training: bool,
    settings: NetworkSettings,
    fast_trunk_cores: Callable[[], int] | None = None,
) -> dict[str, Tensor]:
    """Maps planes [B, H, W, P] to outputs for the player to move.

    `policy_logits` is [B, moves] and `value_logit` is [B]. A game that has such targets also gets
    the extra heads: `score`, [B], and `ownership_logits`, [B, H*W]. The trunk computes in the
    type of `planes`, and the heads in float32. To train in float32 on a CPU with the fast trunk,
    give `fast_trunk_cores`, which says before each step how many cores that may use.
    """
    spec, width = settings.spec, settings.channels
    has_score = spec.has_score and settings.extra_heads
    scalars = tf.stack(
        spec.scalars_of(tf.cast(planes[:, :1, :1], tf.float32), tf.math.asinh), axis=1
    )
    trunk = [
        TrunkLayer(layer, width if index else spec.trunk_planes, width, scalars.shape[1])
        for index, layer in enumerate(plan_of(settings.blocks))
    ]
    point_heads = [output_layer("policy", width, spec.policy_units)]
    if spec.has_ownership and settings.extra_heads:
        point_heads.append(output_layer("ownership", width, 1))

    if fast_trunk_cores:
        features = _fast_features(planes, scalars, trunk, point_heads, fast_trunk_cores)
    else:
        features = _features(planes, scalars, trunk, point_heads, training)
    policy, *ownership = (tf.reshape(x, [-1, spec.points * x.shape[1]]) for x in features.at_points)
    outputs = {"ownership_logits": ownership[0]} if ownership else {}

    # The channels come last, where a wider network adds more.
    pooled = tf.concat([scalars, features.mean], axis=1)
    hidden = Dense("summary", pooled.shape[1], 4 * width)(pooled)
    hidden += Dense("peaks", width, 4 * width, has_bias=False)(features.peaks)
    # What belongs to no point: the extra moves, then the value, then any score.
    extra = spec.extra_moves
    summary = output_layer("board", 4 * width, extra + 1 + has_score)(tf.nn.relu(hidden))
    if not spec.moves_per_point:  # The pools forget where things are, which the moves depend on.
        policy = output_layer("moves", policy.shape[1], extra)(policy) + summary[:, :extra]
    elif extra:
        policy = tf.concat([policy, summary[:, :extra]], axis=1)
    outputs["policy_logits"] = policy
    outputs["value_logit"] = summary[:, extra]
    if has_score:
        outputs["score"] = SCORE_SCALE * summary[:, extra + 1]
    return outputs


def _features(
    planes: Tensor,
    scalars: Tensor,
    trunk: list[TrunkLayer],
    point_heads: list[Dense],
    training: bool,
) -> Features:
    def mean_of(x: Tensor) -> Tensor:
        return tf.cast(tf.reduce_mean(x, axis=[1, 2]), tf.float32)

    x, outputs = planes[..., : trunk[0].kernel.shape[2]], list[Tensor]()
    for layer in trunk:
        x = layer.norm(tf.nn.conv2d(x, tf.cast(layer.kernel, x.dtype), 1, "SAME"), training)
        x = tf.nn.relu(x if layer.plan.skip is None else outputs[layer.plan.skip] + x)
        if layer.pool:  # The whole board biases each point, as in KataGo.
            bias = layer.pool(tf.concat([scalars, mean_of(x)], axis=1))
            x += tf.reshape(tf.cast(bias, x.dtype), [-1, 1, 1, x.shape[-1]])
        outputs.append(x)
    points = tf.reshape(tf.cast(x, tf.float32), [-1, x.shape[-1]])
    peaks = tf.cast(tf.reduce_max(x, axis=[1, 2]), tf.float32)
    return Features([head(points) for head in point_heads], mean_of(x), peaks)


def _fast_features(
    planes: Tensor,
    scalars: Tensor,
    trunk: list[TrunkLayer],
    point_heads: list[Dense],
    cores: Callable[[], int],
) -> Features:
    """What `_features` gives in training, from Kosumi's own kernels."""
    # It brings Numba, which nothing else here needs.
    from dual_net.trunk.training import operation

    weights = [weight for layer in trunk for weight in layer.weights]
    top = tf.concat([head.kernel for head in point_heads], axis=1)
    plan = [layer.plan for layer in trunk]
    at_points, mean, peaks, statistics = operation.apply(
        plan, planes, scalars, [*weights, top], cores
    )

    count = tf.cast(tf.shape(at_points)[0], tf.float32)
    means, variances = tf.unstack(statistics, axis=1)
    unbiased = variances * (count / tf.maximum(count - 1, 1))
    for layer, *of_batch in zip(trunk, tf.unstack(means), tf.unstack(unbiased), strict=True):
        layer.norm.follow(*of_batch)
    by_head = tf.split(at_points, [head.kernel.shape[1] for head in point_heads], axis=1)
    biased = [x + head.bias for x, head in zip(by_head, point_heads, strict=True)]
    return Features(biased, mean, peaks)
