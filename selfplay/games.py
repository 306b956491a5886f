"""What the driver asks of a worker, the games it gets back, and what follows from a game's id."""

import hashlib
import operator
from dataclasses import dataclass

from dual_net import machine
from dual_net.rows import Rows
from selfplay.settings import PlaySettings

PAUSE, RESUME = "pause", "resume"


@dataclass(frozen=True)
class Order:
    """How games are played. Each depends only on this, its number and the model."""

    settings: PlaySettings
    holdout_pct: float
    seed: int

    def game_id(self, number: int) -> int:
        return derive(self.seed, number)


@dataclass(frozen=True)
class Effort:
    evaluations: int = 0
    seconds: float = 0.0  # Of processor time,
    network_seconds: float = 0.0  # and the part of it spent in the network.

    def __add__(self, other: "Effort") -> "Effort":
        return Effort(*map(operator.add, vars(self).values(), vars(other).values()))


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


def derive_seed(*parts: object) -> int:
    """Short enough to be stored in JSON."""
    return derive(*parts) >> 63 - machine.SEED_BITS


def is_holdout(game_id: int, holdout_pct: float) -> bool:
    return derive(game_id, "holdout") < holdout_pct * 2**63
