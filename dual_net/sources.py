"""Reads weights from whatever a user names: a working directory, a checkpoint or a model."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dual_net import checkpoints, files, model
from dual_net.checkpoints import Snapshot
from dual_net.errors import UserError
from dual_net.layout import is_working_dir
from dual_net.working_dir import WorkingDir


@dataclasses.dataclass(frozen=True)
class Source:
    prefix: Path  # Of the TensorFlow checkpoint.
    snapshot: Snapshot
    work: WorkingDir | None  # None for an exported model.
    settings: Mapping[str, Any]  # The network's, and at least those of the loss that it learned by.


def read(name: files.PathLike, checkpoint_name: files.PathLike | int | None = None) -> Source:
    path = files.path_of(name)
    if path.name.startswith(checkpoints.PREFIX) and is_working_dir(path.parent):
        path, checkpoint_name = path.parent, path.name
    if checkpoint_name is not None or (name != model.PRETRAINED and is_working_dir(path)):
        return from_working_dir(WorkingDir.open(path), checkpoint_name)
    exported = model.load_model(name)
    if exported.is_minigo:
        raise UserError(f"{name} is a Minigo model, which can play but has no weights of ours.")
    values = checkpoints.read(exported.path, model.EXPORT_AGAIN)
    snapshot = dataclasses.replace(Snapshot.of(values, exported.network), samples=exported.samples)
    return Source(exported.path, snapshot, None, {**exported.network.as_dict(), **exported.loss})


def from_working_dir(work: WorkingDir, checkpoint_name: files.PathLike | int | None) -> Source:
    if checkpoint_name is None:
        prefix, values = checkpoints.newest(work.path)
    else:
        prefix = checkpoints.named(work.path, checkpoint_name)
        values = checkpoints.read(prefix, "Choose another checkpoint.")
        if checkpoints.non_finite(values):
            raise UserError(f"{prefix} holds NaN or infinity. Choose an earlier checkpoint.")
    return Source(prefix, Snapshot.of(values, work.network), work, work.params)
