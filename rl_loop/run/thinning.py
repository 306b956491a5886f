"""Removes old models, so that a long run's directory stays small."""

from dual_net.directories import path_kinds
from kosumi_support.file_system import AnyPath
from rl_loop.run import rating_games
from rl_loop.run.directory import RunDir

NEWEST_KEPT = 100
EVERY = 10


def thin(run: RunDir, playing: AnyPath) -> None:
    """Spares the newest models, every tenth, the one that plays, and all that were rated."""
    if (newest := max(run.generations())) <= NEWEST_KEPT:
        return
    spared = rating_games.rated_names(run.path) | {playing.name}
    # The headers go first, so that no reader sees half a model.
    for path in sorted(run.models.iterdir(), key=lambda path: path.suffix != ".json"):
        name = path_kinds.MODEL_FILE_ENDING.sub("", path.name)
        is_old = name.isdecimal() and int(name) <= newest - NEWEST_KEPT
        if is_old and int(name) % EVERY and name not in spared:
            path.unlink()
