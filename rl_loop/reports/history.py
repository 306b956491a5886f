"""What a report knows of a run: its metrics, ratings, opening policies and sample games."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dual_net.inference import model
from dual_net.inference.evaluator import Evaluator
from dual_net.settings import NetworkSettings
from dual_net.support import files, path_kinds
from dual_net.support.errors import UserError
from dual_net.support.types import Array
from rl_loop.ratings import bradley_terry
from rl_loop.run import metrics, rating_games
from rl_loop.run.directory import RunDir, spread
from selfplay import drawing, game_choice
from selfplay.game import Game
from selfplay.matches.statistics import Elo, score_of
from selfplay.settings import RuleSettings
from selfplay.transcripts import Transcript

OPENINGS = 8
SAMPLE_GAMES = 4
SWEEP_SHARE = 0.05


class Frame(NamedTuple):
    """A step of a replay. The first one sets the board up, and has no move."""

    text: str  # The move, as the game writes it.
    points: list[int]  # Where it is marked.
    changes: list[tuple[int, int]]  # Points, each with the piece that it holds from now on.


class SampleGame(NamedTuple):
    model: str
    transcript: Transcript
    frames: list[Frame]


@dataclass
class RunHistory:
    run: RunDir
    game: Game
    rules: RuleSettings
    lines: list[dict[str, Any]]
    models: list[model.Model]  # Some, spread over the run.
    damage: list[str]  # What is wrong with others.
    name_parts: int = 1  # How many parts at the end of its path tell it from the page's other runs.

    @classmethod
    def of(cls, run: RunDir, game: Game | files.PathLike | None = None) -> "RunHistory":
        """`game` is the run's game, or the file of a user's own. A built-in one needs neither."""
        settings = run.stored_settings()
        network = NetworkSettings.pick(settings)
        lines = [line for line in metrics.read(run.metrics) if "model" in line]
        models, damage = [], []
        for prefix in spread(list(run.generations().values()), OPENINGS):
            try:
                models.append(model.read(prefix))
            except model.DamagedModel as error:
                was_just_thinned = not path_kinds.file_of(prefix, ".json").exists()
                if not was_just_thinned:
                    damage.append(f"{error} The report leaves it out.")
        for loaded in models:
            if loaded.network.spec != network.spec:
                raise UserError(
                    f"{run.settings} has board_size {network.board_size} for {network.game}, but "
                    f"{loaded.path} has {loaded.network.board_size} for {loaded.network.game}. "
                    "A run cannot change its game, board or planes: set them back."
                )
        if not isinstance(game, Game):
            game = game_choice.game_of(network, game)
        return cls(run, game, RuleSettings.pick(settings), lines, models, damage)

    @property
    def name(self) -> str:
        return str(Path(*self.run.path.resolve().parts[-self.name_parts :]))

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
        """By model: the policy for the first move, [H, W], averaged over the symmetries."""
        spec, found = self.game.spec, {}
        planes = self.game.planes(self.game.start(self.game.rules_in(self.rules)))
        by_point = planes.reshape(spec.points, spec.planes)
        turned = by_point[spec.point_permutations].reshape(-1, *spec.input_shape)
        for loaded in self.models:
            policies = Evaluator(loaded, int8=False)(turned).policy
            mean = np.bincount(spec.move_permutations.ravel(), policies.ravel()) / len(turned)
            at_points = mean[: spec.moves - spec.extra_moves]
            found[loaded.name] = at_points.reshape(spec.height, spec.width, -1).sum(axis=2)
        return found

    def sample_games(self) -> list[SampleGame]:
        samples = []
        for folder in spread(sorted(self.run.transcripts.glob("*/")), SAMPLE_GAMES):
            games = (t for path in files.walk(folder) for t in self.game.read_transcripts(path))
            if (transcript := next(games, None)) and (frames := self._frames(transcript.moves)):
                samples.append(SampleGame(folder.name, transcript, frames))
        return samples

    def _frames(self, moves: Sequence[int]) -> list[Frame]:
        """Nothing if the moves are not those of a legal game."""
        game, state = self.game, self.game.start()
        frames = [Frame("", [], _changes(np.zeros(game.spec.points), game.pieces(state)))]
        for move in moves:
            if move not in game.legal_moves(state):
                return []
            text, points = game.write_move(state, move), drawing.points_of(game, state, move)
            before = game.pieces(state).copy()
            game.play(state, move)
            frames.append(Frame(text, points, _changes(before, game.pieces(state))))
        return frames


def _changes(before: Array, after: Array) -> list[tuple[int, int]]:
    changed = np.flatnonzero(before.ravel() != after.ravel())
    return list(zip(changed.tolist(), after.ravel()[changed].tolist(), strict=True))


class EloCurve(NamedTuple):
    history: RunHistory
    minutes: list[float]
    elos: list[Elo]
    zero: str  # The name of the player who is 0,
    zero_record: tuple[float, float]  # with its points and its games.
    gains: list[Elo]  # Of the last model over each one.

    @property
    def rests_on_a_sweep(self) -> bool:
        """Whether a model has won nearly every game against those before it."""
        points, games = self.zero_record
        steps = (b.estimate - a.estimate for a, b in itertools.pairwise(self.elos))
        return points <= SWEEP_SHARE * games or any(
            score_of(-step) <= SWEEP_SHARE for step in steps
        )


def elo_curves(histories: Sequence[RunHistory]) -> dict[int, list[EloCurve]]:
    """By readouts. Runs whose models have met share a zero; any other has its own."""
    stored = {
        r.seed: r
        for h in histories
        for r in rating_games.stored(h.run.path)
        if r.komi == h.rules.komi
    }
    curves: dict[int, list[EloCurve]] = {}
    for readouts in sorted({result.readouts for result in stored.values()}, reverse=True):
        players, points = rating_games.table([r for r in stored.values() if r.readouts == readouts])
        fit, linked = bradley_terry.fit(points), bradley_terry.linked(points)
        zeros: dict[int, str] = {}
        for history in histories:
            rated = [
                (line, players.index(identity))
                for line in history.lines
                if (identity := line["onnx_sha256"][: rating_games.IDENTITY_DIGITS]) in players
            ]
            if rated:
                first_line, first = rated[0]
                zero = next((other for other in zeros if linked[other, first]), first)
                zeros.setdefault(zero, str(Path(history.name, first_line["model"])))
                rated = [(line, index) for line, index in rated if linked[zero, index]]
                minutes = [line["run_seconds"] / 60 for line, _ in rated]
                elos = [fit.elo(index, zero) for _, index in rated]
                record = points[zero].sum(), (points + points.T)[zero].sum()
                gains = [fit.elo(rated[-1][1], index) for _, index in rated]
                curves.setdefault(readouts, []).append(
                    EloCurve(history, minutes, elos, zeros[zero], record, gains)
                )
    return curves
