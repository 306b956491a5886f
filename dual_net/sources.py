"""Reads weights from whatever a user names: a working directory, a checkpoint or a model."""

import dataclasses
from pathlib import Path

from dual_net import checkpoints, files, model
from dual_net.checkpoints import Snapshot
from dual_net.errors import UserError
from dual_net.working_dir import WorkingDir, is_working_dir


@dataclasses.dataclass(frozen=True)
class Source:
    prefix: Path  # Of the TensorFlow checkpoint.
    snapshot: Snapshot
    work: WorkingDir | None  # None for an exported model.


def read(name: files.PathLike, checkpoint_name: files.PathLike | int | None = None) -> Source:
    path = files.path_of(name)
    if path.name.startswith(checkpoints.PREFIX) and is_working_dir(path.parent):
        path, checkpoint_name = path.parent, path.name
    if checkpoint_name is not None or (name != model.PRETRAINED and is_working_dir(path)):
        return from_working_dir(WorkingDir.open(path), checkpoint_name)
    exported = model.load_model(name)
    if exported.is_minigo:
        raise UserError(f"{name} is a Minigo model, which can play but has no weights of ours.")
    snapshot = Snapshot.of(checkpoints.read(exported.path), exported.network)
    return Source(exported.path, dataclasses.replace(snapshot, samples=exported.samples), None)


def from_working_dir(work: WorkingDir, checkpoint_name: files.PathLike | int | None) -> Source:
    if checkpoint_name is None:
        prefix, values = checkpoints.newest(work.path)
    else:
        prefix = checkpoints.named(work.path, checkpoint_name)
        values = checkpoints.read(prefix)
        if checkpoints.non_finite(values):
            raise UserError(f"{prefix} holds NaN or infinity. Choose an earlier checkpoint.")
    return Source(prefix, Snapshot.of(values, work.network), work)
