"""The settings of self-play and of matches."""

import itertools
from dataclasses import dataclass, replace
from math import inf
from typing import Self

from dual_net.rules import RuleSettings
from dual_net.settings import NetworkSettings, ProcessSettings
from dual_net.spec import GameSpec
from kosumi_support.checks import checked
from kosumi_support.errors import UserError
from kosumi_support.settings import schedules
from kosumi_support.settings.groups import Settings, setting
from kosumi_support.settings.resolved import Resolved

READOUTS = (1, 100_000)
GAMES = (1, 10**9)
MATCH_READOUTS = 400
ANALYSIS_READOUTS = 32_768
UCI_MOVE_SECONDS = 0.1
# Self-play's readouts, by the samples that the model has been trained on; as for 9x9 Go.
READOUT_SCHEDULE = "0:8,150000:16,600000:24,5400000:32,16200000:64"
GO_GAME_LENGTH = 81
TEMPERATURE_DOC = (
    "The search raises the policy to the power of 1 divided by this. A larger value makes it "
    "try more moves."
)


def paired(games: int, within: tuple[int, int] = GAMES, name: str = "games") -> int:
    if checked(name, games, int, within) % 2:
        raise UserError(f"Games come in pairs, one with each colour. Ask for --{name} {games + 1}.")
    return games


@dataclass(frozen=True)
class WorkerSettings(Settings):
    """How games are spread over the machine."""

    workers: int | None = setting(
        None,
        "The number of processes that play. Default: one for each core, or one for each GPU.",
        (1, 4096),
    )
    parallel_games: int | None = setting(
        None,
        "The number of games that each process plays at once, as one batch. Default: 32, or 256 "
        "on a GPU, and fewer on a board above 9x9.",
        (1, 4096),
    )


@dataclass(frozen=True)
class SearchSettings(Settings):
    """How a model searches."""

    c_puct: float = setting(
        0.8,
        "How much the search explores. This is the weight of a move's prior against its value, in "
        "the PUCT rule.",
        (0, 100),
    )
    fpu_reduction: float = setting(
        0.2,
        "The search assumes that an untried move is worse than its position's value, by at most "
        "this much.",
        (0, 2),
    )
    # A search for the best move gains by trusting the policy less.
    policy_temperature: float = setting(1.8, TEMPERATURE_DOC, (0.1, 100))
    score_share: float = setting(
        0.25,
        "How much the search cares for the score. It cares for winning with the remaining share.",
        (0, 1),
    )
    solver: bool = setting(
        True,
        "Prove wins, draws and losses within the search tree. This has no effect in a game that "
        "ends by passing, such as Go.",
    )

    def suited_to(self, network: NetworkSettings) -> Self:
        """A network that predicts no score can only search for the win."""
        return self if network.extra_heads else replace(self, score_share=0.0)


@dataclass(frozen=True)
class PlaySettings(SearchSettings):
    """How self-play searches, and what it records."""

    policy_temperature: float = setting(1.0, TEMPERATURE_DOC, (0.1, 100))
    readouts: int | None = setting(
        None,
        "The number of positions that the search evaluates for each move. Default: as "
        "readout_schedule says.",
        READOUTS,
        everyday=True,
    )
    readout_schedule: str | None = setting(
        None,
        "How the readouts rise during a run, as SAMPLES:READOUTS with commas between the pairs. "
        f"Each pair holds from that count of training samples on. Default: {READOUT_SCHEDULE} on "
        "9x9, with the samples scaled by the length of a game elsewhere.",
    )
    search: str = setting(
        "gumbel",
        "The search at the root. With gumbel, the policy is trained on the search's improved "
        "policy. With puct, it is trained on the visit counts, as in AlphaZero.",
        choices=["gumbel", "puct"],
    )
    candidates: int = setting(
        8, "The Gumbel search draws this many moves and compares them.", (1, 362)
    )
    c_visit: float = setting(
        50.0,
        "The Gumbel search weighs a move's value against its prior by (c_visit + the most visits "
        "of any move) * c_scale.",
        (0, 10_000),
    )
    c_scale: float = setting(
        0.2,
        "A larger value makes the Gumbel search trust its values more and the policy less. See "
        "c_visit.",
        (0, 100),
    )
    dirichlet_share: float = setting(
        0.25, "With --search puct, this share of the root's priors is random noise.", (0, 1)
    )
    dirichlet_alpha: float | None = setting(
        None,
        "With --search puct, a smaller value puts the noise on fewer moves. Default: 10 divided "
        "by the number of moves.",
        (0.001, 100),
    )
    sampled_moves: int = setting(
        15,
        "With --search puct, this many moves at the start of a game are drawn in proportion to "
        "their visits.",
        (0, inf),
    )
    random_moves: int = setting(
        0, "Each game opens with up to this many random moves, which are not recorded.", (0, 1000)
    )
    td_lambda: float = setting(
        0.92,
        "How far ahead the search's part of the value target looks. With 0 it is the position's "
        "own value, and with 1 the game's outcome.",
        (0, 1),
    )
    score_horizon: float | None = setting(
        None,
        "The score target is an average of the game's score over about this many moves to come. "
        "That needs a score that means something in every position. Default: the final score.",
        (1, 10_000),
    )
    targets: str | None = setting(
        None,
        "The function that turns a finished game into its policy and value targets, as "
        "MODULE:FUNCTION.",
    )
    komi_share: float = setting(
        0.25,
        "The share of the games that are played with a random komi, if the input planes show the "
        "komi.",
        (0, 1),
    )
    decided_value: float = setting(
        0.9,
        "A game counts as decided once three values in a row are beyond this, in favour of the "
        "same side.",
        (0, 1),
    )
    decided_share: float = setting(
        0.25,
        "Once a game is decided, only this share of its moves is searched and recorded.",
        (0, 1),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        starts = [start for start, _ in self._schedule]
        if starts[0] != 0 or any(a >= b for a, b in itertools.pairwise(starts)):
            raise UserError("The samples in readout_schedule must start at 0, and rise.")
        for _, readouts in self._schedule:
            checked("The readouts in readout_schedule", readouts, int, READOUTS)

    @property
    def _schedule(self) -> tuple[tuple[int, int], ...]:
        text = READOUT_SCHEDULE if self.readout_schedule is None else self.readout_schedule
        return schedules.pairs_in("readout_schedule", text, ":", "0:8,150000:16")

    def readouts_after(self, samples: int, spec: GameSpec, factor: float = 1.0) -> int:
        """`factor` multiplies what the schedule gives."""
        age = samples if self.readout_schedule else samples * GO_GAME_LENGTH / spec.game_length
        scheduled = [count for start, count in self._schedule if age >= start][-1]
        return self.readouts or round(factor * scheduled)

    @property
    def most_readouts(self) -> int:
        return self.readouts or max(count for _, count in self._schedule)


@dataclass(frozen=True)
class MatchSettings(Settings):
    """How players meet."""

    readouts: int = setting(
        MATCH_READOUTS,
        "The number of positions that a model's search evaluates for each move.",
        READOUTS,
        everyday=True,
    )
    move_timeout: float = setting(
        120.0,
        "An outside engine may take this many seconds to answer, once it has loaded.",
        (0.1, 86400),
    )


@dataclass(frozen=True)
class EngineSettings(SearchSettings):
    """How the engine plays."""

    readouts: int = setting(
        MATCH_READOUTS,
        "The number of positions that the search evaluates for each move, unless the clock is "
        "short.",
        READOUTS,
        everyday=True,
    )
    resign_threshold: float = setting(
        -0.95,
        "Resign when the value falls below this. The value runs from -1 for a lost game to 1 for "
        "a won game, so with -1 the engine never resigns.",
        (-1, -0.1),
    )


@dataclass(frozen=True)
class AnalysisSettings(SearchSettings):
    """How a position is analysed."""

    readouts: int | None = setting(
        None,
        "The number of positions that the search evaluates. Default: 4000, or with --balance 400 "
        "for each move at the greatest strength.",
        READOUTS,
        everyday=True,
    )


@dataclass(frozen=True)
class UciEngineSettings(SearchSettings):
    """How the chess engine plays."""

    readouts: int = setting(
        ANALYSIS_READOUTS,
        "A search evaluates at most this many positions, whatever time it is given.",
        READOUTS,
        everyday=True,
    )


@dataclass(frozen=True)
class SelfplaySettings(Resolved):
    play: PlaySettings
    rules: RuleSettings
    workers: WorkerSettings
    process: ProcessSettings


@dataclass(frozen=True)
class EvaluateSettings(Resolved):
    match: MatchSettings
    rules: RuleSettings
    search: SearchSettings
    workers: WorkerSettings
    process: ProcessSettings


@dataclass(frozen=True)
class GtpSettings(Resolved):
    engine: EngineSettings
    process: ProcessSettings


@dataclass(frozen=True)
class UciSettings(Resolved):
    engine: UciEngineSettings
    process: ProcessSettings


@dataclass(frozen=True)
class AnalyzeSettings(Resolved):
    search: AnalysisSettings
    rules: RuleSettings
    process: ProcessSettings
