"""Writes finished games to disk, many to a file."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from dual_net.data import tfrecord_writer
from dual_net.directories import path_kinds
from kosumi_support import checks, files
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath
from selfplay.actors.messages import FinishedGame

FLUSH_SECONDS = 20
FLUSH_ROWS = 4096
DEFAULT_HOLDOUT = 0.05


@dataclass(frozen=True)
class Destination:
    records: AnyPath
    holdout: AnyPath | None = None
    transcripts: AnyPath | None = None
    # A run has a folder for each model, and one file of transcripts for each record file.
    by_model: bool = False


def destination(
    output_dir: files.PathLike,
    holdout_dir: files.PathLike | None,
    holdout_pct: float | None,
    sgf_dir: files.PathLike | None = None,
) -> tuple[Destination, float]:
    """Checks a command's directories, and settles its share of holdout games."""
    if holdout_pct is None:
        holdout_pct = 0.0 if holdout_dir is None else DEFAULT_HOLDOUT
    holdout_pct = checks.checked("holdout_pct (a fraction)", holdout_pct, float, (0, 1))
    if holdout_pct and holdout_dir is None:
        raise UserError("--holdout_pct needs --holdout_dir, where those games go.")
    holdout, sgf = (None if d is None else files.output_dir(d) for d in (holdout_dir, sgf_dir))
    records = files.output_dir(output_dir)
    if holdout and holdout.resolve() == records.resolve():
        raise UserError("--holdout_dir is the output directory. Give holdout games their own.")
    return Destination(records, holdout, sgf), holdout_pct or 0.0


class GameWriter:
    def __init__(self, where: Destination) -> None:
        self._where = where
        self._pending: dict[tuple[str, bool], list[FinishedGame]] = defaultdict(list)
        self._pending_rows = 0
        self._flushed_at = time.monotonic()
        self.games = self.positions = self.holdout_games = 0

    def add(self, game: FinishedGame) -> None:
        self._pending[game.model, game.holdout].append(game)
        self._pending_rows += len(game.rows)
        self.games += 1
        self.positions += len(game.rows)
        self.holdout_games += game.holdout

    def flush_if_due(self) -> None:
        if self._pending_rows >= FLUSH_ROWS or time.monotonic() - self._flushed_at > FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        for group in list(self._pending):
            self._write(self._pending[group])
            del self._pending[group]
        self._pending_rows, self._flushed_at = 0, time.monotonic()

    def _write(self, games: Sequence[FinishedGame]) -> None:
        where, holdout = self._where, games[0].holdout
        folder = games[0].model if where.by_model else ""
        name = path_kinds.record_stem(len(games), sum(len(game.rows) for game in games))
        ending = games[0].transcript_ending
        if where.transcripts and where.by_model:
            text = "".join(game.transcript for game in games)
            files.write(where.transcripts / folder / f"{name}{ending}", text.encode())
        elif where.transcripts:
            for game in games:
                path = where.transcripts / f"{files.unique_name()}{ending}"
                files.write(path, game.transcript.encode())
        directory = where.holdout if holdout and where.holdout else where.records
        tfrecord_writer.write(
            directory / folder / f"{name}.tfrecord.zz", (game.records for game in games)
        )
