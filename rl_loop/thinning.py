"""Removes old models, so that a long run's directory stays small."""

from pathlib import Path

from dual_net import model
from rl_loop import rating_games
from rl_loop.run_dir import RunDir

NEWEST_KEPT = 100
EVERY = 10


def thin(run: RunDir, playing: Path) -> None:
    """Spares the newest models, every tenth, the one that plays, and all that were rated."""
    generations = run.generations()
    old = [p for g, p in generations.items() if g % EVERY and g <= max(generations) - NEWEST_KEPT]
    spared = rating_games.rated_names(run) | {playing.name} if old else set()
    for prefix in old:
        if prefix.name not in spared:
            model.file_of(prefix, ".json").unlink()  # First, so that no reader sees half a model.
            for path in run.models.glob(f"{prefix.name}.*"):
                path.unlink()
