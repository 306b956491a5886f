"""The command `export`."""

from typing import TYPE_CHECKING

import dual_net
from kosumi_support import files
from kosumi_support.public import public

if TYPE_CHECKING:
    from dual_net.steps.export import ExportResult


@public
def export(
    working_dir: files.PathLike,
    model_path: files.PathLike,
    *,
    checkpoint_name: files.PathLike | int | None = None,
    format: str = "model",
    overwrite: bool = False,
) -> "ExportResult":
    """Export a checkpoint as a model, or for serving.

    Example:
        kosumi export work models/000001

    Args:
        working_dir: The working directory, checkpoint or run to export. For any format but model,
            an exported model will do too.
        model_path: Where to write the result. This is the prefix of a model's files, the directory
            of a SavedModel, or the one file of the other formats.
        checkpoint_name: The name or step of the checkpoint to export. Default: the newest.
        format: Kosumi itself plays with the format model. The formats saved_model, frozen and onnx
            are for other programs.
        overwrite: Replace the result if it already exists.
    """
    return dual_net.export_model(working_dir, model_path, checkpoint_name, format, overwrite)
