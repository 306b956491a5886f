"""The command `validate`."""

from typing import TYPE_CHECKING, Annotated, Any

import dual_net
from dual_net.settings import StepSettings
from kosumi_support import files
from kosumi_support.public import public
from rl_loop.run import game_settings

if TYPE_CHECKING:
    from dual_net.steps.validate import ValidateResult


@public
def validate(
    working_dir: files.PathLike,
    *records: files.Paths,
    checkpoint_name: files.PathLike | int | None = None,
    validate_name: str | None = None,
    settings: files.PathLike | None = None,
    **flags: Annotated[Any, StepSettings],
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
    flags = game_settings.with_games_name(working_dir, settings, flags)
    return dual_net.validate(
        working_dir, records, checkpoint_name, validate_name, settings=settings, **flags
    )
