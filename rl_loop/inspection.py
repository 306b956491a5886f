"""`inspect`: describes records, a model, a working directory or a run."""

from typing import Any

import numpy as np

from dual_net import go_spec
from dual_net.data import tfrecord_reader
from dual_net.directories import path_kinds
from dual_net.directories.working_dir import WorkingDir
from dual_net.inference import model
from dual_net.loading import load
from dual_net.spec import side_to_move
from kosumi_support import files
from kosumi_support.file_system import AnyPath
from kosumi_support.types import Array
from rl_loop.run import metrics
from rl_loop.run.directory import RunDir


def inspect(path: files.PathLike) -> dict[str, Any]:
    """Describe records, a model, a working directory or a run.

    The description's `kind` is records, model, working_dir or run.

    Example:
        kosumi inspect runs/9x9/data/holdout

    Args:
        path: The records, model, working directory or run to describe.
    """
    if path == path_kinds.PRETRAINED:
        return _model(load.load_model(path))
    found = files.path_of(path)
    kind = path_kinds.kind_of(found)
    if kind is path_kinds.Kind.RUN:
        return _run(RunDir.open(found))
    if kind is path_kinds.Kind.WORKING_DIR:
        return _working_dir(found)
    return _model(load.load_model(found)) if _means_model(found, kind) else _records(found)


def _means_model(path: AnyPath, kind: path_kinds.Kind) -> bool:
    """Also for a path that only looks like a model's, so that the error speaks of models."""
    if kind is path_kinds.Kind.FOLDER_OF_MODELS:
        return not any(map(tfrecord_reader.is_record_name, files.walk(path)))
    has_models_ending = path_kinds.MODEL_FILE_ENDING.search(path.name) is not None
    return kind is not path_kinds.Kind.OTHER or has_models_ending


def _model(loaded: model.Model) -> dict[str, Any]:
    about = {"kind": "model", "model": str(loaded.path), "minigo": loaded.is_minigo}
    if loaded.is_minigo:
        return about | {
            "board_size": loaded.network.board_size,
            "features": loaded.network.features,
        }
    header = loaded.header()
    return about | {"int8": header.pop("int8_ranges") is not None} | header


def _working_dir(path: AnyPath) -> dict[str, Any]:

    names = [prefix.name for prefix in path_kinds.checkpoints_in(path)]
    return {"kind": "working_dir", "checkpoints": names, "settings": WorkingDir.open(path).params}


def _run(run: RunDir) -> dict[str, Any]:
    settings, last = run.stored_settings(), metrics.last(run.metrics)
    playing, generations = model.newest_playing(run.models), run.generations()
    played, held_out = run.record_files(holdout=False), run.record_files(holdout=True)
    return {
        "kind": "run",
        "generation": max(generations, default=None),
        "model": playing and str(playing.path),
        "models": len(generations),
        "step": last.get("step"),
        "run_seconds": last.get("run_seconds"),
        "games": sum(file.games for file in played + held_out),
        "holdout_games": sum(file.games for file in held_out),
        "positions": sum(file.rows for file in played),
        "train": last.get("train"),
        "settings": settings,
    }


def _records(path: AnyPath) -> dict[str, Any]:
    from dual_net.data import census, record_files

    found = census.take_census(record_files.find(path))
    described: dict[str, dict[str, Any]] = {}
    for (name, dtype, shape), count in found.features.most_common():
        entry = described.setdefault(name, {"type": dtype, "shape": list(shape), "examples": 0})
        entry["examples"] += count
        if (dtype, list(shape)) != (entry["type"], entry["shape"]):
            entry["varies"] = True
    about: dict[str, Any] = {
        "kind": "records",
        "files": found.files,
        "damaged_files": found.damaged,
        "compression": dict(found.compressions),
        "examples": found.examples,
        "features": dict(sorted(described.items())),
    }
    if found.sample:
        about["holdout_examples"] = found.holdout_examples
        about["boards"] = {kind.describe(): count for kind, count in found.positions.items()}
        is_go = all(kind.game in (go_spec.NAME, "") for kind in found.positions)
        first, second = ("black", "white") if is_go else ("first_player", "second_player")
        labels = {1.0: first, -1.0: second, 0.0: "draw", None: "unknown"}
        about["outcomes"] = {label: found.outcomes[value] for value, label in labels.items()}
        about["position"] = _drawing(*found.sample)
    return about


def _drawing(x: Array, feature_set: str) -> str | None:
    """Only Go's planes are known here."""
    # Imported here, so that --help does not wait for Numba.
    from selfplay.games.go import planes, vertices

    if go_spec.PLANES.get(feature_set) != x.shape[2]:
        return None
    side = int(side_to_move(x[None].astype(float))[0] > 0) * 2 - 1
    opposing = 1 if feature_set == go_spec.AGZ else planes.OPPOSING
    stones = side * (np.sign(x[..., planes.OWN]).astype(int) - np.sign(x[..., opposing]))
    mover = "Black (X)" if side > 0 else "White (O)"
    return f"{vertices.draw(stones.ravel(), len(x))}\n{mover} to move"
