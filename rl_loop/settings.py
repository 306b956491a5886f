"""The settings of the generation loop."""

from dataclasses import dataclass
from math import inf
from typing import Any

from dual_net.rules import RuleSettings
from dual_net.settings import EstimatorSettings, ProcessSettings
from kosumi_support.settings.groups import Settings, setting
from kosumi_support.settings.resolved import Resolved
from selfplay.actors.game_writer import DEFAULT_HOLDOUT
from selfplay.settings import READOUTS, MatchSettings, PlaySettings, WorkerSettings, paired

# What holds for a run or an experiment that was stored without a value for one of these settings.
EARLIER_DEFAULTS: dict[str, Any] = {
    "spare_play": "none",
    "c_scale": 0.1,
    "learning_rate": 0.004,
    "window_slope": 0.25,
}


@dataclass(frozen=True)
class LoopSettings(Settings):
    """How generations follow each other."""

    generation_steps: int = setting(
        100, "A generation lasts at least this many training steps.", (1, inf)
    )
    generation_growth: float = setting(
        0.02, "A generation also lasts at least this share of all samples so far.", (0, 1)
    )
    max_batch_size: int | None = setting(
        None,
        "The batch doubles as the run goes on, up to this size. Default: a new run takes what its "
        "cores or its GPU can use, unless you set batch_size.",
        (1, 65536),
    )
    spare_play: str = setting(
        "both",
        "What the loop does when it could play more games than training needs. It can lower the "
        "reuse, deepen the search, do both, or let the actors pause. It never changes a reuse or "
        "readouts that you have set.",
        choices=["both", "reuse", "search", "none"],
    )
    holdout_pct: float = setting(
        DEFAULT_HOLDOUT, "The fraction of the games that is held out for validation.", (0, 0.9)
    )
    report: bool = setting(
        True, "Keep report.html up to date while the loop runs, with a quick rating of the models."
    )
    thin_models: bool = setting(
        True, "Of the models that are over 100 generations old, keep only every tenth."
    )
    gate: bool = setting(False, "Let a generation play only once it has beaten the current one.")
    gate_games: int = setting(100, "The number of games in a match for --gate.", (2, 100_000))
    gate_readouts: int = setting(32, "The readouts for each move in a match for --gate.", READOUTS)
    gate_score: float = setting(
        0.55, "The share of the points that a new model needs in a match for --gate.", (0, 1)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        paired(self.gate_games, name="gate_games")

    def steps_in_generation(self, samples_before: int, batch_size: int) -> int:
        return max(self.generation_steps, int(self.generation_growth * samples_before / batch_size))


@dataclass(frozen=True)
class RunSettings(EstimatorSettings):
    """All that a run stores. `kosumi_support/settings/resolved.py` says how each gets its value."""

    loop: LoopSettings
    play: PlaySettings
    rules: RuleSettings
    workers: WorkerSettings
    process: ProcessSettings


@dataclass(frozen=True)
class RateSettings(MatchSettings):
    """How the players of a rating meet."""

    readouts: int = setting(
        32,
        "The number of positions that a model's search evaluates for each move. Games with other "
        "readouts are not counted.",
        READOUTS,
        everyday=True,
    )


@dataclass(frozen=True)
class RatingSettings(Resolved):
    match: RateSettings
    rules: RuleSettings
    workers: WorkerSettings
    process: ProcessSettings
