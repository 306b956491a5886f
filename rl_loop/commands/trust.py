"""The command `trust`."""

from collections.abc import Callable
from typing import Any

from dual_net.directories import named_code, path_kinds
from dual_net.directories.path_kinds import Kind
from kosumi_support import file_system, files
from kosumi_support.errors import UserError
from kosumi_support.public import public
from rl_loop.settings import RunSettings


@public
def trust(
    path: files.PathLike,
    *,
    network: str | Callable[..., Any] | None = None,
    extra_loss: str | Callable[..., Any] | None = None,
    targets: str | Callable[..., Any] | None = None,
) -> dict[str, Any]:
    """Name your own network, loss or targets, so that a directory may run them on this machine.

    It imports nothing itself. Giving the same flags to another command has the same effect.

    Example:
        kosumi trust runs/downloaded --network my_networks:plain

    Args:
        path: A run, a working directory or a folder of models. A model or a checkpoint stands for
            the directory that it is in.
        network: The function that builds the network, as MODULE:FUNCTION.
        extra_loss: The function that computes the further loss, as MODULE:FUNCTION.
        targets: The function that makes the targets, as MODULE:FUNCTION.
    """
    flags = {"network": network, "extra_loss": extra_loss, "targets": targets}
    named = RunSettings.from_user(None, flags).given
    if not any(named.values()):
        raise UserError(
            "trust needs a function to name. Give --network, --extra_loss or --targets."
        )
    directory = files.path_of(path)
    if not file_system.is_dir(directory):
        if path_kinds.kind_of(directory) not in (Kind.MODEL, Kind.CHECKPOINT):
            raise UserError(f"{directory} is no directory, model or checkpoint. Check the path.")
        directory = directory.parent
    named_code.record(directory, named)
    return {"directory": str(directory), **named}
