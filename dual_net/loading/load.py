"""Loads whatever a user gives as a MODEL, for playing."""

from dual_net.directories import path_kinds
from dual_net.directories.path_kinds import Kind
from dual_net.inference import model
from dual_net.loading import checkpoint_models
from kosumi_support import files


def load_model(name: files.PathLike) -> model.Model:
    """An exported model by any of its names, a checkpoint, or a Minigo model."""
    path = path_kinds.path_named(name)
    kind = path_kinds.kind_of(path)
    if kind is Kind.MINIGO_MODEL:
        from dual_net.loading import minigo  # It needs TensorFlow.

        return minigo.load(path)
    if kind is Kind.CHECKPOINT:
        return checkpoint_models.load(path.parent, path.name)
    # A working directory that also holds exported models is a folder of models.
    if kind is Kind.WORKING_DIR and not path_kinds.prefixes_in(path_kinds.models_folder(path)):
        return checkpoint_models.load(path, None)
    return model.load_exported(name)
