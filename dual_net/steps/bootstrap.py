"""Starts a working directory, with random weights or with those of another model."""

import logging
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from dual_net import gpus
from dual_net.data import input_fn
from dual_net.directories import named_code, path_kinds
from dual_net.directories.working_dir import WorkingDir
from dual_net.settings import (
    EstimatorSettings,
    StepSettings,
)
from dual_net.steps import export, stored_weights
from dual_net.steps.new_network import derive_settings
from dual_net.steps.stored_weights import StoredWeights
from dual_net.steps.validator import check_plugins
from dual_net.training import checkpoints
from dual_net.training.hardware import Hardware
from dual_net.training.training_loop import run_training
from kosumi_support import file_system, files
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath
from kosumi_support.public import public

log = logging.getLogger("kosumi")


@public
def bootstrap(
    working_dir: files.PathLike | None,
    model_save_path: files.PathLike | None = None,
    *,
    warm_start_from: files.PathLike | None = None,
    settings: files.PathLike | None = None,
    **flags: Any,
) -> export.ExportResult:
    """Writes the checkpoint of step 0 to `working_dir` and its model to `model_save_path`.

    Either may be None. The result names the model, or else the checkpoint.
    """
    asked = StepSettings.from_user(settings, flags)
    source = stored_weights.for_warm_start(warm_start_from, asked)
    return write_new_network(working_dir, model_save_path, asked, source)


def write_new_network(
    working_dir: files.PathLike | None,
    model_save_path: files.PathLike | None,
    asked: StepSettings,
    source: StoredWeights | None,
) -> export.ExportResult:
    directory = None if working_dir is None else files.output_dir(working_dir)
    prefix = None if model_save_path is None else _untrained_prefix(model_save_path)
    if directory is None and prefix is None:
        raise UserError("bootstrap needs a working directory or a model path.")
    if directory:
        _refuse_trained(directory)
    gpus.present(asked.process.device)
    settings = derive_settings(asked, source, continues_schedules=False)
    check_plugins(settings.network, settings.training)
    seed = settings.process.draw_seed()
    log.info("Bootstrapping with seed %d.", seed)
    kept = EstimatorSettings.part_of(settings)
    with tempfile.TemporaryDirectory(prefix="kosumi-") as scratch:
        path = directory or Path(scratch)
        work = WorkingDir(path, kept, path / path_kinds.WORK_SETTINGS)
        with files.sole_writer(work.path):
            _refuse_trained(work.path)
            for untrained in path_kinds.checkpoints_in(work.path):
                file_system.remove(path_kinds.file_of(untrained, ".index"))
            write_first_checkpoint(work, source, seed)
        first = stored_weights.from_working_dir(work, None)
    if directory:
        named_code.remember(directory, work.params)
    if prefix:
        export.write_model(first.snapshot, work, prefix)
        named_code.remember(prefix.parent, work.params)
    return export.ExportResult(str(prefix or first.prefix), "model", 0)


def write_first_checkpoint(work: WorkingDir, source: StoredWeights | None, seed: int) -> None:
    """Also stores the settings. The weights are those of `source`, or else random ones."""
    work.store_settings()
    weights = replace(source.snapshot, step=0, samples=0, recent_planes=None) if source else None
    run_training(
        work,
        lambda _: input_fn.batches_of(list, work.network.spec),
        lambda _: iter(()),  # It takes no step.
        seed=seed,
        hardware=Hardware(cores=1),
        warm_start=weights,
    )


def _untrained_prefix(model_save_path: files.PathLike) -> AnyPath:
    """Where the model goes. It may replace an earlier bootstrap's model, but no trained one."""
    prefix = export.model_prefix(model_save_path, overwrite=True, way_out="")
    has_weights = file_system.exists(path_kinds.file_of(prefix, ".index"))
    way_out = "It may be a trained model, which bootstrap never overwrites. Choose another path."
    is_untrained = has_weights and checkpoints.read(prefix, way_out).get("global_step") == 0
    return export.model_prefix(model_save_path, is_untrained, way_out)


def _refuse_trained(directory: AnyPath) -> None:
    for place in (directory, directory / path_kinds.WORK_DIR):
        if any(path_kinds.step_of(prefix) > 0 for prefix in path_kinds.checkpoints_in(place)):
            raise UserError(
                f"{directory} holds a trained network, which bootstrap never overwrites. "
                "Go on with train or loop, or choose another directory."
            )
