"""Trains on several cores by giving each a part of the batch, in a tower of its own.

A small network's operations are too short to be split over threads, which then slow it down.
Towers share their weights and nothing else, so TensorFlow runs them side by side.
"""

from collections.abc import Callable
from typing import Any

from kosumi_support.tf import Tensor, tf

LEAST_BATCH = 64  # For one tower. It has its own statistics for batch norm.
FURTHER_TOWER = "further_tower"  # The name scope of each tower but the first.


def count_for(cores: int, batch_size: int) -> int:
    return max(1, min(cores, batch_size // LEAST_BATCH))


def apply(
    network: Callable[[Tensor], dict[str, Tensor]], planes: Tensor, towers: int
) -> dict[str, Tensor]:
    """What `network` gives for the whole batch."""
    if towers == 1:
        return network(planes)
    size = tf.shape(planes)[0]
    share = (size + towers - 1) // towers
    # No part may be empty, so a very small batch gives its last position to several towers.
    starts = (tf.minimum(tower * share, size - 1) for tower in range(towers))
    first, *others = (planes[start : start + share] for start in starts)
    variables: list[Tensor] = []
    with _noting_variables(variables):
        outputs = [network(first)]
    for part in others:
        with tf.name_scope(FURTHER_TOWER), _reusing_variables(variables):
            outputs.append(network(part))
    return {name: tf.concat([output[name] for output in outputs], 0)[:size] for name in outputs[0]}


def is_in_further_tower(operation: Any) -> bool:
    return FURTHER_TOWER in operation.name


def _noting_variables(variables: list[Tensor]) -> Any:
    def create(create_variable: Callable[..., Tensor], **how: Any) -> Tensor:
        variables.append(create_variable(**how))
        return variables[-1]

    return tf.variable_creator_scope(create)


def _reusing_variables(variables: list[Tensor]) -> Any:
    """A network asks for its variables in the same order each time."""
    remaining = iter(variables)
    return tf.variable_creator_scope(lambda *_, **__: next(remaining))
