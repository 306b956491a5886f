"""What a run has played: its totals, and the windows that training and validation draw from."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from dual_net.data import input_fn, record_files
from dual_net.data.replay_buffer import ReplayBuffer, window_size
from dual_net.steps.validator import RECENT_ROWS
from dual_net.steps.working_dir import WorkingDir
from dual_net.support.path_kinds import PlayedFile
from rl_loop.run import metrics
from rl_loop.run.directory import RunDir
from selfplay.actors.game_writer import GameWriter
from selfplay.actors.messages import FinishedGame

RECENT_GAMES = 500


def _cpu_seconds_of(run: RunDir) -> float:
    """For the metrics of the first release, which have the time by phase but not this total."""
    phases = (line.get("seconds", {}) for line in metrics.read(run.metrics))
    return float(sum(s.get("total", 0) - s.get("wait", 0) + s.get("selfplay", 0) for s in phases))


class GameStore:
    def __init__(self, run: RunDir, work: WorkingDir, recorded: Mapping[str, Any]) -> None:
        """Takes up the run's records. `recorded` is its last line of metrics."""
        self.work = work
        self.earlier_seconds: float = recorded.get("run_seconds", 0.0)
        self.earlier_cpu_seconds: float = recorded.get("cpu_seconds") or _cpu_seconds_of(run)
        self.writer = GameWriter(run.games, work.network.spec)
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
        self.window = self._window_of(played, window_size(self.positions, work.training))
        self.holdout = self._window_of(held_out, RECENT_ROWS)
        self._recent: deque[tuple[float, int]] = deque(maxlen=RECENT_GAMES)

    def _window_of(self, stored: Sequence[PlayedFile], size: int) -> ReplayBuffer:
        network, paths, found = self.work.network, [], 0
        for file in record_files.intact((file.path for file in reversed(stored)), network.spec):
            paths.append(file.path)
            if (found := found + file.examples) >= size:
                break
        window = ReplayBuffer(network.spec)
        for rows in input_fn.read_rows(paths[::-1], network.spec):
            window.add(rows, size)
        return window

    def add(self, game: FinishedGame) -> None:
        self.writer.add(game)
        self.games += 1
        self._recent.append((game.outcome, game.moves))
        if game.holdout:
            self.holdout.add(game.rows, RECENT_ROWS)
        else:
            self.positions += len(game.rows)
            self.window.add(game.rows, window_size(self.positions, self.work.training))

    def figures(self) -> dict[str, float]:
        figures: dict[str, float] = {
            "games": self.games,
            "positions": self.positions,
            "window": len(self.window),
        }
        if count := len(self._recent):
            figures["black_win_rate"] = sum(outcome + 1 for outcome, _ in self._recent) / 2 / count
            figures["game_length"] = sum(moves for _, moves in self._recent) / count
        return figures
