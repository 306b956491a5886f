"""The network's steps under the names and parameters that they have on the command line."""

import shlex
from typing import TYPE_CHECKING, Any

import dual_net
from dual_net.support import file_system, files
from dual_net.support.errors import UserError

if TYPE_CHECKING:
    from dual_net.steps.export import ExportResult
    from dual_net.steps.train import TrainResult
    from dual_net.steps.validate import ValidateResult


def bootstrap(
    *paths: files.PathLike,
    working_dir: files.PathLike | None = None,
    model_save_path: files.PathLike | None = None,
    **flags: Any,
) -> "ExportResult":
    """`bootstrap([working_dir,] model_save_path)`: a new network, and its model."""
    remaining = list(paths)
    if remaining and model_save_path is None:
        model_save_path = remaining.pop()
    if remaining and working_dir is None:
        working_dir = remaining.pop()
    if remaining:
        raise UserError("bootstrap takes two paths at most: WORKING_DIR and MODEL_SAVE_PATH.")
    return dual_net.bootstrap(working_dir, model_save_path, **flags)


def train(
    working_dir: files.PathLike, *tf_records: Any, records: Any = None, **flags: Any
) -> "TrainResult":
    """Trains on record files, globs and directories, or on one Dataset or generator."""
    data = list(tf_records) if records is None else [*tf_records, records]
    if not data:
        raise UserError("train needs records: files, globs or directories.")
    if len(data) > 1 and not flags.get("model_save_path"):
        _refuse_minigo_form(working_dir, data)
    return dual_net.train(working_dir, data[0] if len(data) == 1 else data, **flags)


def _refuse_minigo_form(working_dir: files.PathLike, paths: list[Any]) -> None:
    *chunks, last = paths
    if not isinstance(last, files.PATH_TYPES) or ".tfrecord" in str(last):
        return
    if not file_system.exists(files.path_of(last)) and not set("*?[") & set(str(last)):
        command = shlex.join(map(str, ["train", working_dir, *chunks, "--model_save_path", last]))
        raise UserError(
            f"{last} does not exist. If it is where the model should go, use: {command}"
        )


def validate(
    working_dir: files.PathLike,
    *tf_record_dirs: files.Paths,
    checkpoint_name: files.PathLike | int | None = None,
    validate_name: str | None = None,
    **flags: Any,
) -> "ValidateResult":
    """Measures a working directory's checkpoint, or a model, on every example once."""
    return dual_net.validate(working_dir, tf_record_dirs, checkpoint_name, validate_name, **flags)


def export(
    working_dir: files.PathLike,
    model_path: files.PathLike,
    *,
    checkpoint_name: files.PathLike | int | None = None,
    format: str = "model",
    overwrite: bool = False,
) -> "ExportResult":
    """Exports the newest checkpoint, or the named one."""
    return dual_net.export_model(working_dir, model_path, checkpoint_name, format, overwrite)
