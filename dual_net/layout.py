"""What a path is: the names that mark a working directory and a run."""

import re
from pathlib import Path
from typing import NamedTuple

from dual_net import files

# In a working directory.
WORK_SETTINGS = "estimator.toml"
CHECKPOINT_PREFIX = "model.ckpt-"

# In a run directory.
RUN_SETTINGS = "settings.toml"
RUN_METRICS = "metrics.jsonl"
WORK_DIR = "work"
MODELS_DIR = "models"
SELFPLAY_DIR = "data/selfplay"
HOLDOUT_DIR = "data/holdout"

RECORD_NAME = re.compile(r"(\d+)-.*-(\d+)games-(\d+)rows\.tfrecord\.zz")


def is_working_dir(path: Path) -> bool:
    """Also one that has lost its settings, so that this can be said."""
    has_checkpoint = path.is_dir() and any(path.glob(f"{CHECKPOINT_PREFIX}*.index"))
    return has_checkpoint or (path / WORK_SETTINGS).is_file()


def run_around(directory: Path) -> Path | None:
    """The run that `directory` is the working directory or the folder of models of, if any.

    The metrics tell a run from a folder in which a user keeps a settings.toml of their own.
    """
    directory = directory.resolve()
    has_its_name = directory.name in (WORK_DIR, MODELS_DIR)
    marks = (directory.parent / name for name in (RUN_SETTINGS, RUN_METRICS))
    return directory.parent if has_its_name and all(mark.is_file() for mark in marks) else None


class PlayedFile(NamedTuple):
    """A record file that self-play wrote, as its name describes it."""

    path: Path
    written: float  # Unix time.
    games: int
    rows: int


def record_stem(games: int, rows: int) -> str:
    return f"{files.unique_name()}-{games}games-{rows}rows"


def played_files(directory: Path) -> list[PlayedFile]:
    """Oldest first. No file is opened, so this is quick in a long run."""
    matches = ((path, RECORD_NAME.fullmatch(path.name)) for path in files.walk(directory))
    return [PlayedFile(path, int(m[1]) / 1e6, int(m[2]), int(m[3])) for path, m in matches if m]
