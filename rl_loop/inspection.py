"""Describes records, a model, a working directory or a run."""

from typing import Any

from dual_net.data import tfrecord_reader
from dual_net.directories import path_kinds
from dual_net.directories.working_dir import WorkingDir
from dual_net.inference import model
from dual_net.loading import load
from dual_net.settings import GO
from kosumi_support import files
from kosumi_support.file_system import AnyPath
from rl_loop.run import metrics
from rl_loop.run.directory import RunDir


def describe(path: files.PathLike) -> dict[str, Any]:
    found = path_kinds.path_named(path)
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
    settings, last = run.setting_values(), metrics.last(run.metrics)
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
    # These need TensorFlow and Numba, which --help does not.
    from dual_net.data import census, record_files
    from selfplay.games.go import planes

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
        is_go = all(kind.game in (GO, "") for kind in found.positions)
        first, second = ("black", "white") if is_go else ("first_player", "second_player")
        labels = {1.0: first, -1.0: second, 0.0: "draw", None: "unknown"}
        if "players" not in described:  # A lone player's outcome is no win or loss.
            about["outcomes"] = {label: found.outcomes[value] for value, label in labels.items()}
        about["position"] = found.text or planes.draw(*found.sample)
    return about
