"""Starts a working directory, with random weights or with those of another model."""

import logging
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from dual_net import (
    checkpoints,
    exporting,
    files,
    gpus,
    growth,
    input_fn,
    machine,
    model,
    options,
    sources,
)
from dual_net.checkpoints import Snapshot
from dual_net.errors import UserError
from dual_net.fitting import fit
from dual_net.graphs import InferenceGraph
from dual_net.settings import (
    GROUPS,
    NetworkSettings,
    ProcessSettings,
    TrainSettings,
    board_defaults,
)
from dual_net.validation import check_plugins
from dual_net.working_dir import WorkingDir

log = logging.getLogger("kosumi")

SIZES = ("blocks", "channels")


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
    gpus.present(ProcessSettings.pick(values).device)
    values, warm_start = initial_settings(values, warm_start_from)
    network = NetworkSettings.pick(values)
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


def initial_settings(
    values: Mapping[str, Any], warm_start_from: files.PathLike | None
) -> tuple[dict[str, Any], Snapshot | None]:
    """`values` completed for a new network, and the weights that it inherits.

    A warm start passes on its architecture and board size, where `values` does not set them.
    """
    chosen = ({"growth_samples": 0} if values.keys() & SIZES else {}) | dict(values)
    if warm_start_from is None:
        return board_defaults(NetworkSettings.pick(values).board_size) | chosen, None
    source = sources.read(warm_start_from)
    old = source.snapshot.network
    defaults = board_defaults(values.get("board_size", old.board_size))
    # A network that was growing goes on as a new one would. Any other keeps its size.
    grows_on = _is_a_stage(old) and not values.keys() & {*SIZES, "network"}
    full = growth.larger(old, NetworkSettings.pick(defaults)) if grows_on else old
    chosen = defaults | full.as_dict() | chosen
    network = NetworkSettings.pick(chosen)
    unfit = [name for name in SIZES if getattr(network, name) < getattr(old, name)]
    if unfit := unfit + ["features"] * (network.features != old.features):
        has, asked = (" ".join(f"--{n} {getattr(s, n)}" for n in unfit) for s in (old, network))
        raise UserError(
            f"{warm_start_from} has {has}, and cannot start a network with {asked}. "
            "Leave those flags out to take its architecture."
        )
    _list_inheritance(source, network)
    return chosen, replace(source.snapshot, step=0, samples=0, recent_planes=None)


def _is_a_stage(network: NetworkSettings) -> bool:
    size = network.board_size
    full = NetworkSettings(size, board_defaults(size)["blocks"], features=network.features)
    return network in growth.stages(full)


def _list_inheritance(source: sources.Source, network: NetworkSettings) -> None:
    weights = source.snapshot.weights
    wanted = InferenceGraph(
        growth.size_of({n: w.shape for n, w in weights.items()}, network)
    ).weights
    taken = [n for n, v in wanted.items() if growth.passes_on(weights.get(n), v.shape, network)]
    if not taken:
        raise UserError(f"No variable of {source.prefix} fits the network {network.network}.")
    layers = dict.fromkeys(name.rpartition("/")[0] or name for name in taken)
    log.info(
        "The warm start takes %d of %d variables from %s, in: %s.",
        *(len(taken), len(wanted), source.prefix, ", ".join(layers)),
    )
