"""How a run comes to be: whole, or not at all. From then on, it is only ever resumed."""

import os
from typing import NamedTuple

from dual_net.directories import named_code
from dual_net.directories.working_dir import WorkingDir
from dual_net.steps import bootstrap, new_network
from dual_net.steps.stored_weights import StoredWeights
from kosumi_support import file_system, files
from kosumi_support.errors import UserError
from rl_loop.run import game_settings
from rl_loop.run.directory import RunDir
from rl_loop.settings import RunSettings
from selfplay.game import choice
from selfplay.game.interface import Game
from selfplay.game.loading.game_files import needs_no_file


class NewRun(NamedTuple):
    """A run that is planned, but not yet on the disk."""

    game: Game
    settings: RunSettings
    source: StoredWeights | None  # Of a warm start,
    warm_start_from: files.PathLike | None  # and how the user named it.


def plan(asked: RunSettings, warm_start_from: files.PathLike | None) -> NewRun:
    """Derives the settings that the user left open. They are the same on every machine."""
    game, settings, source = game_settings.for_new_network(asked, warm_start_from)
    game, settings = game_settings.settle_rules(game, settings, asked)
    settings = new_network.derive_settings(settings, source, continues_schedules=True)
    return NewRun(game, settings, source, warm_start_from)


def plan_in(run: RunDir, asked: RunSettings, warm_start_from: files.PathLike | None) -> NewRun:
    """Like `plan`, for a directory in which the user may have put a settings.toml."""
    run.require_unused()
    waiting = RunSettings.from_user(run.settings_file if run.has_settings_file() else None, {})
    # The directory may have come with a download, so its file cannot name any code.
    named_code.require(run.path, {**waiting.given, **asked.given}, asked.given)
    if "game" not in asked.given and not needs_no_file(game := waiting.network.game):
        name = choice.name_of(game)
        raise UserError(
            f"{run.settings_file} asks for the game {name}, which is not built in. Kosumi runs "
            f"only code that you name, so give its file: --game {name}.py"
        )
    return plan(RunSettings.of({**waiting.given, **asked.given}), warm_start_from)


def create(run: RunDir, new: NewRun, seed: int) -> None:
    """Bootstraps in a scratch directory, which one rename makes the run's working directory."""
    run.require_unused()  # Another process may have been here since the plan was made.
    named_code.remember(run.path, new.settings.as_dict())
    with files.scratch_dir(run.path) as scratch:
        work = WorkingDir(scratch, new.settings, scratch / run.settings_file.name)
        bootstrap.write_first_checkpoint(work, new.source, seed)
        if new.warm_start_from is not None:
            files.write(scratch / run.warm_start.name, os.fsencode(new.warm_start_from) + b"\n")
        file_system.rename(scratch, run.work)
        file_system.sync(run.path)
    run.finish_creation()
