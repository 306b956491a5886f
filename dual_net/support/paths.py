"""What a path is: a run, a working directory, a checkpoint or a model, and the names within."""

import enum
import re
from pathlib import Path
from typing import NamedTuple

from dual_net.support import files

MODEL_FILE_ENDING = re.compile(r"\.(json|onnx|index|meta|data-\d+-of-\d+)$")
MINIGO_ENDINGS = (".pb", ".minigo")
PRETRAINED = "pretrained"  # The name of the model that comes with Kosumi.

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


class Kind(enum.Enum):
    RUN = enum.auto()
    WORKING_DIR = enum.auto()
    CHECKPOINT = enum.auto()
    MODEL = enum.auto()  # Its prefix, or any of its files.
    MINIGO_MODEL = enum.auto()
    FOLDER_OF_MODELS = enum.auto()
    OTHER = enum.auto()


def kind_of(path: Path) -> Kind:
    if path.is_file() and path.suffix.lower() in MINIGO_ENDINGS:
        return Kind.MINIGO_MODEL
    if file_of(prefix_of(path), ".json").is_file():
        return Kind.MODEL
    if path.name.startswith(CHECKPOINT_PREFIX) and is_working_dir(path.parent):
        return Kind.CHECKPOINT
    if is_working_dir(path):
        return Kind.WORKING_DIR
    if is_run(path):
        return Kind.RUN
    return Kind.FOLDER_OF_MODELS if prefixes_in(models_folder(path)) else Kind.OTHER


def is_run(path: Path) -> bool:
    return (path / RUN_SETTINGS).is_file()


def models_folder(directory: Path) -> Path:
    """A directory's `models` if that holds any, as in a run, and else the directory itself."""
    return directory / MODELS_DIR if prefixes_in(directory / MODELS_DIR) else directory


def file_of(prefix: Path, ending: str) -> Path:
    return prefix.parent / (prefix.name + ending)


def prefix_of(path: Path) -> Path:
    """The prefix of the model or checkpoint that `path` is a file of, or is itself."""
    if file_of(path, ".json").is_file():
        return path
    return path.parent / MODEL_FILE_ENDING.sub("", path.name)


def prefixes_in(directory: Path) -> list[Path]:
    """A directory's models, oldest first if their names are numbered."""
    stems = (path.with_suffix("") for path in directory.glob("[!.]*.json"))
    prefixes = [s for s in stems if any(file_of(s, end).exists() for end in (".onnx", ".meta"))]
    return sorted(prefixes, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path.name))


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
