"""The command `gtp`."""

from typing import Annotated, Any

from kosumi_support import files
from kosumi_support.public import public
from selfplay.settings import GtpSettings


@public
def gtp(
    model: files.PathLike,
    *,
    game: files.PathLike | None = None,
    settings: files.PathLike | None = None,
    **flags: Annotated[Any, GtpSettings],
) -> None:
    """Be a GTP engine: for Sabaki, GoGui or Lizzie in Go, or for any game of two without chance.

    The engine speaks GTP on stdin and stdout until `quit` or the end of the input.

    Example:
        kosumi gtp runs/9x9 --readouts 1600

    Args:
        model: The model to use. It may also be a run, a working directory, a checkpoint, a Minigo
            .pb file or the word pretrained.
        game: If the game is your own, give its Python file here.
        settings: A TOML file of settings. A flag overrides the same setting in the file.
    """
    from selfplay.protocols.gtp import server  # It needs Numba, which --help does not.

    server.serve(model, game, GtpSettings.from_user(settings, flags))
