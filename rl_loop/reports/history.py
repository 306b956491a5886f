"""What a report knows of a run: its metrics, ratings, opening policies and sample games."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dual_net.directories import path_kinds
from dual_net.inference import model
from dual_net.inference.evaluator import Evaluator
from dual_net.rules import rules_in
from kosumi_support import files
from kosumi_support.types import Array
from rl_loop.ratings import bradley_terry
from rl_loop.ratings.fit import Measure, measure_of
from rl_loop.ratings.strengths import strengths_of
from rl_loop.reports import sample_games
from rl_loop.run import generation_log, rating_games
from rl_loop.run.directory import RunDir, spread
from rl_loop.settings import RunSettings
from selfplay.game import choice
from selfplay.game.interface import Game
from selfplay.matches.statistics import Interval, score_of

OPENINGS = 8
SWEEP_SHARE = 0.05


@dataclass
class RunHistory:
    run: RunDir
    game: Game
    settings: RunSettings
    lines: list[dict[str, Any]]
    models: list[model.Model]  # Some, spread over the run.
    damage: list[str]  # What is wrong with others.
    name_parts: int = 1  # How many parts at the end of its path tell it from the page's other runs.

    @classmethod
    def of(cls, run: RunDir, game: Game | files.PathLike | None = None) -> "RunHistory":
        """`game` is the run's game, or the file of a user's own. A built-in one needs neither."""
        settings, lines = run.settings(), generation_log.read(run)
        models, damage = [], []
        for prefix in spread(list(run.generations().values()), OPENINGS):
            try:
                models.append(model.read(prefix))
            except model.DamagedModel as error:
                was_just_thinned = not path_kinds.file_of(prefix, ".json").exists()
                if not was_just_thinned:
                    damage.append(f"{error} The report leaves it out.")
        if not isinstance(game, Game):
            game = choice.game_of(settings.network, game)
        game = choice.with_rules(game, rules_in(settings), {})
        return cls(run, game, settings, lines, models, damage)

    @property
    def name(self) -> str:
        return str(Path(*self.run.path.resolve().parts[-self.name_parts :]))

    @property
    def measure(self) -> Measure:
        return measure_of(self.game.spec)

    def series(self, key: str, part: str | None = None) -> tuple[list[float], list[float]]:
        """Minutes and values, over the lines that have the key."""
        pairs = [(line, (line.get(part) or {} if part else line).get(key)) for line in self.lines]
        known = [(line["run_seconds"] / 60, value) for line, value in pairs if value is not None]
        return [minutes for minutes, _ in known], [value for _, value in known]

    def seconds(self, lines: Sequence[dict[str, Any]] | None = None) -> Counter[str]:
        """The time by phase, summed over these lines or else over all."""
        total: Counter[str] = Counter()
        for line in self.lines if lines is None else lines:
            total.update(line["seconds"])
        return total

    def growth(self) -> list[tuple[float, str]]:
        """The minute at which each larger network was first exported, and its size."""
        sizes = [
            (line["run_seconds"] / 60, line["blocks"], line["channels"]) for line in self.lines
        ]
        return [
            (minute, f"{blocks}\N{MULTIPLICATION SIGN}{channels}")
            for (_, *before), (minute, blocks, channels) in itertools.pairwise(sizes)
            if before != [blocks, channels]
        ]

    def openings(self) -> dict[str, Array]:
        """By model: the policy for the first move, [H, W], averaged over the symmetries.

        There is none where the moves belong to no point, or where chance moves first.
        """
        spec, found = self.game.spec, {}
        if not spec.moves_per_point or self.game.is_chance(self.game.start()):
            return {}
        start = self.game.start()
        by_point = self.game.planes(start).reshape(spec.points, spec.planes)
        turned = by_point[spec.point_permutations].reshape(-1, *spec.input_shape)
        for loaded in self.models:
            policies = Evaluator(loaded, int8=False)(turned).policy
            mean = np.bincount(spec.move_permutations.ravel(), policies.ravel()) / len(turned)
            at_points = self.game.policy_by_move(start, mean)[: spec.moves - spec.extra_moves]
            found[loaded.name] = at_points.reshape(spec.height, spec.width, -1).sum(axis=2)
        return found

    def sample_games(self) -> list[sample_games.SampleGame]:
        return sample_games.of_run(self.run, self.game)


class StrengthCurve(NamedTuple):
    """The models of one run that a chain of games joins."""

    history: RunHistory
    readouts: int
    minutes: list[float]
    strengths: list[Interval]
    zero: str | None  # The name of the player whose Elo is 0,
    zero_record: tuple[float, float]  # with its points and its games.
    gains: list[Interval]  # Of the last model over each one,
    evidence: list[float]  # and how many games between the two would tell as much.

    @property
    def rests_on_a_sweep(self) -> bool:
        """Whether a model has won nearly every game against those before it."""
        points, games = self.zero_record
        steps = (b.estimate - a.estimate for a, b in itertools.pairwise(self.strengths))
        return points <= SWEEP_SHARE * games or any(
            score_of(-step) <= SWEEP_SHARE for step in steps
        )


def strength_curves(histories: Sequence[RunHistory]) -> dict[int, list[StrengthCurve]]:
    """By readouts, the most first. Curves whose models have met share a zero."""
    stored = {
        result.seed: result
        for history in histories
        for result in rating_games.stored_for(history.game, history.run.path)
        if result.rules_of(history.game) == history.game.rules
    }
    by_readouts = {
        readouts: list(_curves(histories, [r for r in stored.values() if r.readouts == readouts]))
        for readouts in sorted({result.readouts for result in stored.values()}, reverse=True)
    }
    return {readouts: curves for readouts, curves in by_readouts.items() if curves}


def _curves(
    histories: Sequence[RunHistory], results: Sequence[rating_games.Result]
) -> Iterator[StrengthCurve]:
    """`results` are all at the same readouts."""
    players, points, _, fit, linked = strengths = strengths_of(histories[0].game, results)
    games = points + points.T
    # Had every match been even, n games would leave a variance of 4 / n.
    if_even = bradley_terry.fit(games / 2)
    zeros: dict[int, str] = {}
    for history in histories:
        left = [
            (line, players.index(identity))
            for line in history.lines
            if (identity := rating_games.identity_in(line)) in players
        ]
        while left:
            first_line, first = left[0]
            zero = next((other for other in zeros if linked[other, first]), first)
            zeros.setdefault(zero, str(Path(history.name, first_line["model"])))
            rated = [(line, index) for line, index in left if linked[zero, index]]
            left = [(line, index) for line, index in left if not linked[zero, index]]
            _, last = rated[-1]
            yield StrengthCurve(
                history,
                results[0].readouts,
                minutes=[line["run_seconds"] / 60 for line, _ in rated],
                strengths=[fit.interval(index, strengths.zero_at(zero)) for _, index in rated],
                zero=None if strengths.zero_at(zero) is None else zeros[zero],
                zero_record=(points[zero].sum(), games[zero].sum()),
                gains=[fit.interval(last, index) for _, index in rated],
                evidence=[4 / max(if_even.variance(last, index), 1e-9) for _, index in rated],
            )
