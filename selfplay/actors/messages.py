"""What the driver and its actors tell each other."""

import math
import operator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from dual_net.data import tfrecord_writer
from dual_net.data.schema import Rows
from dual_net.inference.model import Model
from kosumi_support import plugins
from selfplay.game.interface import Game
from selfplay.seeds import derive
from selfplay.settings import PlaySettings


class ActiveActors(NamedTuple):
    """Lets only so many of the actors play. The others keep their games, and wait."""

    actors: float


PAUSE, RESUME = ActiveActors(0), ActiveActors(math.inf)


class ReadoutFactor(NamedTuple):
    """Asks for this many times the readouts that the settings give."""

    factor: float


Instruction: TypeAlias = Model | ReadoutFactor | ActiveActors


@dataclass(frozen=True)
class Assignment:
    """How games are played. Each depends only on this, its number, the model and the readouts."""

    game: Game
    settings: PlaySettings
    holdout_pct: float
    seed: int
    max_factor: float = 1.0  # The largest `ReadoutFactor` that may be asked for.
    # The function that `settings.targets` names. As a pickle, it reaches a worker on any machine.
    pickled_targets: bytes = field(init=False, default=b"", repr=False)

    def __post_init__(self) -> None:
        if self.settings.targets:
            object.__setattr__(self, "pickled_targets", plugins.pickled(self.settings.targets))

    def game_id(self, number: int) -> int:
        return derive(self.seed, number)


@dataclass(frozen=True)
class Usage:
    evaluations: int = 0
    seconds: float = 0.0  # Of processor time,
    network_seconds: float = 0.0  # and the part of it spent in the network.

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(operator.add, vars(self).values(), vars(other).values()))


@dataclass(frozen=True)
class FinishedGame:
    id: int
    model: str  # The name of the model that played its last move.
    holdout: bool
    moves: int
    outcome: float  # +1 if the first player won, -1 if the second did, 0 or NaN if neither.
    # With one player, it is the return.
    rows: Rows
    records: tfrecord_writer.Part  # The same rows, ready to be stored.
    transcript: str = ""  # The game as people read it,
    transcript_ending: str = ""  # and how the name of its file ends.
