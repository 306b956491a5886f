"""A working directory's checkpoints: writing them safely, and reading the newest that is whole."""

import functools
import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dual_net import growth, variable_names
from dual_net.directories import path_kinds
from dual_net.directories.path_kinds import checkpoints_in, file_of, step_of
from dual_net.settings import NetworkSettings
from kosumi_support import file_system, files
from kosumi_support.errors import DISK_ADVICE, RunError, UserError
from kosumi_support.file_system import AnyPath
from kosumi_support.tf import new_session, plain_errors, tf, tf1
from kosumi_support.types import Array

log = logging.getLogger("kosumi")

PREFIX = path_kinds.CHECKPOINT_PREFIX
STATE = "checkpoint"  # The file that tells the Estimator which to restore.
DATA = ".data-00000-of-00001"
MAX_STATE_BYTES = 1 << 20


@dataclass(frozen=True)
class Snapshot:
    """What export and validation need of a checkpoint or a model."""

    network: NetworkSettings  # At the size that it has grown to.
    weights: dict[str, Array]  # The averages, by their names within the network.
    step: int
    samples: int
    recent_planes: Array | None
    optimizer: str  # Whose state a checkpoint holds beside the weights.

    @classmethod
    def of(cls, values: Mapping[str, Any], network: NetworkSettings) -> "Snapshot":
        scope = f"{variable_names.AVERAGE}/"
        weights = {n.removeprefix(scope): v for n, v in values.items() if n.startswith(scope)}
        step = int(values.get(variable_names.GLOBAL_STEP, 0))
        samples = int(values.get(variable_names.SAMPLES, 0))
        grown = growth.size_of({name: weight.shape for name, weight in weights.items()}, network)
        recent_planes = values.get(variable_names.RECENT_PLANES)
        return cls(
            grown, weights, step, samples, recent_planes, variable_names.optimizer_in(values)
        )


def plain(prefix: AnyPath) -> str:
    """A name for `prefix` that TensorFlow will not take for a glob."""
    return str(files.plain_name(prefix.parent) / prefix.name)


def read(prefix: AnyPath, way_out: str = "") -> dict[str, Any]:
    """Every variable by name. Reading them all has TensorFlow verify their checksums."""
    try:
        reader = tf1.train.NewCheckpointReader(plain(prefix))
        return {name: reader.get_tensor(name) for name in reader.get_variable_to_shape_map()}
    except (tf.errors.OpError, RuntimeError, ValueError, IndexError):
        raise UserError(f"The weights in {prefix} are damaged or missing. {way_out}") from None


def newest(directory: AnyPath) -> tuple[AnyPath, dict[str, Any]]:
    """The newest checkpoint that can be read, with its variables."""
    current = _current_name(directory)
    if current and not file_system.exists(file_of(directory / current, ".index")):
        log.warning("%s is missing. Trying the checkpoint before.", directory / current)
    for prefix in reversed(checkpoints_in(directory)):
        try:
            values = read(prefix, "Trying the checkpoint before.")
        except UserError as damage:
            log.warning("%s", damage)
            continue
        if not non_finite(values):
            return prefix, values
        log.warning("%s holds NaN or infinity. Trying the checkpoint before.", prefix)
    raise UserError(
        f"{directory} has no checkpoint that can be read. Start a new directory with bootstrap "
        "or loop; --warm_start_from MODEL carries an exported model over."
    )


def non_finite(values: Mapping[str, Any]) -> list[str]:
    return [name for name, value in values.items() if not np.isfinite(value).all()]


def diverged(step: int, what: str) -> RunError:
    return RunError(
        f"Training diverged at step {step}: {what} became NaN or infinite. Nothing of it was "
        "saved. Run the same command with a lower --learning_rate to go on from the last good "
        "checkpoint."
    )


@plain_errors(DISK_ADVICE)
def write(values: Mapping[str, Any], prefix: AnyPath, *beside: tuple[str, bytes]) -> None:
    """Writes variables by name, and then any further files, each as its ending and its contents.

    The last file, which is otherwise the index, makes the set exist.
    """
    save = _saver_of(*((name, np.asarray(value).dtype) for name, value in values.items()))
    with files.scratch_dir(prefix.parent) as scratch:
        draft = scratch / "draft"
        save(str(draft), *values.values())
        for ending, contents in beside:
            file_system.write_bytes(file_of(draft, ending), contents)
        endings = DATA, ".index", *dict(beside)
        files.publish({file_of(draft, ending): file_of(prefix, ending) for ending in endings})


@functools.lru_cache(maxsize=2)  # The loop writes checkpoints and models in turn.
def _saver_of(*variables: tuple[str, np.dtype[Any]]) -> Callable[..., Any]:
    """A function of a prefix and the variables' values. Unlike a Saver, it needs no network."""
    with tf.Graph().as_default() as graph:
        names, prefix = [name for name, _ in variables], tf1.placeholder(tf.string)
        values = [tf1.placeholder(dtype) for _, dtype in variables]
        saving = tf.raw_ops.SaveV2(
            prefix=prefix, tensor_names=names, shape_and_slices=[""] * len(names), tensors=values
        )
    save: Callable[..., Any] = new_session(graph).make_callable(saving, [prefix, *values])
    return save


def _current_name(directory: AnyPath) -> str | None:
    """The checkpoint that was saved last. TensorFlow would not name one that is missing."""
    state = directory / STATE
    text = files.read_bytes(state, MAX_STATE_BYTES) if file_system.exists(state) else b""
    match = re.match(rb'model_checkpoint_path: "(?:.*/)?(model\.ckpt-\d+)"\n', text)
    return match[1].decode() if match else None


def is_current(prefix: AnyPath) -> bool:
    """Whether it is the one that the Estimator would restore."""
    if _current_name(prefix.parent) is None:  # TensorFlow fails on an emptied file.
        return False
    latest = tf.train.latest_checkpoint(str(files.plain_name(prefix.parent)))
    return latest is not None and Path(latest).name == prefix.name


def make_current(current: AnyPath, keep: int) -> None:
    """Points the Estimator at `current`, and keeps so many checkpoints up to it."""
    directory = current.parent
    kept = [prefix for prefix in checkpoints_in(directory) if step_of(prefix) <= step_of(current)][
        -keep:
    ]
    lines = [f'model_checkpoint_path: "{current.name}"']
    lines += [f'all_model_checkpoint_paths: "{prefix.name}"' for prefix in kept]
    files.write(directory / STATE, "\n".join([*lines, ""]).encode())
    # In reverse, an index goes before its data, so that no reader finds half a checkpoint.
    for path in reversed(file_system.children(directory, f"{PREFIX}*")):
        step = re.fullmatch(rf"{PREFIX}(\d+)\..*", path.name)
        if step and int(step[1]) < step_of(kept[0]):
            file_system.remove(path)
