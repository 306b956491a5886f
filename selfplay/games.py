"""What the driver asks of a worker, the games it gets back, and what follows from a game's id."""

import hashlib
from dataclasses import dataclass

from dual_net.rows import Rows
from selfplay.settings import PlaySettings


@dataclass(frozen=True)
class Order:
    """Which games a worker plays. Each game depends only on the seed, its number and the model."""

    settings: PlaySettings
    parallel_games: int
    holdout_pct: float
    seed: int
    numbers: range


@dataclass(frozen=True)
class Game:
    id: int
    model: str  # The name of the model that played its last move.
    holdout: bool
    moves: int
    outcome: float  # +1 if Black won, -1 if White won, 0 for a draw, NaN if unknown.
    rows: Rows
    sgf: str


def derive(*parts: object) -> int:
    """A 63-bit number that depends only on `parts`: a game's id, or a seed."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=8).digest()) >> 1


def is_holdout(game_id: int, holdout_pct: float) -> bool:
    return derive(game_id, "holdout") < holdout_pct * 2**63
