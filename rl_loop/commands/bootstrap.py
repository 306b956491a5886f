"""The command `bootstrap`."""

from typing import TYPE_CHECKING, Annotated, Any

from dual_net.settings import StepSettings
from kosumi_support import files
from kosumi_support.errors import UserError
from kosumi_support.public import public
from rl_loop.run import game_settings

if TYPE_CHECKING:
    from dual_net.steps.export import ExportResult


@public
def bootstrap(
    *paths: Annotated[files.PathLike, "[WORKING_DIR] MODEL_SAVE_PATH"],
    working_dir: files.PathLike | None = None,
    model_save_path: files.PathLike | None = None,
    warm_start_from: files.PathLike | None = None,
    settings: files.PathLike | None = None,
    **flags: Annotated[Any, StepSettings],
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
    from dual_net.steps.bootstrap import write_new_network  # --help needs no TensorFlow.

    remaining = list(paths)
    if remaining and model_save_path is None:
        model_save_path = remaining.pop()
    if remaining and working_dir is None:
        working_dir = remaining.pop()
    if remaining:
        raise UserError("bootstrap takes two paths at most: WORKING_DIR and MODEL_SAVE_PATH.")
    _, asked, source = game_settings.for_new_network(
        StepSettings.from_user(settings, flags), warm_start_from
    )
    return write_new_network(working_dir, model_save_path, asked, source)
