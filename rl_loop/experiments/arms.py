"""An arm is one variant of a plan: its settings, checked, and the fingerprint of its runs."""

import hashlib
import inspect
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dual_net import VERSION, gpus
from dual_net.directories import path_kinds
from dual_net.rules import RuleSettings
from dual_net.settings import NetworkSettings, used_by
from kosumi_support import checks, files, plugins
from kosumi_support.errors import UserError
from kosumi_support.settings import groups
from rl_loop.learner.call import Budget, Call
from rl_loop.learner.memory import RunMemory
from rl_loop.settings import RunSettings
from selfplay.game.defaults import measured_defaults
from selfplay.game.interface import Game

if TYPE_CHECKING:
    from rl_loop.run.creation import NewRun

PATH_KEYS = ("settings", "warm_start_from", "game")
ARM_KEYS = [
    *RunSettings.names(),
    *Budget.names(),
    *("deterministic", "settings", "warm_start_from"),
]


@dataclass(frozen=True)
class Arm:
    name: str
    asked: Mapping[str, Any]  # The plan's settings, with any defaults of an earlier version,
    settings: RunSettings  # and the same with those that follow from them.
    budget: Budget
    deterministic: bool
    warm_start_from: str | None
    inherited_network: NetworkSettings | None  # That of the warm start's source.
    game: Game
    own_defaults: dict[str, Any]  # What holds for the settings whose defaults are not `loop`'s.
    fingerprint: str  # Changes with anything that would change the arm's runs, except the seed.
    # Both fingerprints that its runs may be stored under: without `own_defaults`, and with them.
    fingerprints: tuple[str, str]
    # The settings that are measured unless the arm gives them, with what it gives, or None.
    measured: dict[str, Any]

    @property
    def first_seed(self) -> int:
        seed = self.settings.process.seed
        return 1 if seed is None else seed

    @property
    def cores(self) -> int:
        """One core is used best, so a run gets more only if the plan says so."""
        return self.settings.process.cores or 1

    @property
    def needs_gpu(self) -> bool:
        return self.settings.process.device == "gpu"

    @property
    def folder(self) -> str:
        return self.folder_for(self.fingerprint)

    def folder_for(self, fingerprint: str) -> str:
        return f"{re.sub(r'[^A-Za-z0-9_]+', '-', self.name).strip('-') or 'arm'}-{fingerprint}"


def keys_of(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """A table's keys over those of its settings file. Relative paths start at the plan's folder."""
    keys = dict(table)
    for key in keys.keys() & PATH_KEYS:
        text = checks.checked(key, keys[key], str)
        if _names_a_path(key, text):
            keys[key] = str((folder / files.local_run_dir(text)).absolute())
    if (settings := keys.pop("settings", None)) is None:
        return keys
    return keys_of(RunSettings.from_user(settings, {}).given, folder) | keys


def _names_a_path(key: str, text: str | None) -> bool:
    if key == "game":
        return str(text).lower().endswith(".py")
    return key == "settings" or text not in (*path_kinds.PRETRAINED, groups.CLEARED)


def arm_of(name: str, keys: Mapping[str, Any], defaults: Mapping[str, Any]) -> Arm:
    """`defaults` are those that the settings had when the experiment began."""
    keys = dict(keys)

    def take(key: str) -> Any:
        value = keys.pop(key, None)
        return None if value == groups.CLEARED else value

    budget = Budget(*map(take, Budget.names()))
    if not budget.limits():
        raise UserError("Its runs would never end. Give a budget, such as cpu_minutes = 10.")
    deterministic = checks.checked("deterministic", take("deterministic") or False, bool)
    warm_start_from = take("warm_start_from")
    asked = RunSettings.from_user(None, keys)
    game, settings, source, _ = _checked_run(asked, warm_start_from, Call(budget, deterministic))
    kept = _earlier_defaults(settings, defaults)
    settings = _with_spare_play_that_is_left(game, settings.with_derived(kept), defaults)
    warm_start = source.snapshot if source else None
    measured = {
        n: asked.given.get(n) for n in measured_defaults(game).keys() - game.default_settings
    }
    # A stored run keeps what was measured for it, so a better rule for that changes no arm.
    left_open = [setting for setting, value in measured.items() if value is None]
    facts: list[Any] = [VERSION, name, _changed_settings(game, settings, defaults, left_open)]
    facts += [budget.limits(), deterministic]
    facts += [game.file and game.file.sha256, _plugin_sources(settings)]
    digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode())
    for _, weight in sorted(warm_start.weights.items()) if warm_start else ():
        digest.update(weight.tobytes())
    # `_changed_settings` cannot see an arm that sets one of these back to the default of `loop`.
    own = _own_defaults(settings)
    holding = own | {name: getattr(settings.loop, name) for name in own.keys() & asked.given.keys()}
    short = digest.hexdigest()[:10]
    digest.update(json.dumps(holding, sort_keys=True).encode())
    # Nor can it see an arm that gives a measured setting the value that it has in Go.
    for setting, value in sorted(measured.items()):
        if value == defaults[setting]:
            digest.update(setting.encode())
    full = digest.hexdigest()[:10]
    given = {**used_by(game.spec, kept), **asked.given}
    inherited = warm_start.network if warm_start else None
    return Arm(
        *(name, given, settings, budget, deterministic, warm_start_from, inherited, game),
        own_defaults=holding,
        fingerprint=short if holding == own else full,
        fingerprints=(short, full),
        measured=measured,
    )


def _checked_run(asked: RunSettings, warm_start_from: str | None, call: Call) -> "NewRun":
    """Refuses what `loop` would refuse for a new run."""
    # They need TensorFlow, which a process that only schedules or rates does not.
    from dual_net.steps.validator import check_plugins
    from rl_loop.run import creation

    new = creation.plan(asked, warm_start_from)
    seeded = new.settings.with_derived({"seed": 1})  # Each trial gets one.
    on_gpu = gpus.for_training(call.process_settings(seeded).device) > 0
    memory = RunMemory.of(seeded.with_derived(_own_defaults(seeded)), call, on_gpu)
    memory.require(memory.with_window_that_fits(seeded, new.game).training, 0, asked)
    check_plugins(seeded.network, seeded.training)
    return new


def _earlier_defaults(settings: RunSettings, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Those that differ from today's, unless the plan or the game has set them."""
    todays, already_set = RunSettings.of({}).as_dict(), {*settings.given, *settings.derived}
    return {n: v for n, v in defaults.items() if v != todays[n] and n not in already_set}


def _own_defaults(settings: RunSettings) -> dict[str, Any]:
    """The settings of `loop` that have other defaults in an experiment."""
    defaults: dict[str, Any] = {"report": False, "thin_models": False}
    # One core has no play to spare, but an idle core beside it would give some.
    if settings.process.cores in (None, 1):
        defaults["spare_play"] = "none"
    return defaults


def _with_spare_play_that_is_left(
    game: Game, settings: RunSettings, defaults: Mapping[str, Any]
) -> RunSettings:
    """A setting that is given at its default is held against spare play, so the arm differs."""
    usual, given = {**defaults, **game.default_settings}, settings.given
    spent_on = settings.loop.spare_play
    for use, names in ("reuse", ["reuse"]), ("search", ["readouts", "readout_schedule"]):
        if any(name in usual and given.get(name) == usual[name] for name in names):
            other_use = "search" if use == "reuse" else "reuse"
            spent_on = other_use if spent_on in ("both", other_use) else "none"
    return replace(settings, loop=replace(settings.loop, spare_play=spent_on))


def _changed_settings(
    game: Game, settings: RunSettings, defaults: Mapping[str, Any], left_open: list[str]
) -> dict[str, Any]:
    """Without those at their default, so that adding a setting to Kosumi changes no arm."""
    left_out = ["seed", *RuleSettings.names(), *left_open]
    values = {name: value for name, value in settings.as_dict().items() if name not in left_out}
    changed = {name: value for name, value in values.items() if value != defaults.get(name)}
    return changed | dict(game.changed_rules)


def _plugin_sources(settings: RunSettings) -> list[str]:
    """The modules of a user's own network, loss and targets, which are part of the arm."""
    names = settings.network.network, settings.training.extra_loss, settings.play.targets
    modules = (inspect.getmodule(plugins.load(name)) for name in names if name)
    paths = (getattr(module, "__file__", None) for module in modules)
    return [hashlib.sha256(Path(path).read_bytes()).hexdigest() for path in paths if path]


def check_one_game(arms: list[Arm]) -> None:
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
