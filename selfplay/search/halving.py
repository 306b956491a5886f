"""The schedule of sequential halving (Danihelka et al. 2022, algorithm 2)."""

import math

from selfplay.compiled import kernel


@kernel
def visits_due(candidates: int, readouts: int, readout: int) -> int:
    """How many visits a root move must have had, to be in line for readout number `readout`.

    Each phase shares its readouts among the moves still in, and then the worse half drops out
    by falling behind this count.
    """
    if candidates == 1:
        return readout
    phases = math.ceil(math.log2(candidates))
    visits = 0
    while True:
        rounds = max(1, readouts // (phases * candidates))
        if readout < rounds * candidates:
            return visits + readout // candidates
        readout -= rounds * candidates
        visits += rounds
        candidates = max(2, candidates // 2)
