"""Features and labels for the Estimator, from record files or from rows in memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from dual_net.data import record_files, records, schema
from dual_net.data.schema import Rows
from dual_net.settings import EstimatorSettings
from dual_net.spec import GameSpec
from kosumi_support import files
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath
from kosumi_support.public import public
from kosumi_support.tf import Tensor, plain_errors, tf
from kosumi_support.types import Array

Dataset: TypeAlias = Any
Batch: TypeAlias = dict[str, Tensor]  # Columns by name.

SHUFFLE_BYTES = 128 << 20
OPEN_FILES = 16

# No function here branches on a tensor, so AutoGraph would spend a second rewriting them in vain.
as_written = tf.autograph.experimental.do_not_convert


def read_batches(paths: Sequence[AnyPath], spec: GameSpec, batch_size: int) -> Dataset:
    """Every example once, in order, as batches of columns."""
    serialized = tf.data.TFRecordDataset([str(path) for path in paths], "ZLIB")
    return serialized.batch(batch_size).map(as_written(lambda batch: records.parse(batch, spec)))


def read_rows(paths: Sequence[AnyPath], spec: GameSpec, batch_size: int = 1024) -> Iterator[Rows]:
    if not paths:
        return
    with plain_errors():
        for batch in read_batches(paths, spec, batch_size).as_numpy_iterator():
            yield schema.from_columns(batch, spec)


def shuffled_batches(paths: Sequence[AnyPath], spec: GameSpec, batch_size: int) -> Dataset:
    """An endless stream, mixed across files and games in a buffer of bounded size."""
    names = tf.data.Dataset.from_tensor_slices([str(path) for path in paths])
    serialized = names.shuffle(len(paths)).interleave(
        as_written(lambda name: tf.data.TFRecordDataset(name, "ZLIB")), cycle_length=OPEN_FILES
    )
    mixed = serialized.shuffle(SHUFFLE_BYTES // schema.row_type(spec).itemsize).repeat()
    batches = mixed.batch(batch_size).map(as_written(lambda batch: records.parse(batch, spec)))
    has_rows = as_written(lambda batch: tf.size(batch["weight"]) > 0)
    return batches.map(as_written(_without_holdout)).filter(has_rows)


def _without_holdout(batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """A file is left out by its first example; this covers one that mixes both kinds.

    A weight of zero would not do: batch norm and a user's scalar loss would still see the rows.
    """
    trained_on = tf.equal(batch["holdout"], 0)
    return {name: tf.boolean_mask(column, trained_on) for name, column in batch.items()}


def batches_of(
    generate: Callable[[], Iterable[Rows]], spec: GameSpec, batch_size: int | None = None
) -> Batch:
    """Columns that hold, in each step, the next array of rows that `generate` yields.

    On one core, a Dataset would take several times as long, to pass the batch between threads. Give
    `batch_size` if every array has it, so that the step need not work out its shapes each time.
    """
    arrays, blank = iter(generate()), schema.columns(schema.blank_rows(0, spec))

    def next_columns() -> list[Array]:
        # TensorFlow takes StopIteration for the end of the input.
        return [column.copy() for column in schema.columns(next(arrays)).values()]

    columns = tf.numpy_function(next_columns, [], [column.dtype for column in blank.values()])
    for column, example in zip(columns, blank.values(), strict=True):
        column.set_shape([batch_size, *example.shape[1:]])
    return dict(zip(blank, columns, strict=True))


def dataset_of(
    generate: Callable[[], Iterable[Rows]], spec: GameSpec, batch_size: int | None = None
) -> Dataset:
    """What `batches_of` gives, as a Dataset, which can work ahead or feed several replicas."""
    signature = {
        name: tf.TensorSpec([batch_size, *column.shape[1:]], column.dtype)
        for name, column in schema.columns(schema.blank_rows(0, spec)).items()
    }
    return tf.data.Dataset.from_generator(
        lambda: map(schema.columns, generate()), output_signature=signature
    )


def split(batch: Mapping[str, Tensor]) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    return {"x": batch["x"]}, {name: value for name, value in batch.items() if name != "x"}


def transform(batch: Mapping[str, Tensor], symmetry: Tensor, spec: GameSpec) -> dict[str, Tensor]:
    """Turns each position's planes, policy and ownership by its own symmetry, given as [B]."""
    if len(spec.symmetries) == 1:
        return dict(batch)
    points = tf.gather(spec.point_permutations, symmetry)
    x = tf.gather(tf.reshape(batch["x"], [-1, spec.points, spec.planes]), points, batch_dims=1)
    turned = dict(batch) | {"x": tf.reshape(x, [-1, *spec.input_shape])}
    if spec.most_legal_moves:
        moves = batch["pi_moves"]
        in_table = symmetry[:, None] * spec.moves + tf.maximum(moves, 0)
        places = tf.gather(spec.move_places.ravel(), in_table)
        turned["pi_moves"] = tf.where(tf.equal(moves, schema.NO_MOVE), moves, places)
    else:
        moves = tf.gather(spec.move_permutations, symmetry)
        turned["pi"] = tf.gather(batch["pi"], moves, batch_dims=1)
    if spec.has_ownership:
        turned["ownership"] = tf.gather(batch["ownership"], points, batch_dims=1)
    return turned


def for_training(batches: Dataset | Batch, spec: GameSpec) -> Dataset | tuple[Batch, Batch]:
    """What an `input_fn` returns: features and labels, turned by random symmetries."""

    def prepare(batch: Batch) -> tuple[Batch, Batch]:
        # The draws follow the graph's seed too. Without one of their own, tf.data would warn.
        shape, choices = tf.shape(batch["weight"]), len(spec.symmetries)
        symmetry = tf.random.uniform(shape, 0, choices, tf.int32, seed=0)
        return split(transform(batch, symmetry, spec))

    if isinstance(batches, dict):
        return prepare(batches)
    settings = tf.data.Options()
    settings.autotune.enabled = False  # It would add threads beyond the budget of cores.
    settings.threading.private_threadpool_size = 1
    return batches.map(as_written(prepare)).with_options(settings)


@public
def make_input_fn(tf_records: files.Paths) -> Callable[[str, Mapping[str, Any]], Dataset]:
    """An `input_fn` for the Estimator of `make_estimator`.

    In TRAIN it is endless, shuffled and turned by random symmetries, and leaves out holdout
    records. In EVAL and PREDICT it gives every example once, in order.
    """
    paths = record_files.find(tf_records)

    def input_fn(mode: str, params: Mapping[str, Any]) -> Dataset:
        settings = EstimatorSettings.of(params)
        spec, batch_size = settings.network.spec, settings.training.batch_size
        training = mode == tf.estimator.ModeKeys.TRAIN
        usable = [f.path for f in record_files.intact(paths, spec) if not (training and f.holdout)]
        if not usable:
            raise UserError(f"No record in {files.describe(tf_records)} can be used to {mode}.")
        if training:
            return for_training(shuffled_batches(usable, spec, batch_size), spec)
        return read_batches(usable, spec, batch_size).map(as_written(split))

    return input_fn
