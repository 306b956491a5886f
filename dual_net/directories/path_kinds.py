"""What a path is: a run, a working directory, a checkpoint or a model, and the names within."""

import enum
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from kosumi_support import file_system, files
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath, SamePath

MODEL_FILE_ENDING = re.compile(r"\.(json|onnx|index|meta|data-\d+-of-\d+)$")
MINIGO_ENDINGS = (".pb", ".minigo")

# The models that come with Kosumi: the prefix for each word that a user may give in its place.
PRETRAINED_DIR = Path(__file__).parent.parent / "pretrained"
FOR_ANY_BOARD, FOR_LARGE_BOARDS = "pretrained", "pretrained-19x19"
PRETRAINED = {
    FOR_ANY_BOARD: PRETRAINED_DIR / "kosumi-9x9",
    "pretrained-9x9": PRETRAINED_DIR / "kosumi-9x9",
    FOR_LARGE_BOARDS: PRETRAINED_DIR / "kosumi-19x19",
    "pretrained-chess": PRETRAINED_DIR / "kosumi-chess",
}
LARGE_BOARD = 14  # The smallest board on which the model of 19x19 outscored that of 9x9.

# In a working directory.
WORK_SETTINGS = "estimator.toml"
CHECKPOINT_PREFIX = "model.ckpt-"
CHECKPOINT_NAME = re.compile(rf"{CHECKPOINT_PREFIX}\d+")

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


def as_word(name: files.PathLike) -> str | None:
    """`name` if it is the word for a pretrained model. A Path is always a path."""
    return name if isinstance(name, str) and name in PRETRAINED else None


def name_on_board(name: files.PathLike, board_size: int | None) -> files.PathLike:
    """What a MODEL means on a board of that size. Only the word `pretrained` depends on it."""
    is_large = board_size is not None and board_size >= LARGE_BOARD
    return FOR_LARGE_BOARDS if name == FOR_ANY_BOARD and is_large else name


def path_named(name: files.PathLike) -> AnyPath:
    """The path that a user means by a MODEL."""
    return PRETRAINED[word] if (word := as_word(name)) else files.path_of(name)


def kind_of(path: AnyPath) -> Kind:
    if file_system.is_file(path) and path.suffix.lower() in MINIGO_ENDINGS:
        return Kind.MINIGO_MODEL
    if file_system.is_file(file_of(prefix_of(path), ".json")):
        return Kind.MODEL
    if path.name.startswith(CHECKPOINT_PREFIX) and is_working_dir(path.parent):
        return Kind.CHECKPOINT
    if is_working_dir(path):
        return Kind.WORKING_DIR
    if is_run(path):
        return Kind.RUN
    return Kind.FOLDER_OF_MODELS if prefixes_in(models_folder(path)) else Kind.OTHER


def is_run(path: AnyPath) -> bool:
    return file_system.is_file(path / RUN_SETTINGS)


def models_folder(directory: SamePath) -> SamePath:
    """A directory's `models` if that holds any, as in a run, and else the directory itself."""
    return directory / MODELS_DIR if prefixes_in(directory / MODELS_DIR) else directory


def file_of(prefix: SamePath, ending: str) -> SamePath:
    return prefix.parent / (prefix.name + ending)


def prefix_of(path: AnyPath) -> AnyPath:
    """The prefix of the model or checkpoint that `path` is a file of, or is itself."""
    if file_system.is_file(file_of(path, ".json")):
        return path
    return path.parent / MODEL_FILE_ENDING.sub("", path.name)


def prefixes_in(directory: SamePath) -> list[SamePath]:
    """A directory's models, oldest first if their names are numbered."""
    stems = (path.with_suffix("") for path in file_system.children(directory, "[!.]*.json"))
    prefixes = [stem for stem in stems if _has_graph(stem)]
    return sorted(prefixes, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path.name))


def _has_graph(prefix: AnyPath) -> bool:
    """Tells a model from any other JSON file."""
    return any(file_system.exists(file_of(prefix, ending)) for ending in (".onnx", ".meta"))


def step_of(checkpoint: AnyPath) -> int:
    return int(checkpoint.name.removeprefix(CHECKPOINT_PREFIX))


def checkpoints_in(directory: AnyPath) -> list[AnyPath]:
    """The prefixes, oldest first. They come from the files' names, and so also work in a copy."""
    indexes = file_system.children(directory, f"{CHECKPOINT_PREFIX}*.index")
    prefixes = [index.with_suffix("") for index in indexes]
    return sorted((p for p in prefixes if CHECKPOINT_NAME.fullmatch(p.name)), key=step_of)


def checkpoint_named(directory: AnyPath, name: files.PathLike | int) -> AnyPath:
    """The checkpoint with this name or step."""
    wanted = MODEL_FILE_ENDING.sub("", Path(str(name)).name).removeprefix(CHECKPOINT_PREFIX)
    prefixes = checkpoints_in(directory)
    for prefix in prefixes:
        if wanted.isdecimal() and step_of(prefix) == int(wanted):
            return prefix
    names = ", ".join(prefix.name for prefix in prefixes) or "none"
    raise UserError(f"{directory} has no checkpoint {name}. It has: {names}.")


def is_working_dir(path: AnyPath) -> bool:
    """A directory that has lost its settings still counts, so that the loss can be reported."""
    has_checkpoint = bool(file_system.children(path, f"{CHECKPOINT_PREFIX}*.index"))
    return has_checkpoint or file_system.is_file(path / WORK_SETTINGS)


def run_around(directory: AnyPath) -> AnyPath | None:
    """The run that `directory` is the working directory or the folder of models of, if any.

    A user may keep a settings.toml of their own beside a working directory. Such a folder has no
    metrics, and its working directory has settings of its own.
    """
    directory = directory.resolve()
    around, work = directory.parent, directory.parent / WORK_DIR
    if directory.name not in (WORK_DIR, MODELS_DIR):
        return None
    is_loops = file_system.is_file(around / RUN_METRICS) or (
        is_run(around) and checkpoints_in(work) and not file_system.exists(work / WORK_SETTINGS)
    )
    return around if is_loops else None


class PlayedFile(NamedTuple):
    """A record file that self-play wrote, as its name describes it."""

    path: AnyPath
    written: float  # Unix time.
    games: int
    rows: int


def record_stem(games: int, rows: int) -> str:
    return f"{files.unique_name()}-{games}games-{rows}rows"


def played_files(directory: AnyPath) -> list[PlayedFile]:
    """Oldest first. No file is opened, so this is quick in a long run."""
    return played_among(files.walk(directory))


def played_among(paths: Iterable[AnyPath]) -> list[PlayedFile]:
    matches = ((path, RECORD_NAME.fullmatch(path.name)) for path in paths)
    return [PlayedFile(path, int(m[1]) / 1e6, int(m[2]), int(m[3])) for path, m in matches if m]
