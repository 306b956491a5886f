"""Where things are in a run directory."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from dual_net import files, model, options
from dual_net.errors import UserError
from rl_loop.settings import GROUPS
from selfplay import storage

GENERATION_NAME = re.compile(r"(\d{6,})(-bootstrap)?")


class StoredFile(NamedTuple):
    path: Path
    written: float  # Unix time.
    games: int
    rows: int


@dataclass(frozen=True)
class RunDir:
    path: Path

    @classmethod
    def open(cls, run_dir: files.PathLike) -> Self:
        run = cls(files.local_run_dir(run_dir))
        if not run.exists():
            raise UserError(f"{run.path} is not a run directory. `loop {run.path}` makes one.")
        return run

    def exists(self) -> bool:
        return self.settings.is_file()

    @property
    def settings(self) -> Path:
        return self.path / "settings.toml"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def rating_games(self) -> Path:
        return self.path / "ratings.jsonl"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def work(self) -> Path:
        return self.path / model.WORK_DIR

    @property
    def models(self) -> Path:
        return self.path / model.MODELS_DIR

    @property
    def games(self) -> storage.Destination:
        data = self.path / "data"
        return storage.Destination(data / "selfplay", data / "holdout", self.path / "sgf", True)

    def stored_settings(self) -> dict[str, Any]:
        return options.read(self.settings, GROUPS) if self.exists() else {}

    def model_prefix(self, generation: int) -> Path:
        return self.models / (f"{generation:06}" if generation else "000000-bootstrap")

    def generations(self) -> dict[int, Path]:
        """The prefix of each generation's model, oldest first."""
        names = ((GENERATION_NAME.fullmatch(p.name), p) for p in model.prefixes_in(self.models))
        return {int(match[1]): prefix for match, prefix in names if match}

    def record_files(self, holdout: bool) -> list[StoredFile]:
        """Oldest first. No file is opened, so this is quick in a long run."""
        directory = self.games.holdout if holdout else self.games.records
        assert directory is not None
        named = ((path, storage.facts_in_name(path)) for path in files.walk(directory))
        return [StoredFile(path, *facts) for path, facts in named if facts]

    def clear_leftovers(self) -> None:
        for folder in (self.models, *self.path.glob("data/*/*/"), *self.path.glob("sgf/*/")):
            files.clear_leftovers(folder)


def spread(paths: Sequence[Path], count: int, also: Iterable[Path] = ()) -> list[Path]:
    """The newest of a run's models or folders, `also`, and up to `count` in all with others."""
    chosen = {paths.index(path) for path in (*also, *paths[-1:])}
    while len(chosen) < min(count, len(paths)):
        # A run changes fastest at its start, so distance is measured in square roots.
        chosen.add(max(range(len(paths)), key=lambda i: min(abs(i**0.5 - c**0.5) for c in chosen)))
    return [paths[index] for index in sorted(chosen)]
