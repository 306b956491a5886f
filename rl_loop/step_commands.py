"""The network's steps under the names and parameters that they have on the command line."""

import shlex
from typing import TYPE_CHECKING, Annotated, Any

import dual_net
from dual_net.settings import GROUPS
from kosumi_support import file_system, files, setting_groups
from kosumi_support.errors import UserError
from rl_loop import game_settings
from selfplay.game import choice

if TYPE_CHECKING:
    from dual_net.steps.export import ExportResult
    from dual_net.steps.train import TrainResult
    from dual_net.steps.validate import ValidateResult


def bootstrap(
    *paths: Annotated[files.PathLike, "[WORKING_DIR] MODEL_SAVE_PATH"],
    working_dir: files.PathLike | None = None,
    model_save_path: files.PathLike | None = None,
    warm_start_from: files.PathLike | None = None,
    settings: files.PathLike | None = None,
    **flags: Annotated[Any, GROUPS],
) -> "ExportResult":
    """Make a new network and export it as the first model.

    Example:
        kosumi bootstrap work models/000000-bootstrap --board_size 9

    Args:
        working_dir: The directory for the checkpoints that train will continue. If you leave it
            out, only the model is written.
        model_save_path: Where to write the model. Its files get this path with their own
            extensions.
        warm_start_from: Start from the weights of this model, which may be for another board size.
        settings: A TOML file of settings. A flag overrides the same setting in the file.
    """
    remaining = list(paths)
    if remaining and model_save_path is None:
        model_save_path = remaining.pop()
    if remaining and working_dir is None:
        working_dir = remaining.pop()
    if remaining:
        raise UserError("bootstrap takes two paths at most: WORKING_DIR and MODEL_SAVE_PATH.")
    _, implied = game_settings.choose(
        setting_groups.chosen(GROUPS, settings, flags), warm_start_from
    )
    flags |= {name: implied[name] for name in setting_groups.names_of(GROUPS) if name in implied}
    return dual_net.bootstrap(
        working_dir, model_save_path, warm_start_from=warm_start_from, settings=settings, **flags
    )


def train(
    working_dir: files.PathLike,
    *tf_records: Annotated[Any, "RECORDS..."],
    records: Any = None,
    steps: int | None = None,
    max_steps: int | None = None,
    model_save_path: files.PathLike | None = None,
    settings: files.PathLike | None = None,
    **flags: Annotated[Any, GROUPS],
) -> "TrainResult":
    """Train on records. By default, in proportion to those that are new, as the loop does.

    In Python, the records may also be one Dataset or generator.

    Example:
        kosumi train work data/selfplay --model_save_path models/000001

    Args:
        working_dir: A working directory that bootstrap has made.
        records: The record files to read, given as files, globs or directories.
        steps: Take this many steps, drawing from all the records.
        max_steps: Train until this step, drawing from all the records.
        model_save_path: Afterwards, export a model to this path.
        settings: A TOML file of settings. A flag overrides the same setting in the file.
    """
    data = list(tf_records) if records is None else [*tf_records, records]
    if not data:
        raise UserError("train needs records: files, globs or directories.")
    if len(data) > 1 and not model_save_path:
        _refuse_minigo_form(working_dir, data)
    source = data[0] if len(data) == 1 else data
    flags = _with_games_name(working_dir, settings, flags)
    return dual_net.train(
        working_dir, source, steps, max_steps, model_save_path, settings=settings, **flags
    )


def _with_games_name(
    working_dir: files.PathLike, settings: files.PathLike | None, flags: dict[str, Any]
) -> dict[str, Any]:
    """These steps run none of a game's code, so its file only says which game is meant."""
    asked = setting_groups.chosen(GROUPS, settings, flags)
    if "game" in asked:
        from dual_net.steps import stored_weights  # It needs TensorFlow, which --help does not.

        played = stored_weights.read(working_dir).snapshot.network.game
        choice.refuse_other_game(played, asked["game"])
    return flags | {"game": game_settings.by_name(asked).get("game")}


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
    *records: files.Paths,
    checkpoint_name: files.PathLike | int | None = None,
    validate_name: str | None = None,
    settings: files.PathLike | None = None,
    **flags: Annotated[Any, GROUPS],
) -> "ValidateResult":
    """Measure costs and accuracy on records, reading each example once.

    Example:
        kosumi validate work data/holdout

    Args:
        working_dir: The working directory to validate. A model will do too.
        records: The record files to read, given as files, globs or directories.
        checkpoint_name: The name or step of the checkpoint to validate. The value all gives a table
            of every checkpoint. Default: the newest.
        validate_name: The name under which TensorBoard shows the curves.
        settings: A TOML file of settings. A flag overrides the same setting in the file.
    """
    flags = _with_games_name(working_dir, settings, flags)
    return dual_net.validate(
        working_dir, records, checkpoint_name, validate_name, settings=settings, **flags
    )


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
