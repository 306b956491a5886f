"""Reads the plan of an experiment, and checks all of it before any work."""

import hashlib
import inspect
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dual_net import VERSION
from dual_net.directories import path_kinds
from dual_net.settings import NetworkSettings, ProcessSettings, TrainSettings
from kosumi_support import checks, files, plugins, setting_groups
from kosumi_support.errors import UserError
from kosumi_support.setting_groups import Settings, setting
from rl_loop import start_loop
from rl_loop.learner.budget import Budget
from rl_loop.settings import GROUPS
from selfplay.game.interface import Game
from selfplay.settings import READOUTS, paired

MOST_ARMS, MOST_POINTS = 32, 8
LONGEST_NAME = 60
PATH_KEYS = ("settings", "warm_start_from", "game")
ARM_KEYS = [
    *setting_groups.names_of(GROUPS),
    *Budget.names(),
    *("deterministic", "settings", "warm_start_from"),
]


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
class Arm:
    name: str
    asked: dict[str, Any]  # The settings that the plan gives,
    values: dict[str, Any]  # and the same with the defaults of the game.
    budget: Budget
    deterministic: bool
    warm_start_from: str | None
    inherited_network: NetworkSettings | None  # That of the warm start's source.
    game: Game
    own_defaults: dict[str, Any]  # What holds for the settings whose defaults are not `loop`'s.
    fingerprint: str  # Changes with anything that would change the arm's runs, except the seed.
    # Both fingerprints that its runs may be stored under: without `own_defaults`, and with them.
    fingerprints: tuple[str, str]

    @property
    def first_seed(self) -> int:
        seed = ProcessSettings.pick(self.asked).seed
        return 1 if seed is None else seed

    @property
    def cores(self) -> int:
        """One core is used best, so a run gets more only if the plan says so."""
        return ProcessSettings.pick(self.asked).cores or 1

    @property
    def folder(self) -> str:
        return self.folder_for(self.fingerprint)

    def folder_for(self, fingerprint: str) -> str:
        return f"{re.sub(r'[^A-Za-z0-9_]+', '-', self.name).strip('-') or 'arm'}-{fingerprint}"


@dataclass(frozen=True)
class Plan:
    text: str
    settings: PlanSettings
    arms: list[Arm]  # The first is the baseline.


def read_plan(plan: files.PathLike) -> Plan:
    path = files.local_run_dir(plan)
    shared = setting_groups.read_table(path)
    tables = shared.pop("arms", None)
    if not (isinstance(tables, dict) and tables):
        raise UserError(f"{path} has no arms. Add a table for each, such as [arms.base].")
    if len(tables) > MOST_ARMS:
        raise UserError(
            f"{path} has {len(tables)} arms, and the limit is {MOST_ARMS}. "
            "Split it into several plans."
        )
    try:
        setting_groups.refuse_unknown(shared, [*ARM_KEYS, *PlanSettings.names(), "arms"], "")
        settings = PlanSettings.pick(shared)
        common = _keys_of({k: v for k, v in shared.items() if k in ARM_KEYS}, path.parent)
    except UserError as error:
        raise UserError(f"In {path}: {error}") from None
    arms = []
    for name, table in tables.items():
        try:
            arms.append(_arm(name, common | _keys_of(_checked_table(name, table), path.parent)))
        except UserError as error:
            raise UserError(f"In the arm {name[:LONGEST_NAME]!r} of {path}: {error}") from None
    _check_one_game(arms)
    return Plan(files.read_text(path, setting_groups.MAX_FILE_BYTES), settings, arms)


def _checked_table(name: str, table: Any) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise UserError("An arm is a table, which begins with a line such as [arms.base].")
    if not (name.strip() and name.isprintable() and len(name) <= LONGEST_NAME):
        raise UserError(f"An arm's name is one line of up to {LONGEST_NAME} characters.")
    keys = setting_groups.with_underscores(table, "It")
    if misplaced := keys.keys() & PlanSettings.names():
        raise UserError(f"{min(misplaced)} holds for all arms. Move it above the first of them.")
    setting_groups.refuse_unknown(keys, ARM_KEYS, "")
    return keys


def _keys_of(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """A table's keys over those of its settings file. Relative paths start at the plan's folder."""
    keys = dict(table)
    for key in keys.keys() & PATH_KEYS:
        text = checks.checked(key, keys[key], str)
        if _names_a_path(key, text):
            keys[key] = str((folder / files.local_run_dir(text)).absolute())
    if (settings := keys.pop("settings", None)) is None:
        return keys
    return _keys_of(setting_groups.read(Path(settings), GROUPS), folder) | keys


def _names_a_path(key: str, text: str | None) -> bool:
    if key == "game":
        return str(text).lower().endswith(".py")
    return key == "settings" or text not in (path_kinds.PRETRAINED, setting_groups.CLEARED)


def _arm(name: str, keys: dict[str, Any]) -> Arm:
    def take(key: str) -> Any:
        value = keys.pop(key, None)
        return None if value == setting_groups.CLEARED else value

    budget = Budget(*map(take, Budget.names()))
    if not budget.limits():
        raise UserError("Its runs would never end. Give a budget, such as cpu_minutes = 10.")
    deterministic = checks.checked("deterministic", take("deterministic") or False, bool)
    warm_start_from = take("warm_start_from")
    asked = setting_groups.chosen(GROUPS, None, keys)
    if deterministic:
        start_loop.check_repeatable(budget, ProcessSettings.pick(asked | {"seed": 1}), ray=None)
    game, values, warm_start = start_loop.check_new_run(asked, warm_start_from)
    facts = [VERSION, name, _changed_settings(values), budget.limits(), deterministic]
    facts += [game.file and game.file.sha256, _plugin_sources(values)]
    digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode())
    for _, weight in sorted(warm_start.weights.items()) if warm_start else ():
        digest.update(weight.tobytes())
    # `_changed_settings` cannot see an arm that sets one of these back to the default of `loop`.
    defaults = _own_defaults(asked)
    holding = defaults | {name: values[name] for name in defaults.keys() & asked.keys()}
    short = digest.hexdigest()[:10]
    digest.update(json.dumps(holding, sort_keys=True).encode())
    full = digest.hexdigest()[:10]
    inherited = warm_start.network if warm_start else None
    return Arm(
        *(name, asked, values, budget, deterministic, warm_start_from, inherited, game),
        own_defaults=holding,
        fingerprint=short if holding == defaults else full,
        fingerprints=(short, full),
    )


def _own_defaults(asked: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of `loop` that have other defaults in an experiment."""
    defaults: dict[str, Any] = {"report": False, "thin_models": False}
    # One core has no play to spare, but an idle core beside it would give some.
    if ProcessSettings.pick(asked).cores in (None, 1):
        defaults["spare_play"] = "none"
    return defaults


def _changed_settings(values: Mapping[str, Any]) -> dict[str, Any]:
    """Without those at their default, so that adding a setting to Kosumi changes no arm."""
    return {
        name: value
        for group in GROUPS
        for name, value in vars(group.pick(values)).items()
        if value != getattr(group(), name) and name != "seed"
    }


def _plugin_sources(values: Mapping[str, Any]) -> list[str]:
    """The modules of a user's own network and loss, which are part of the arm."""
    names = NetworkSettings.pick(values).network, TrainSettings.pick(values).extra_loss
    modules = (inspect.getmodule(plugins.load(name)) for name in names if name)
    paths = (getattr(module, "__file__", None) for module in modules)
    return [hashlib.sha256(Path(path).read_bytes()).hexdigest() for path in paths if path]


def _check_one_game(arms: list[Arm]) -> None:
    baseline, *others = arms
    for arm in others:
        if _rules_of(arm.game) != _rules_of(baseline.game):
            raise UserError(
                f"The arm {baseline.name!r} plays {baseline.game.spec.describe()}, and "
                f"{arm.name!r} plays {arm.game.spec.describe()}. Arms are compared by matches, so "
                "they need one game, from one file, on one board."
            )


def _rules_of(game: Game) -> tuple[Any, ...]:
    return game.name, game.spec.height, game.spec.width, game.file and game.file.sha256
