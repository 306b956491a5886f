"""A user's Dataset or generator of examples, as batches for the Estimator's graph."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from dual_net.data import input_fn, records, schema
from dual_net.data.schema import Rows
from dual_net.spec import GameSpec
from kosumi_support.errors import UserError
from kosumi_support.tf import tf


class ExampleStream:
    """An example is a dict of arrays named as in the records, or a serialized `tf.train.Example`.

    It may also be a pair of such dicts (features and labels), and may hold a batch.
    """

    def __init__(self, examples: Any, spec: GameSpec, batch_size: int) -> None:
        self._spec, self._batch_size = spec, batch_size
        if isinstance(examples, tf.data.Dataset):
            examples = examples.as_numpy_iterator()
        elif isinstance(examples, Mapping):
            examples = [examples]
        self._examples: Iterable[Any] = examples() if callable(examples) else examples
        self._failure: Exception | None = None
        batches = self._batches()
        first = next(batches, None)  # A stream that does not fit is refused before any work.
        if first is None:
            raise UserError("There is nothing to train on: the examples are empty.")
        self._remaining = itertools.chain([first], batches)

    def dataset(self, batch_size: int) -> input_fn.Dataset:
        assert batch_size == self._batch_size  # The first batch has been drawn already.
        return input_fn.dataset_of(self._until_failure, self._spec)

    def raise_failure(self) -> None:
        """Raises what ended the stream early, as itself and not as TensorFlow would wrap it."""
        if self._failure:
            raise self._failure

    def _until_failure(self) -> Iterator[Rows]:
        try:
            while True:
                # The user's Dataset is not part of the graph.
                with tf.__internal__.eager_context.eager_mode():
                    batch = next(self._remaining, None)
                if batch is None:
                    return
                yield batch
        except Exception as error:
            self._failure = error

    def _batches(self) -> Iterator[Rows]:
        pending: list[Rows] = []
        count = 0
        for example in self._examples:
            pending.append(self._rows(example))
            count += len(pending[-1])
            while count >= self._batch_size:
                joined = schema.join(pending)
                yield joined[: self._batch_size]
                pending, count = [joined[self._batch_size :]], count - self._batch_size
        if count:
            yield schema.join(pending)

    def _rows(self, example: Any) -> Rows:
        if isinstance(example, tuple):
            if not all(isinstance(part, Mapping) for part in example):
                raise UserError('Name the parts of an example, as in {"x": planes, "pi": policy}.')
            example = {name: value for part in example for name, value in part.items()}
        elif isinstance(example, os.PathLike | str):
            raise UserError("Give the paths of record files as a list, not as a generator.")
        elif not isinstance(example, Mapping):
            example = records.parse(np.array(example, object).ravel(), self._spec)
        if np.ndim(example.get("x")) == len(self._spec.input_shape):
            example = {name: np.asarray(value)[None] for name, value in example.items()}
        held_out = np.asarray(example.get("holdout", 0)) != 0
        batch = schema.from_columns(example, self._spec)
        return batch.compress(~np.broadcast_to(held_out, len(batch)))
