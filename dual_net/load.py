"""Loads whatever a user gives as a MODEL, for playing."""

from dual_net.inference import model
from dual_net.support import files, path_kinds


def load_model(name: files.PathLike) -> model.Model:
    """A prefix or any file of a model, `pretrained`, a run's playing model or a Minigo model."""
    path = files.path_of(name)
    if path_kinds.kind_of(path) is path_kinds.Kind.MINIGO_MODEL:
        from dual_net import minigo  # Only this kind needs TensorFlow.

        return minigo.load(path)
    return model.load_exported(name)
