"""Where things are in a run directory."""

import contextlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from dual_net.directories import path_kinds, working_dir
from dual_net.settings import used_by
from kosumi_support import files
from kosumi_support.errors import UserError
from kosumi_support.settings.groups import refuse_unknown
from rl_loop.settings import EARLIER_DEFAULTS, RunSettings
from selfplay.actors import game_writer
from selfplay.game.interface import Game

GENERATION_NAME = re.compile(r"(\d{6,})(-bootstrap)?")
NEW_DIRECTORY = "Choose a new directory."


@dataclass(frozen=True)
class RunDir:
    path: Path

    @classmethod
    def open(cls, run_dir: files.PathLike) -> Self:
        run = cls(files.local_run_dir(run_dir))
        if not (run.has_settings_file() and (run.work.exists() or run.models.exists())):
            if around := path_kinds.run_around(run.path):
                raise UserError(f"{run.path} is only a part of a run. Give the run: {around}")
            run.require_unused()
            raise UserError(f"{run.path} is not a run directory. `loop {run.path}` makes one.")
        return run

    def has_settings_file(self) -> bool:
        return path_kinds.is_run(self.path)

    def has_begun(self) -> bool:
        """Until then, its settings.toml is at most a user's own, with a few lines."""
        return self.has_settings_file() and self.work.exists()

    def finish_creation(self) -> None:
        """Moves two files out of the working directory, in which a new run is created with them.

        The settings go last, so a run that is killed in between is finished by the next call.
        """
        if (self.work / self.settings_file.name).exists():
            for path in (self.warm_start, self.settings_file):
                with contextlib.suppress(FileNotFoundError):
                    files.publish({self.work / path.name: path})

    def require_unused(self) -> None:
        """Refuses to start a run beside files that may be another program's, or a damaged run's."""
        ours = self.work, self.models, self.metrics, self.path / path_kinds.SELFPLAY_DIR
        for path in (*ours, self.path / path_kinds.WORK_SETTINGS):
            if not path.exists():
                continue
            if self.has_settings_file():
                self.require_checkpoint()
                raise UserError(f"Another process has just made {self.path}. Try again.")
            was_a_run = self.metrics.exists() and path_kinds.is_working_dir(self.work)
            way_out = working_dir.RUN_WAY_OUT if was_a_run else NEW_DIRECTORY
            raise UserError(
                f"{self.path} has {path.name} but no {self.settings_file.name}, so it is no run "
                f"to resume. {way_out}"
            )

    def require_checkpoint(self) -> None:
        if not path_kinds.checkpoints_in(self.work):
            warm_start = f"Go on in a new directory, with --warm_start_from {self.path}."
            way_out = warm_start if self.generations() else NEW_DIRECTORY
            raise UserError(f"{self.work} has no checkpoint. {way_out}")

    @property
    def settings_file(self) -> Path:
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

    def transcripts(self, game: Game) -> Path:
        return self.path / ("sgf" if game.transcript_ending == ".sgf" else "games")

    def destination(self, game: Game) -> game_writer.Destination:
        played, held_out = self.path / path_kinds.SELFPLAY_DIR, self.path / path_kinds.HOLDOUT_DIR
        return game_writer.Destination(played, held_out, self.transcripts(game), by_model=True)

    def settings(self, format_1_defaults: Mapping[str, Any] | None = None) -> RunSettings:
        usual = {**EARLIER_DEFAULTS, **(format_1_defaults or {})}
        stored = working_dir.settings_of_run(RunSettings, self.path, usual)
        refuse_unknown(stored.given, RunSettings.names(), f" in {self.settings_file}")
        return stored.of(stored.given, {**EARLIER_DEFAULTS, **stored.derived})

    def setting_values(self) -> dict[str, Any]:
        """Those that mean something for the run's game."""
        settings = self.settings()
        return used_by(settings.network.spec, settings.as_dict())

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

    def clear_leftovers(self, game: Game) -> None:
        for folder in (
            self.models,
            *self.path.glob("data/*/*/"),
            *self.transcripts(game).glob("*/"),
        ):
            files.clear_leftovers(folder)


def spread(paths: Sequence[Path], count: int, also: Iterable[Path] = ()) -> list[Path]:
    """Picks the newest of a run's models or folders, those in `also`, and more up to `count`."""
    chosen = {paths.index(path) for path in (*also, *paths[-1:])}
    while len(chosen) < min(count, len(paths)):
        # A run changes fastest at its start, so distance is measured in square roots.
        chosen.add(max(range(len(paths)), key=lambda i: min(abs(i**0.5 - c**0.5) for c in chosen)))
    return [paths[index] for index in sorted(chosen)]
