"""`validate`: the costs and the accuracy of one set of weights, or of every checkpoint."""

import contextlib
import dataclasses
import functools
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dual_net import gpus
from dual_net.data import input_fn, record_files
from dual_net.data.replay_buffer import window_size
from dual_net.directories import named_code, path_kinds
from dual_net.directories.working_dir import WorkingDir
from dual_net.settings import (
    EstimatorSettings,
    StepSettings,
    TrainSettings,
)
from dual_net.steps import stored_weights
from dual_net.steps.stored_weights import StoredWeights
from dual_net.steps.validator import RECENT_ROWS, Validator
from dual_net.training.checkpoints import Snapshot
from dual_net.training.curves import Curves
from kosumi_support import files, plugins
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath
from kosumi_support.public import public

log = logging.getLogger("kosumi")

ALL_CHECKPOINTS = "all"


@dataclasses.dataclass(frozen=True)
class ValidateResult:
    """Each figure is a weighted mean over the examples with its target; None if there are none."""

    step: int
    examples: int
    skipped_files: list[str]
    loss: float
    l2_cost: float
    policy_entropy: float | None = None
    policy_cost: float | None = None
    policy_accuracy_top_1: float | None = None
    policy_accuracy_top_3: float | None = None
    value_cost: float | None = None
    ownership_cost: float | None = None
    score_cost: float | None = None
    extra_cost: float | None = None
    # The same figures on the newest games alone, if the records are many files of self-play.
    recent: dict[str, float] | None = None
    # For all checkpoints: a row for each, and the one with the least loss, whose figures are above.
    checkpoints: list[dict[str, Any]] | None = None
    best: str | None = None


def _if_at_hand(extra_loss: str | None, directory: AnyPath) -> str | None:
    """A model travels without the module of its extra loss, and can be measured without it."""
    try:
        named_code.require(directory, {"extra_loss": extra_loss}, asked={})
        return extra_loss if extra_loss and callable(plugins.load(extra_loss)) else None
    except plugins.MissingPlugin as missing:
        log.warning("The model's extra loss is left out of the figures. %s", missing)
        return None


@public
def validate(
    working_dir: files.PathLike,
    tf_records: files.Paths,
    checkpoint_name: files.PathLike | int | None = None,
    name: str | None = None,
    *,
    settings: files.PathLike | None = None,
    **flags: Any,
) -> ValidateResult:
    """Reads every example once. For a working directory, adds to the curves in `eval_<name>`."""
    asked = StepSettings.from_user(settings, flags)
    if name is not None and not re.fullmatch(r"[\w.+ -]{1,100}", name):
        raise UserError(f"validate_name may have letters, digits and . + - _ only, not {name!r}.")
    on_gpu = gpus.for_training(asked.process.device) > 0
    paths = record_files.find(tf_records)
    takes_all = checkpoint_name == ALL_CHECKPOINTS
    if takes_all:
        source = stored_weights.from_working_dir(WorkingDir.open(working_dir), None)
    else:
        source = stored_weights.read(working_dir, checkpoint_name)
    training, spec = _loss_settings(source, asked.given), source.snapshot.network.spec
    usable = {file.path: file.examples for file in record_files.intact(paths, spec)}
    if not usable:
        raise UserError(
            f"No record file in {files.describe(tf_records)} can be read. "
            "Check that they are TFRecord files."
        )
    skipped = [str(path) for path in paths if path not in usable]
    recent = _recent(usable, _window_share(source))
    validator_of = functools.lru_cache(maxsize=1)(Validator)  # A network may have grown.

    def measure(snapshot: Snapshot, records: Sequence[AnyPath]) -> dict[str, float]:
        validator = validator_of(snapshot.network, training, asked.process.core_count(), on_gpu)
        batches = input_fn.read_rows(records, spec, training.batch_size)
        return validator.measure(snapshot.weights, batches)

    rows: dict[str, dict[str, Any]] = {}
    with contextlib.closing(Curves(source.prefix.parent / _curves_folder(name))) as curves:
        for weights in _every_checkpoint(source) if takes_all else [source]:
            snapshot = weights.snapshot
            figures = measure(snapshot, list(usable))
            if source.work:
                curves.add(figures, snapshot.step)
            row = rows[weights.prefix.name] = {"step": snapshot.step, **figures}
            if recent:
                row["recent"] = {"examples": sum(map(usable.__getitem__, recent))}
                row["recent"] |= measure(snapshot, recent)
    best = min(rows, key=lambda name: rows[name]["loss"])
    result = ValidateResult(examples=sum(usable.values()), skipped_files=skipped, **rows[best])
    if not takes_all:
        return result
    table = [{"checkpoint": name, **row, "best": name == best} for name, row in rows.items()]
    return dataclasses.replace(result, checkpoints=table, best=best)


def _curves_folder(name: str | None) -> str:
    return f"eval_{name}" if name else "eval"


def _loss_settings(source: StoredWeights, given: Mapping[str, Any]) -> TrainSettings:
    stored = dict(source.settings)
    if not source.work and "extra_loss" not in given:
        stored["extra_loss"] = _if_at_hand(stored.get("extra_loss"), source.prefix.parent)
    settings = EstimatorSettings.of(stored).with_given(given, source.prefix)
    named_code.require(source.prefix.parent, settings.as_dict(), given)
    return settings.training


def _every_checkpoint(newest: StoredWeights) -> Iterator[StoredWeights]:
    """Oldest first, without those that are damaged or that a live run has dropped meanwhile."""
    assert newest.work
    for prefix in path_kinds.checkpoints_in(newest.work.path):
        if path_kinds.step_of(prefix) < path_kinds.step_of(newest.prefix):
            try:
                yield stored_weights.from_working_dir(newest.work, prefix.name)
            except UserError:
                log.warning("%s is damaged or gone. Skipped.", prefix)
    yield newest


def _window_share(source: StoredWeights) -> float:
    """The newest share of all that was played, from which training drew at these weights."""
    training = source.work.training if source.work else TrainSettings()
    positions = max(1, round(source.snapshot.samples / training.reuse))
    return window_size(positions, training) / positions


def _recent(examples_by_path: Mapping[AnyPath, int], window_share: float) -> list[AnyPath]:
    """The newest files of self-play, or nothing where they cannot be told from the others.

    A run's holdout goes back to random play, on which a trained network has a high loss. So
    these reach no further back than the training window does.
    """
    played = sorted(path_kinds.played_among(examples_by_path), key=lambda file: file.written)
    if len(played) < len(examples_by_path):
        return []
    wanted = min(RECENT_ROWS, window_share * sum(examples_by_path.values()))
    recent, rows = [], 0
    while played and rows < wanted:
        recent.append(played.pop().path)
        rows += examples_by_path[recent[-1]]
    return recent if played else []
