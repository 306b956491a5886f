"""The names under which checkpoints and models store their variables. They never change."""

from collections.abc import Iterable

TRAINED, AVERAGE = "trained", "average"  # The scopes of the two copies of the network.
GLOBAL_STEP = "global_step"
SAMPLES = "samples"
RECENT_PLANES = "recent_planes"  # Real positions, with which export calibrates int8.
OPTIMIZER_MARK = "optimizer/"  # Followed by a name, this variable marks any optimiser but Muon.


def optimizer_in(names: Iterable[str]) -> str:
    """The optimiser whose state is among a checkpoint's variables."""
    marks = (name for name in names if name.startswith(OPTIMIZER_MARK))
    return next(marks, "muon").removeprefix(OPTIMIZER_MARK)
