"""Reads weights from whatever a user names: a working directory, a checkpoint or a model."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from dual_net.directories import path_kinds
from dual_net.directories.working_dir import WorkingDir
from dual_net.inference import model
from dual_net.settings import EstimatorSettings
from dual_net.training import checkpoints
from dual_net.training.checkpoints import Snapshot
from kosumi_support import files
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath


@dataclasses.dataclass(frozen=True)
class StoredWeights:
    prefix: AnyPath  # Of the TensorFlow checkpoint.
    label: str  # What messages call it.
    snapshot: Snapshot
    work: WorkingDir | None  # None for an exported model.
    settings: Mapping[str, Any]  # The network's, and at least those of the loss that it learned by.
    inherited_samples: int


def read(
    name: files.PathLike, checkpoint_name: files.PathLike | int | None = None
) -> StoredWeights:
    path = path_kinds.path_named(name)
    kind = path_kinds.kind_of(path)
    if kind is path_kinds.Kind.MINIGO_MODEL:
        raise UserError(
            f"{name} is a Minigo model, which can play but has no weights of ours. "
            "Give a model that Kosumi has exported."
        )
    if kind is path_kinds.Kind.CHECKPOINT:
        path, checkpoint_name = path.parent, path.name
    if kind is path_kinds.Kind.WORKING_DIR or checkpoint_name is not None:
        return from_working_dir(WorkingDir.open(path), checkpoint_name)
    exported = model.load_exported(name)
    values = checkpoints.read(exported.path, model.EXPORT_AGAIN)
    snapshot = dataclasses.replace(Snapshot.of(values, exported.network), samples=exported.samples)
    settings = {**exported.network.as_dict(), **exported.loss}
    inherited = exported.inherited_samples
    return StoredWeights(exported.path, exported.label, snapshot, None, settings, inherited)


def for_warm_start(name: files.PathLike | None, asked: EstimatorSettings) -> StoredWeights | None:
    if name is None:
        return None
    return read(path_kinds.name_on_board(name, asked.given.get("board_size")))


def from_working_dir(
    work: WorkingDir, checkpoint_name: files.PathLike | int | None
) -> StoredWeights:
    if checkpoint_name is None:
        prefix, values = checkpoints.newest(work.path)
    else:
        prefix = path_kinds.checkpoint_named(work.path, checkpoint_name)
        values = checkpoints.read(prefix, "Choose another checkpoint.")
        if checkpoints.non_finite(values):
            raise UserError(f"{prefix} holds NaN or infinity. Choose an earlier checkpoint.")
    snapshot = Snapshot.of(values, work.network)
    inherited = work.training.inherited_samples
    return StoredWeights(prefix, str(prefix), snapshot, work, work.params, inherited)
