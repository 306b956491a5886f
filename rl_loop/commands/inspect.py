"""The command `inspect`."""

from typing import Any

from kosumi_support import files
from kosumi_support.public import public
from rl_loop import inspection


@public
def inspect(path: files.PathLike) -> dict[str, Any]:
    """Describe records, a model, a working directory or a run.

    The description's `kind` is records, model, working_dir or run.

    Example:
        kosumi inspect runs/9x9/data/holdout

    Args:
        path: The records, model, working directory or run to describe.
    """
    return inspection.describe(path)
