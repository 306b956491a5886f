"""A plan with a table [vary]: its settings and values, and the arms that it comes to."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kosumi_support import checks, files
from kosumi_support.errors import UserError
from kosumi_support.settings import groups, user_files
from rl_loop.experiments.arms import ARM_KEYS, Arm, arm_of, check_one_game, keys_of
from rl_loop.experiments.plan import Plan, Written
from rl_loop.experiments.sweeps import design
from rl_loop.run import metrics

DESIGN = "design.json"
USUAL_RUNS, MOST_RUNS = 32, 256
MOST_SETTINGS, MOST_VALUES = 32, 8
SPARE_RUNS = 2  # Beyond one for each term of the fit. They show how much runs vary.
# With fewer games, the luck of the matches would add much to that of the seeds.
RATING_GAMES = 1000
FRESH_SEEDS = 1000  # The confirming runs have the seeds from so many after the first.
BASELINE, BEST = "baseline", "best"


class Sweep:
    def __init__(self, written: Written, out: Path) -> None:
        """Checks every run. It keeps those that `out` has begun, and writes nothing."""
        self._written = written
        if "arms" in written.table:
            raise UserError(f"In {written.name}: Give either arms or [vary], not both.")
        self._settings, self._common = written.shared(["vary", "runs"], rating_games=RATING_GAMES)
        with user_files.mistakes_in(written.name):
            self.vary = _checked_vary(written.table["vary"], written.table)
            self.sizes = [len(values) for values in self.vary.values()]
            runs = _checked_runs(written.table.get("runs"), self.sizes)
        self.design = design.choose(self.sizes, runs, self._stored_design(out))
        arms = [self._arm(f"run {n + 1}", row, n) for n, row in enumerate(self.design.tolist())]
        self._baseline = self._arm(BASELINE, [0] * len(self.sizes), FRESH_SEEDS)
        check_one_game([self._baseline, *arms])
        # Each run is an arm of one seed.
        self.search = Plan(written.text, replace(self._settings, seeds=1, rating_points=1), arms)

    def values_of(self, row: Sequence[int]) -> dict[str, Any]:
        return {name: values[v] for (name, values), v in zip(self.vary.items(), row, strict=True)}

    def confirmation(self, best: Sequence[int]) -> Plan:
        arms = [self._baseline, self._arm(BEST, best, FRESH_SEEDS)]
        return Plan(self._written.text, self._settings, arms)

    def store_design(self, out: Path) -> None:
        runs = list(map(self.values_of, self.design.tolist()))
        stored = {"format_version": metrics.FORMAT_VERSION, "runs": runs}
        files.write(out / DESIGN, json.dumps(stored).encode())

    def _stored_design(self, out: Path) -> list[list[int]]:
        """The runs of an earlier call, unless the plan has lost a value or has other settings."""
        runs = metrics.last(out / DESIGN).get("runs", [])
        if any(run.keys() != self.vary.keys() for run in runs):
            return []
        try:
            return [[values.index(run[name]) for name, values in self.vary.items()] for run in runs]
        except ValueError:
            return []

    def _arm(self, name: str, row: Sequence[int], seeds_later: int) -> Arm:
        values = self.values_of(row)
        with user_files.mistakes_in(f"the run with {in_words(values)}, of {self._written.name}"):
            keys = self._common | keys_of(values, self._written.folder)
            first_seed = checks.checked("seed", keys.get("seed", 1), int)
            return arm_of(name, keys | {"seed": first_seed + seeds_later}, self._written.defaults)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def in_words(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {as_text(value)}" for name, value in values.items())


def _checked_vary(table: Any, shared: Mapping[str, Any]) -> dict[str, list[Any]]:
    if not (isinstance(table, dict) and 1 <= len(table) <= MOST_SETTINGS):
        raise UserError(f"[vary] takes 1 to {MOST_SETTINGS} lines, such as reuse = [4, 8].")
    vary = user_files.with_underscores(table, "[vary]")
    for name, values in vary.items():
        if not isinstance(values, list):
            raise UserError(
                f"{name} is in [vary], but has no list. To fix it, move it above [vary]."
            )
        groups.refuse_unknown([name], ARM_KEYS, " in [vary]")
        if name == "seed":
            raise UserError("Each run has a seed of its own already. Take seed out of [vary].")
        if name in shared:
            raise UserError(f"{name} is both fixed and in [vary]. Remove one of them.")
        if not 2 <= len(values) <= MOST_VALUES:
            raise UserError(f"{name} in [vary] needs 2 to {MOST_VALUES} values.")
        if any(value in values[:index] for index, value in enumerate(values)):
            raise UserError(f"{name} in [vary] has a value twice.")
    return vary


def _checked_runs(runs: Any, sizes: Sequence[int]) -> int:
    """A whole grid is always enough, though with one setting it leaves no interval."""
    least = design.term_count(sizes) + SPARE_RUNS
    if runs is None:
        return max(USUAL_RUNS, least)
    count: int = checks.checked("runs", runs, int, (2, MOST_RUNS))
    if count < (least := min(least, math.prod(sizes))):
        raise UserError(f"So many values take {least} runs at least. Raise runs, or vary less.")
    return count
