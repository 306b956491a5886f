"""What the replicas of a `tf.distribute` strategy share. Without one, nothing here adds an op.

Each replica runs the whole training step on its own copy of the variables. They stay equal because
all that a step takes from the batch is first added up over the replicas.
"""

from typing import Any

from kosumi_support.tf import ResourceVariable, Tensor, tf


def count() -> int:
    return int(tf.distribute.get_strategy().num_replicas_in_sync)


def total(tensors: Any) -> Any:
    """The sum over the replicas of each tensor in a nest."""
    if count() == 1 or not tf.nest.flatten(tensors):
        return tensors

    def add_up(strategy: Any, of_replicas: list[Any]) -> Any:
        return strategy.extended.batch_reduce_to("SUM", [(each, each) for each in of_replicas])

    placed = [tf.identity(each) for each in tf.nest.flatten(tensors)]  # A read has no device.
    # `all_reduce` would give the sum a gradient, and fails on a replica's copy of a variable.
    sums = tf.distribute.get_replica_context().merge_call(add_up, (placed,))
    return tf.nest.pack_sequence_as(tensors, sums)


def copies_of(variable: Tensor) -> tuple[Tensor, ...]:
    """The plain variables that this machine's replicas have of a distributed one."""
    return tuple(tf.distribute.get_strategy().experimental_local_results(variable))


def name_of(variable: Tensor) -> str:
    """As checkpoints know it. The copies of further replicas have names of their own."""
    return str(copies_of(variable)[0].op.name)


def own_copy(variable: Tensor) -> Tensor:
    """That of the replica whose graph is being built."""
    return next(copy for copy in copies_of(variable) if copy.handle is variable.handle)


def unmirrored_variable(name: str, first_value: Tensor) -> Tensor:
    """One that no strategy copies or trains. Bytes cannot be mirrored between machines."""
    return ResourceVariable(first_value, trainable=False, name=name)
