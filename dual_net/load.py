"""Loads whatever a user gives as a MODEL, for playing."""

from dual_net.inference import model
from dual_net.support import files, paths


def load_model(name: files.PathLike) -> model.Model:
    """A prefix or any file of a model, `pretrained`, a run's playing model or a Minigo model."""
    path = files.path_of(name)
    if paths.kind_of(path) is paths.Kind.MINIGO_MODEL:
        from dual_net import minigo  # Only this kind needs TensorFlow.

        return minigo.load(path)
    return model.load_exported(name)
