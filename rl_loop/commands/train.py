"""The command `train`."""

import shlex
from typing import TYPE_CHECKING, Annotated, Any

import dual_net
from dual_net.settings import StepSettings
from kosumi_support import file_system, files
from kosumi_support.errors import UserError
from kosumi_support.public import public
from rl_loop.run import game_settings

if TYPE_CHECKING:
    from dual_net.steps.train import TrainResult


@public
def train(
    working_dir: files.PathLike,
    *tf_records: Annotated[Any, "RECORDS..."],
    records: Any = None,
    steps: int | None = None,
    max_steps: int | None = None,
    model_save_path: files.PathLike | None = None,
    settings: files.PathLike | None = None,
    **flags: Annotated[Any, StepSettings],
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
    flags = game_settings.with_games_name(working_dir, settings, flags)
    return dual_net.train(
        working_dir, source, steps, max_steps, model_save_path, settings=settings, **flags
    )


def _refuse_minigo_form(working_dir: files.PathLike, paths: list[Any]) -> None:
    *chunks, last = paths
    if not isinstance(last, files.PATH_TYPES) or ".tfrecord" in str(last):
        return
    if not file_system.exists(files.path_of(last)) and not set("*?[") & set(str(last)):
        command = shlex.join(map(str, ["train", working_dir, *chunks, "--model_save_path", last]))
        raise UserError(
            f"{last} does not exist. If it is where the model should go, use: {command}"
        )
