"""Where things are in a run directory."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from dual_net import go_spec
from dual_net.directories import path_kinds, stored_settings
from kosumi_support import files, setting_groups
from kosumi_support.errors import UserError
from rl_loop.settings import GROUPS, SETTINGS_OF_OLDER_RUNS
from selfplay.actors import game_writer

GENERATION_NAME = re.compile(r"(\d{6,})(-bootstrap)?")
NEW_DIRECTORY = "Choose a new directory."


@dataclass(frozen=True)
class RunDir:
    path: Path

    @classmethod
    def open(cls, run_dir: files.PathLike) -> Self:
        run = cls(files.local_run_dir(run_dir))
        if not run.exists():
            if around := path_kinds.run_around(run.path):
                raise UserError(f"{run.path} is only a part of a run. Give the run: {around}")
            run.refuse_remains()
            raise UserError(f"{run.path} is not a run directory. `loop {run.path}` makes one.")
        return run

    def exists(self) -> bool:
        return path_kinds.is_run(self.path)

    def refuse_remains(self) -> None:
        """For a directory without settings: what is there may be another program's, or a run's."""
        ours = self.work, self.models, self.metrics, self.path / path_kinds.SELFPLAY_DIR
        for path in (*ours, self.path / path_kinds.WORK_SETTINGS):
            if path.exists():
                was_a_run = self.metrics.exists() and path_kinds.is_working_dir(self.work)
                way_out = stored_settings.run_way_out(self.path) if was_a_run else NEW_DIRECTORY
                raise UserError(
                    f"{self.path} has {path.name} but no {self.settings.name}, so it is no run "
                    f"to resume. {way_out}"
                )

    @property
    def settings(self) -> Path:
        return self.path / path_kinds.RUN_SETTINGS

    @property
    def metrics(self) -> Path:
        return self.path / path_kinds.RUN_METRICS

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def warm_start(self) -> Path:
        """Names the model that the run began from. A run from random weights has no such file."""
        return self.path / "warm_start.txt"

    @property
    def work(self) -> Path:
        return self.path / path_kinds.WORK_DIR

    @property
    def models(self) -> Path:
        return self.path / path_kinds.MODELS_DIR

    @property
    def transcripts(self) -> Path:
        """Go's are SGF files, and those of other games plain text."""
        is_go = self.stored_settings().get("game", go_spec.NAME) == go_spec.NAME
        return self.path / ("sgf" if is_go else "games")

    @property
    def games(self) -> game_writer.Destination:
        played, held_out = self.path / path_kinds.SELFPLAY_DIR, self.path / path_kinds.HOLDOUT_DIR
        return game_writer.Destination(played, held_out, self.transcripts, by_model=True)

    def stored_settings(self) -> dict[str, Any]:
        """Until a run has begun, its settings.toml may be a user's own, with a few lines."""
        if not self.exists():
            return {}
        if not path_kinds.is_working_dir(self.work):
            return setting_groups.read(self.settings, GROUPS)
        stored_settings.check_run_is_whole(self.path)
        return SETTINGS_OF_OLDER_RUNS | setting_groups.read(self.settings, GROUPS)

    def model_prefix(self, generation: int) -> Path:
        return self.models / (f"{generation:06}" if generation else "000000-bootstrap")

    def generations(self) -> dict[int, Path]:
        """The prefix of each generation's model, oldest first."""
        names = (
            (GENERATION_NAME.fullmatch(p.name), p) for p in path_kinds.prefixes_in(self.models)
        )
        return {int(match[1]): prefix for match, prefix in names if match}

    def record_files(self, holdout: bool) -> list[path_kinds.PlayedFile]:
        folder = path_kinds.HOLDOUT_DIR if holdout else path_kinds.SELFPLAY_DIR
        return path_kinds.played_files(self.path / folder)

    def clear_leftovers(self) -> None:
        for folder in (self.models, *self.path.glob("data/*/*/"), *self.transcripts.glob("*/")):
            files.clear_leftovers(folder)


def spread(paths: Sequence[Path], count: int, also: Iterable[Path] = ()) -> list[Path]:
    """Picks the newest of a run's models or folders, those in `also`, and more up to `count`."""
    chosen = {paths.index(path) for path in (*also, *paths[-1:])}
    while len(chosen) < min(count, len(paths)):
        # A run changes fastest at its start, so distance is measured in square roots.
        chosen.add(max(range(len(paths)), key=lambda i: min(abs(i**0.5 - c**0.5) for c in chosen)))
    return [paths[index] for index in sorted(chosen)]
