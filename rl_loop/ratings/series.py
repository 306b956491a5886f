"""The models that `rate` finds in a run, a working directory or a plain folder of models."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from dual_net.directories import path_kinds
from dual_net.directories.path_kinds import Kind
from dual_net.inference.model import Model
from dual_net.loading.load import load_model
from dual_net.rules import Rules, rules_in
from kosumi_support import files, plugins
from kosumi_support.errors import UserError
from rl_loop.run import generation_log, rating_games
from rl_loop.run.directory import RunDir, spread

log = logging.getLogger("kosumi")


class Series(NamedTuple):
    home: Path  # Where its games are kept.
    models: list[Model]  # Oldest first.
    rules: Rules
    halfway: Model | None  # Among a run's `models`, the one of half the newest one's age.


def series_in(directory: files.PathLike, count: int, readouts: int) -> Series:
    """The models that were rated before, the newest, and others in between up to `count`.

    Of a run, they include the one that its report compares the newest with, if `count` leaves
    room for it beside the oldest and the newest.
    """
    path = files.local_run_dir(directory)
    prefixes = _prefixes(path)
    if not prefixes:
        raise UserError(f"{path} has no model yet. Train it with loop or train first.")
    models, damage = [], None
    wanted, halfway = list(_rated_among(prefixes, path, readouts)), _halfway_in(path)
    if count > 2:
        wanted += [prefix for prefix in prefixes if prefix.name == halfway]
    for prefix in spread(prefixes, count, also=wanted):
        try:
            models.append(load_model(prefix))
        except plugins.MissingPlugin:  # It is no damage, and every checkpoint lacks the same.
            raise
        except UserError as error:
            log.warning("%s Skipped.", damage := error)
    if damage and not models:
        raise damage
    of_run = path_kinds.kind_of(path) is Kind.RUN and rules_in(RunDir(path).settings())
    halfway_model = next((model for model in models[:-1] if model.name == halfway), None)
    return Series(path, models, of_run or models[-1].rules, halfway_model)


def _halfway_in(path: Path) -> str | None:
    lines = generation_log.with_models(RunDir(path)) if path_kinds.is_run(path) else []
    return generation_log.nearest_half_age(lines)["model"] if len(lines) > 1 else None


def _rated_among(prefixes: Sequence[Path], home: Path, readouts: int) -> Iterator[Path]:
    """The stored games also name the models of other runs, whose names are the same as these."""
    names = rating_games.rated_names(home, readouts)
    results = (result for result in rating_games.stored(home) if result.readouts == readouts)
    identities = {player for result in results for player in result.players}
    for prefix in (prefix for prefix in prefixes if prefix.name in names):
        try:
            is_rated = load_model(prefix).checksum[: rating_games.IDENTITY_DIGITS] in identities
        except UserError:
            is_rated = True  # The caller then names it as damaged.
        if is_rated:
            yield prefix


def _prefixes(path: Path) -> list[Path]:
    kind = path_kinds.kind_of(path)
    if kind is Kind.RUN:
        return list(RunDir.open(path).generations().values())
    if exported := path_kinds.prefixes_in(path_kinds.models_folder(path)):
        return exported
    if kind is Kind.WORKING_DIR:
        return [path / prefix.name for prefix in path_kinds.checkpoints_in(path)]
    way_out = (
        "A single model goes under --anchors." if kind is not Kind.OTHER else "Check the path."
    )
    raise UserError(
        f"{path} is not a run directory, a working directory or a folder of models. {way_out}"
    )
