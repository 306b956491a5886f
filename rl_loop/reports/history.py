"""What a report knows of a run: its metrics, ratings, opening policies and sample games."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from dual_net import symmetries
from dual_net.inference import model
from dual_net.inference.evaluator import Evaluator
from dual_net.settings import NetworkSettings
from dual_net.support import files, paths
from dual_net.support.errors import UserError
from dual_net.support.types import Array
from rl_loop.ratings import bradley_terry
from rl_loop.run import metrics, rating_games
from rl_loop.run.directory import RunDir, spread
from selfplay.games.go import rules
from selfplay.games.go.history import History, IllegalMove
from selfplay.games.go.planes import planes_of
from selfplay.games.go.sgf import reader
from selfplay.games.go.sgf.reader import Move, SgfGame
from selfplay.matches.statistics import Elo
from selfplay.settings import RuleSettings

OPENINGS = 8
SAMPLE_GAMES = 4


class SampleGame(NamedTuple):
    model: str
    game: SgfGame
    frames: list[str]  # The board after each move: X, O or . for each point.


@dataclass
class RunHistory:
    run: RunDir
    size: int
    komi: float
    lines: list[dict[str, Any]]
    models: list[model.Model]  # Some, spread over the run.
    damage: list[str]  # What is wrong with others.

    @classmethod
    def of(cls, run: RunDir) -> "RunHistory":
        settings = run.stored_settings()
        size, komi = NetworkSettings.pick(settings).board_size, RuleSettings.pick(settings).komi
        lines = [line for line in metrics.read(run.metrics) if "model" in line]
        models, damage = [], []
        for prefix in spread(list(run.generations().values()), OPENINGS):
            try:
                models.append(model.read(prefix))
            except model.DamagedModel as error:
                was_just_thinned = not paths.file_of(prefix, ".json").exists()
                if not was_just_thinned:
                    damage.append(f"{error} The report leaves it out.")
        for loaded in models:
            if loaded.network.board_size != size:
                raise UserError(
                    f"{run.settings} has board_size {size}, but {loaded.path} has "
                    f"{loaded.network.board_size}. A run cannot change its board: set it back."
                )
        return cls(run, size, komi, lines, models, damage)

    @property
    def name(self) -> str:
        return self.run.path.resolve().name

    def series(self, key: str, part: str | None = None) -> tuple[list[float], list[float]]:
        """Minutes and values, over the lines that have the key."""
        pairs = [(line, (line.get(part) or {} if part else line).get(key)) for line in self.lines]
        known = [(line["run_seconds"] / 60, value) for line, value in pairs if value is not None]
        return [minutes for minutes, _ in known], [value for _, value in known]

    def openings(self) -> dict[str, Array]:
        """By model: the policy on the empty board, [N, N], averaged over the symmetries."""
        found = {}
        for loaded in self.models:
            planes = planes_of(rules.new_board(self.size, self.komi), loaded.network)
            policy = Evaluator(loaded, int8=False)(planes[None]).policy[0]
            mean = policy[symmetries.permutations(self.size)].mean(axis=0)
            found[loaded.name] = mean[:-1].reshape(self.size, self.size)
        return found

    def sample_games(self) -> list[SampleGame]:
        folders = sorted(self.run.path.glob("sgf/*/"))
        samples = []
        for folder in spread(folders, SAMPLE_GAMES):
            games = (game for path in files.walk(folder) for game in reader.read(path, self.size))
            if game := next((game for game in games if isinstance(game, SgfGame)), None):
                with contextlib.suppress(IllegalMove):
                    samples.append(SampleGame(folder.name, game, self._frames(game)))
        return samples

    def _frames(self, game: SgfGame) -> list[str]:
        history, frames = History(self.size, self.komi), ["." * self.size**2]
        for step in game.steps:
            if isinstance(step, Move):
                history.play(*step)
                frames.append("".join("O.X"[s + 1] for s in history.board.stones[: self.size**2]))
        return frames


class EloCurve(NamedTuple):
    history: RunHistory
    minutes: list[float]
    elos: list[Elo]
    zero: str  # The name of the player who is 0.


def elo_curves(histories: Sequence[RunHistory]) -> dict[int, list[EloCurve]]:
    """By readouts. Runs whose models have met share a zero; any other has its own."""
    stored = {r.seed: r for h in histories for r in rating_games.stored(h.run) if r.komi == h.komi}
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
                curves.setdefault(readouts, []).append(
                    EloCurve(history, minutes, elos, zeros[zero])
                )
    return curves
