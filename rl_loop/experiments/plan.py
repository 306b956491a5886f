"""Reads the plan of an experiment, and checks all of it before any work."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tomli_w

from kosumi_support import files, plugins
from kosumi_support.errors import UserError
from kosumi_support.settings import groups, user_files
from kosumi_support.settings.groups import Settings, setting
from rl_loop.experiments.arms import ARM_KEYS, Arm, arm_of, check_one_game, keys_of
from rl_loop.ratings.fit import Measure, measure_of
from selfplay.settings import READOUTS, paired

MOST_ARMS, MOST_POINTS = 32, 8
LONGEST_NAME = 60


@dataclass(frozen=True)
class PlanSettings(Settings):
    """What a plan says of the experiment as a whole."""

    seeds: int = setting(3, "Runs of each arm.", (1, 100))
    rating_games: int = setting(
        400, "Games for each run's last model. An earlier one gets a quarter.", (2, 100_000)
    )
    rating_readouts: int = setting(32, "Readouts a move in those games.", READOUTS)
    rating_points: int = setting(
        4,
        "Models rated of each run: at its end, its half, its quarter and so on.",
        (1, MOST_POINTS),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        paired(self.rating_games, name="rating_games")


@dataclass(frozen=True)
class Plan:
    text: str
    settings: PlanSettings
    arms: list[Arm]  # The first is the baseline.

    @property
    def measure(self) -> Measure:
        return measure_of(self.arms[0].game.spec)


class Written(NamedTuple):
    """A plan as the user gave it."""

    name: str  # For messages.
    text: str
    table: dict[str, Any]
    folder: Path  # Where its relative paths start.
    defaults: Mapping[str, Any]  # The settings' defaults when its experiment began.

    def shared(
        self, own_keys: list[str], **unless_given: Any
    ) -> tuple[PlanSettings, dict[str, Any]]:
        """What it says of the experiment, and the keys that hold for every run."""
        with user_files.mistakes_in(self.name):
            groups.refuse_unknown(self.table, [*ARM_KEYS, *PlanSettings.names(), *own_keys])
            common = keys_of({k: v for k, v in self.table.items() if k in ARM_KEYS}, self.folder)
            return PlanSettings.pick(unless_given | self.table), common


def read(plan: files.PathLike | Mapping[str, Any], defaults: Mapping[str, Any]) -> Written:
    if isinstance(plan, Mapping):
        text = tomli_w.dumps(_as_toml(plan))
        table = user_files.with_underscores(tomllib.loads(text), "The plan")
        return Written("the plan", text, table, Path.cwd(), defaults)
    if not isinstance(plan, files.PATH_TYPES):
        raise UserError(f"A plan is a TOML file or a dict, not {type(plan).__name__}.")
    path = files.local_run_dir(plan)
    table = user_files.read_table(path)
    text = files.read_text(path, user_files.MAX_FILE_BYTES)
    return Written(str(path), text, table, path.parent, defaults)


def _as_toml(value: Any) -> Any:
    """A value from Python, as a plan's file would spell it."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): _as_toml(part) for key, part in value.items()}
    if isinstance(value, list | tuple | range | np.ndarray):
        return list(map(_as_toml, value))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if value is None:
        return groups.CLEARED
    if callable(value):
        return plugins.name_of(value)
    raise UserError(f"A plan cannot hold a {type(value).__name__}. Use numbers, text and lists.")


def plan_of(written: Written) -> Plan:
    """Of a plan with arms."""
    tables = written.table.get("arms")
    if not (isinstance(tables, dict) and tables):
        raise UserError(
            f"In {written.name}: It has no arms. Add a table for each, such as [arms.base], or a "
            "table [vary] for a sweep."
        )
    if len(tables) > MOST_ARMS:
        raise UserError(
            f"In {written.name}: It has {len(tables)} arms, and the limit is {MOST_ARMS}. "
            "Split it into several plans, or make it a sweep with [vary]."
        )
    settings, common = written.shared(own_keys=["arms"])
    arms = []
    for name, table in tables.items():
        with user_files.mistakes_in(f"the arm {name[:LONGEST_NAME]!r} of {written.name}"):
            keys = common | keys_of(_checked_table(name, table), written.folder)
            arms.append(arm_of(name, keys, written.defaults))
    check_one_game(arms)
    return Plan(written.text, settings, arms)


def _checked_table(name: str, table: Any) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise UserError("An arm is a table, which begins with a line such as [arms.base].")
    if not (name.strip() and name.isprintable() and len(name) <= LONGEST_NAME):
        raise UserError(f"An arm's name is one line of up to {LONGEST_NAME} characters.")
    keys = user_files.with_underscores(table, "It")
    if misplaced := keys.keys() & PlanSettings.names():
        raise UserError(f"{min(misplaced)} holds for all arms. Move it above the first of them.")
    if (whole := _name_with_dots(name, table)) != name:
        raise UserError(f'TOML ends a name at a dot. Put it in quotes: [arms."{whole}"]')
    groups.refuse_unknown(keys, ARM_KEYS)
    return keys


def _name_with_dots(name: str, table: Mapping[str, Any]) -> str:
    """TOML reads [arms.lr0.01] as a table 01 within the arm lr0."""
    for key, value in table.items():
        if isinstance(value, dict) and key not in ARM_KEYS:
            return _name_with_dots(f"{name}.{key}", value)
    return name
