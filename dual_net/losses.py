"""Costs and metrics. Each has a value and a weight for every example; an absent target weighs 0."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from dual_net import replicas
from dual_net.data.schema import NO_MOVE
from dual_net.settings import TrainSettings
from dual_net.spec import SCORE_SCALE, GameSpec
from kosumi_support.errors import UserError
from kosumi_support.tf import Tensor, tf

IMPOSSIBLE_LOGIT = -1e4  # Its exponential is 0. With an infinity, a product would be NaN.


class Weighted(NamedTuple):
    values: Tensor  # [B]
    weights: Tensor  # [B]

    def mean(self) -> Tensor:
        """With several replicas, this one's part of the mean over the whole batch."""
        # Measures with the same weights share this division, and it stays out of the gradient.
        shares = tf.math.divide_no_nan(self.weights, replicas.total(tf.reduce_sum(self.weights)))
        return tf.reduce_sum(self.values * shares)


def measure(
    outputs: Mapping[str, Tensor],
    labels: Mapping[str, Tensor],
    side: Tensor,
    outcome_share: float,
    spec: GameSpec,
) -> dict[str, Weighted]:
    """Compares `outputs`, which are the mover's, with `labels`, which are the first player's."""

    def movers(name: str, like: Tensor) -> Tensor:
        label = labels[name] if name in labels else tf.fill(tf.shape(like), math.nan)
        sign = side if like.shape.rank == 1 else side[:, None]
        return sign * tf.cast(label, tf.float32)

    weight = _example_weights(labels, side)
    value_logit = outputs["value_logit"]
    outcome, search_value = movers("outcome", value_logit), movers("search_value", value_logit)
    # In Kosumi's own records, the search's value is the λ-return of `training_targets`.
    blend = outcome_share * outcome + (1 - outcome_share) * search_value
    usual = _or_else(blend, _or_else(outcome, search_value))
    value, has_value = _known(_or_else(movers("custom_value", value_logit), usual))

    policy_logits = outputs["policy_logits"]
    if spec.most_legal_moves:
        policy_logits = _logits_of(labels["pi_moves"], policy_logits)
    measures = _policy_measures(policy_logits, labels["pi"], weight)
    if spec.has_chance:  # Where chance moves, the policy means nothing.
        weights = measures["policy_cost"].weights
        measures["policy_entropy"] = measures["policy_entropy"]._replace(weights=weights)
    if spec.has_one_player:
        cost = _relative_square(value / spec.return_scale, value_logit)
    else:
        cost = _cross_entropy(value, value_logit)
    measures["value_cost"] = Weighted(cost, weight * has_value)
    if (logits := outputs.get("ownership_logits")) is not None:
        ownership, has_ownership = _known(movers("ownership", logits))
        cost = tf.reduce_mean(_cross_entropy(ownership, logits), axis=1)
        measures["ownership_cost"] = Weighted(cost, weight * has_ownership[:, 0])
    if (predicted := outputs.get("score")) is not None:
        score, has_score = _known(movers("score", predicted))
        cost = _huber((predicted - score) / SCORE_SCALE)
        measures["score_cost"] = Weighted(cost, weight * has_score)
    return measures


def extra_cost(cost: Tensor, labels: Mapping[str, Tensor], side: Tensor, name: str) -> Weighted:
    """What a user's loss returned, as one weighted cost for each example."""
    cost = tf.cast(cost, tf.float32)
    if not any(cost.shape.is_compatible_with(shape) for shape in ([], [None], [None, 1])):
        raise UserError(
            f"{name} must return a scalar or one cost for each example, not the shape "
            f"{cost.shape}. Reduce it over all axes but the first."
        )
    for_each_example = tf.broadcast_to(tf.reshape(cost, [-1]), tf.shape(side))
    return Weighted(for_each_example, _example_weights(labels, side))


def _example_weights(labels: Mapping[str, Tensor], side: Tensor) -> Tensor:
    return tf.cast(labels.get("weight", tf.ones_like(side)), tf.float32)


def _logits_of(moves: Tensor, logits: Tensor) -> Tensor:
    """The other moves stay out of the softmax, so the network spends nothing on what is legal."""
    listed = tf.gather(logits, tf.maximum(moves, 0), batch_dims=1)
    return tf.where(tf.equal(moves, NO_MOVE), IMPOSSIBLE_LOGIT, listed)


def _policy_measures(logits: Tensor, pi: Tensor, weight: Tensor) -> dict[str, Weighted]:
    log_policy = tf.nn.log_softmax(logits)
    policy_weight = weight * tf.cast(tf.reduce_sum(pi, axis=1) > 0, tf.float32)
    # Unlike in_top_k, this gives no credit for ties, which a flat policy would always win.
    of_best_move = tf.gather(logits, tf.argmax(pi, 1, tf.int32)[:, None], batch_dims=1)
    rank = tf.reduce_sum(tf.cast(logits >= of_best_move, tf.float32), axis=1)
    return {
        "policy_cost": Weighted(-tf.reduce_sum(pi * log_policy, axis=1), policy_weight),
        "policy_entropy": Weighted(-tf.reduce_sum(tf.exp(log_policy) * log_policy, axis=1), weight),
        "policy_accuracy_top_1": Weighted(tf.cast(rank <= 1, tf.float32), policy_weight),
        "policy_accuracy_top_3": Weighted(tf.cast(rank <= 3, tf.float32), policy_weight),
    }


def _or_else(target: Tensor, fallback: Tensor) -> Tensor:
    return tf.where(tf.math.is_nan(target), fallback, target)


def _known(target: Tensor) -> tuple[Tensor, Tensor]:
    """The target with zeros where it is absent, and ones where it is not."""
    return _or_else(target, 0.0), tf.cast(~tf.math.is_nan(target), tf.float32)


def _huber(error: Tensor) -> Tensor:
    """Half the square of a small error, and linear beyond one."""
    slope = tf.stop_gradient(tf.clip_by_value(error, -1.0, 1.0))
    return slope * (error - slope / 2)


def _cross_entropy(target: Tensor, logit: Tensor) -> Tensor:
    """For a target in [-1, 1] and the prediction tanh(logit / 2)."""
    return tf.nn.softplus(logit) - (1 + target) / 2 * logit


def _relative_square(target: Tensor, logit: Tensor) -> Tensor:
    """For a target of any size and the prediction sinh(logit).

    The error counts as a share of the prediction. That divisor does not depend on the target, so
    the best prediction is still the mean.
    """
    return tf.square((tf.math.sinh(logit) - target) / tf.stop_gradient(tf.math.cosh(logit))) / 2


def total(means: Mapping[str, Tensor], settings: TrainSettings) -> Tensor:
    """The loss, from the mean of each cost."""
    weights = {
        "policy_cost": settings.policy_weight,
        "value_cost": settings.value_weight,
        "ownership_cost": settings.ownership_weight,
        "score_cost": settings.score_weight,
        "l2_cost": 1.0,
        "extra_cost": 1.0,
    }
    return sum(weight * means[name] for name, weight in weights.items() if name in means)
