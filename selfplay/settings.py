"""The settings of self-play and of matches."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dual_net.settings import ProcessSettings
from dual_net.spec import GameSpec
from dual_net.support.checks import checked
from dual_net.support.errors import UserError
from dual_net.support.setting_groups import Settings, setting

log = logging.getLogger("kosumi")

MAX_KOMI = 63.5  # The most that the komi plane can hold.
READOUTS = (1, 100_000)
GAMES = (1, 10**9)
MATCH_READOUTS = 400
# Self-play's readouts, by the samples that the model has been trained on; as for 9x9 Go.
READOUT_SCHEDULE = ((0, 8), (150_000, 16), (600_000, 24), (5_400_000, 32), (16_200_000, 64))


def paired(games: int, within: tuple[int, int] = GAMES, name: str = "games") -> int:
    if checked(name, games, int, within) % 2:
        raise UserError(f"Games come in pairs, one with each colour. Ask for --{name} {games + 1}.")
    return games


@dataclass(frozen=True)
class RuleSettings(Settings):
    """The one rule that can be chosen."""

    komi: float = setting(
        7.5,
        "Points added to White's area. A model's own komi, that of its run, replaces the default.",
        (-MAX_KOMI, MAX_KOMI),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.komi % 0.5:
            raise UserError(f"komi must be a multiple of 0.5, not {self.komi}.")


def usual_rules(rules_by_player: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """The rules that hold unless a flag says otherwise: those of the first player that has any."""
    known = {player: dict(rules) for player, rules in rules_by_player.items() if rules}
    first = next(iter(known), None)
    if first is None:
        return {}
    if any(rules != known[first] for rules in known.values()):
        log.warning(
            "The players differ in their komi. That of %s holds, which is %g; --komi sets another.",
            *(first, known[first]["komi"]),
        )
    return known[first]


@dataclass(frozen=True)
class WorkerSettings(Settings):
    """How games are spread over the machine."""

    workers: int | None = setting(
        None, "Processes that play. Default: one a core, or one a GPU.", (1, 4096)
    )
    parallel_games: int | None = setting(
        None, "Games in one batch. Default: 32, or 256 on a GPU; fewer above 9x9.", (1, 4096)
    )


@dataclass(frozen=True)
class PlaySettings(RuleSettings):
    """How self-play searches, and what it records."""

    readouts: int | None = setting(
        None, "Readouts a move. Default: more, the longer the model has trained.", READOUTS
    )
    candidates: int = setting(8, "Random moves that a self-play search compares.", (1, 362))
    komi_share: float = setting(
        0.25, "Share of games with a random komi, if the planes show the komi.", (0, 1)
    )
    decided_share: float = setting(
        0.25, "Share of moves searched and recorded once a game is decided.", (0, 1)
    )

    def readouts_after(self, samples: int, spec: GameSpec) -> int:
        age = samples * 81 / spec.game_length
        return self.readouts or max(count for start, count in READOUT_SCHEDULE if age >= start)

    @property
    def most_readouts(self) -> int:
        return self.readouts or READOUT_SCHEDULE[-1][1]


@dataclass(frozen=True)
class MatchSettings(RuleSettings):
    """How players meet."""

    readouts: int = setting(MATCH_READOUTS, "Readouts a move for a model.", READOUTS)
    move_timeout: float = setting(
        120.0,
        "Seconds that an outside engine may take to answer, once it has loaded.",
        (0.1, 86400),
    )


@dataclass(frozen=True)
class EngineSettings(Settings):
    """How the engine plays."""

    readouts: int = setting(MATCH_READOUTS, "Readouts a move; fewer if time is short.", READOUTS)
    resign_threshold: float = setting(
        -0.95, "Resign below this value, from -1 (lost) to 1 (won). -1 never resigns.", (-1, -0.1)
    )


ENGINE_GROUPS = (EngineSettings, ProcessSettings)
