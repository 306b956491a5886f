"""Starts a working directory, with random weights or with those of another model."""

import logging
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dual_net import (
    checkpoints,
    estimator,
    exporting,
    files,
    input_fn,
    machine,
    model,
    options,
    sources,
)
from dual_net.errors import UserError
from dual_net.fitting import fit
from dual_net.graphs import InferenceGraph
from dual_net.settings import GROUPS, NetworkSettings, ProcessSettings, TrainSettings
from dual_net.tf import tf
from dual_net.validation import check_plugins
from dual_net.working_dir import WorkingDir

log = logging.getLogger("kosumi")

MUST_MATCH = ("channels", "features")


def bootstrap(
    working_dir: files.PathLike | None,
    model_save_path: files.PathLike | None = None,
    *,
    warm_start_from: files.PathLike | None = None,
    settings: files.PathLike | None = None,
    **flags: Any,
) -> exporting.ExportResult:
    """Writes the checkpoint of step 0 to `working_dir` and its model to `model_save_path`.

    Either may be None. The result names the model, or else the checkpoint.
    """
    values = options.chosen(GROUPS, settings, flags)
    directory = None if working_dir is None else files.output_dir(working_dir)
    prefix = None if model_save_path is None else _untrained_prefix(model_save_path)
    if directory is None and prefix is None:
        raise UserError("bootstrap needs a working directory or a model path.")
    if directory:
        _refuse_trained(directory)
    network, warm_start = initial_network(values, warm_start_from)
    if (
        directory
        and warm_start
        and Path(warm_start.ckpt_to_initialize_from).resolve()
        in checkpoints.listed(directory.resolve())
    ):
        raise UserError(f"{directory} cannot start from itself. Choose another directory.")
    check_plugins(network, TrainSettings.pick(values))
    seed = machine.seed_of(ProcessSettings.pick(values))
    log.info("Bootstrapping with seed %d.", seed)
    with tempfile.TemporaryDirectory(prefix="kosumi-") as scratch:
        work = WorkingDir(directory or Path(scratch), network, TrainSettings.pick(values))
        with files.sole_writer(work.path):
            _refuse_trained(work.path)
            for untrained in checkpoints.listed(work.path):
                model.file_of(untrained, ".index").unlink()
            fit(
                work,
                lambda: input_fn.batches_of(list, network.input_shape),
                lambda _: False,
                seed=seed,
                threads=1,
                warm_start=warm_start,
            )
        source = sources.from_working_dir(work, None)
    if prefix:
        exporting.write_model(source.snapshot, prefix)
    return exporting.ExportResult(str(prefix or source.prefix), "model", 0)


def _untrained_prefix(model_save_path: files.PathLike) -> Path:
    """An earlier bootstrap's files may be replaced, and no others."""
    prefix = exporting.model_prefix(model_save_path, overwrite=True, way_out="")
    has_weights = model.file_of(prefix, ".index").exists()
    is_untrained = has_weights and checkpoints.read(prefix).get("global_step") == 0
    way_out = "It may be a trained model, which bootstrap never overwrites. Choose another path."
    return exporting.model_prefix(model_save_path, is_untrained, way_out)


def _refuse_trained(directory: Path) -> None:
    for place in (directory, directory / model.WORK_DIR):
        if any(checkpoints.step_of(prefix) > 0 for prefix in checkpoints.listed(place)):
            raise UserError(
                f"{directory} holds a trained network, which bootstrap never overwrites. "
                "Go on with train or loop, or choose another directory."
            )


def initial_network(
    values: Mapping[str, Any], warm_start_from: files.PathLike | None
) -> tuple[NetworkSettings, Any]:
    """The network to start, and the Estimator's WarmStartSettings or None.

    A warm start passes on its architecture and board size, where `values` does not set them.
    Blocks may be added: they start dormant.
    """
    if warm_start_from is None:
        return NetworkSettings.pick(values), None
    source = sources.read(warm_start_from)
    old, weights = source.snapshot.network, source.snapshot.weights
    network = NetworkSettings.pick(old.as_dict() | dict(values))
    unfit = [name for name in MUST_MATCH if getattr(old, name) != getattr(network, name)]
    if unfit := ["blocks"] * (network.blocks < old.blocks) + unfit:
        has, asked = (" ".join(f"--{n} {getattr(s, n)}" for n in unfit) for s in (old, network))
        raise UserError(
            f"{warm_start_from} has {has}, and cannot start a network with {asked}. "
            "Leave those flags out to take its architecture."
        )
    wanted = InferenceGraph(network).weights
    taken = [n for n, weight in wanted.items() if n in weights and weight.shape == weights[n].shape]
    if not taken:
        raise UserError(f"No variable of {warm_start_from} fits the network {network.network}.")
    layers = dict.fromkeys(name.rpartition("/")[0] or name for name in taken)
    log.info(
        "The warm start takes %d of %d variables from %s, in: %s.",
        *(len(taken), len(wanted), source.prefix, ", ".join(layers)),
    )
    origins = {
        f"{scope}/{name}": f"{estimator.AVERAGE}/{name}"
        for name in taken
        for scope in (estimator.TRAINED, estimator.AVERAGE)
    }
    # Listed by name, since the default leaves out the batch-norm statistics.
    patterns = [f"{re.escape(name)}:" for name in origins]
    return network, tf.estimator.WarmStartSettings(
        checkpoints.plain(source.prefix), patterns, var_name_to_prev_var_name=origins
    )
