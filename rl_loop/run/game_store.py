"""What a run has played: its totals, and the windows that training and validation draw from."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from dual_net.data import input_fn, record_files
from dual_net.data.replay_buffer import ReplayBuffer, window_size
from dual_net.data.schema import Rows
from dual_net.directories.path_kinds import PlayedFile
from dual_net.settings import TrainSettings
from rl_loop.run import metrics
from rl_loop.run.directory import RunDir
from rl_loop.run.holdout_sample import HoldoutSample
from selfplay.actors.game_writer import GameWriter
from selfplay.actors.messages import FinishedGame
from selfplay.game.interface import Game

RECENT_GAMES = 500


def _cpu_seconds_of(run: RunDir) -> float:
    """For the metrics of the first release, which have the time by phase but not this total."""
    phases = (line.get("seconds", {}) for line in metrics.read(run.metrics))
    return float(sum(s.get("total", 0) - s.get("wait", 0) + s.get("selfplay", 0) for s in phases))


def _held_out_beside(
    window: int, played: Sequence[PlayedFile], held_out: Sequence[PlayedFile]
) -> int:
    """About how many positions were held out while the newest `window` were played."""
    models, found = set(), 0
    for file in reversed(played):
        models.add(file.path.parent.name)
        if (found := found + file.rows) >= window:
            break
    trained_on, kept_out = (
        sum(file.rows for file in stored if file.path.parent.name in models)
        for stored in (played, held_out)
    )
    return round(window * kept_out / max(trained_on, 1))


class GameStore:
    def __init__(
        self, run: RunDir, game: Game, training: TrainSettings, recorded: Mapping[str, Any]
    ) -> None:
        """Loads the run's newest records. `recorded` is its last line of metrics."""
        self._spec, self._training = game.spec, training
        self.earlier_seconds: float = recorded.get("run_seconds", 0.0)
        self.earlier_cpu_seconds: float = recorded.get("cpu_seconds") or _cpu_seconds_of(run)
        self.writer = GameWriter(run.destination(game))
        played, held_out = run.record_files(holdout=False), run.record_files(holdout=True)
        # The metrics remember games that the user has deleted since.
        unrecorded = {f for f in played + held_out if f.written > recorded.get("time", 0)}
        self.games = max(
            sum(file.games for file in played + held_out),
            sum(file.games for file in unrecorded) + recorded.get("games", 0),
        )
        self.positions = max(
            sum(file.rows for file in played),
            sum(file.rows for file in unrecorded.intersection(played))
            + recorded.get("positions", 0),
        )
        self.window = ReplayBuffer(game.spec)
        size = window_size(self.positions, training)
        for rows in self._newest_rows(played, size):
            self.window.add(rows, size)
        self._holdout = HoldoutSample(game.spec)
        self._load_holdout(held_out, _held_out_beside(len(self.window), played, held_out))
        self._recent: deque[tuple[float, int]] = deque(maxlen=RECENT_GAMES)

    @property
    def _window_start(self) -> int:
        return self.positions - len(self.window)

    def _newest_rows(self, stored: Sequence[PlayedFile], count: int) -> Iterator[Rows]:
        """The last `count` rows of the files that are intact, oldest first."""
        spec, paths, excess = self._spec, [], -count
        for file in record_files.intact((file.path for file in reversed(stored)), spec):
            paths.append(file.path)
            if (excess := excess + file.examples) >= 0:
                break
        for rows in input_fn.read_rows(paths[::-1], spec):
            yield rows[max(excess, 0) :]
            excess -= len(rows)

    def _load_holdout(self, held_out: Sequence[PlayedFile], count: int) -> None:
        """The files do not say when each game ended, so the rows are spread over the window."""
        places = np.linspace(self._window_start, self.positions, count)
        for rows in self._newest_rows(held_out, count):
            self._holdout.add(rows, places[: len(rows)], self._window_start)
            places = places[len(rows) :]

    def add(self, game: FinishedGame) -> None:
        self.writer.add(game)
        self.games += 1
        self._recent.append((game.outcome, game.moves))
        if game.holdout:
            places = np.full(len(game.rows), self.positions)
            self._holdout.add(game.rows, places, self._window_start)
        else:
            self.positions += len(game.rows)
            self.window.add(game.rows, window_size(self.positions, self._training))

    def holdout_rows(self) -> Rows:
        """Held-out positions of the same age as those that training draws from."""
        return self._holdout.rows(self._window_start)

    def figures(self) -> dict[str, float]:
        figures: dict[str, float] = {
            "games": self.games,
            "positions": self.positions,
            "window": len(self.window),
        }
        if count := len(self._recent):
            mean = sum(outcome for outcome, _ in self._recent) / count
            if self._spec.has_one_player:
                figures["mean_return"] = mean
            else:
                figures["black_win_rate"] = (mean + 1) / 2
                figures["draw_rate"] = sum(outcome == 0 for outcome, _ in self._recent) / count
            figures["game_length"] = sum(moves for _, moves in self._recent) / count
        return figures
