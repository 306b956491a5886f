"""The command `uci`."""

from typing import Annotated, Any

from kosumi_support import files
from kosumi_support.public import public
from selfplay.settings import UciSettings


@public
def uci(
    model: files.PathLike,
    *,
    settings: files.PathLike | None = None,
    **flags: Annotated[Any, UciSettings],
) -> None:
    """Be a chess engine for Cute Chess, Arena, python-chess and the like.

    The engine speaks UCI on stdin and stdout until `quit` or the end of the input.

    Example:
        kosumi uci pretrained-chess

    Args:
        model: A model of chess. It may also be a run, a working directory, a checkpoint or the
            word pretrained-chess.
        settings: A TOML file of settings. A flag overrides the same setting in the file.
    """
    from selfplay.protocols.uci import server  # It needs Numba, which --help does not.

    server.serve(model, UciSettings.from_user(settings, flags))
