"""Lets a checkpoint play: it is exported once, into the user's cache.

The working directory is only read, so it may be live, read-only or in another file system. A
checkpoint that has been exported before needs no TensorFlow.
"""

import contextlib
import dataclasses
import hashlib
import json
import logging
from pathlib import Path

from dual_net import VERSION
from dual_net.directories import named_code, path_kinds
from dual_net.directories.path_kinds import file_of
from dual_net.directories.working_dir import WorkingDir
from dual_net.inference import model
from dual_net.inference.model import Model
from kosumi_support import file_system, files
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath

log = logging.getLogger("kosumi")

MOST_CACHED = 500
MAX_INDEX_BYTES = 64 << 20


def load(directory: AnyPath, checkpoint_name: str | None) -> Model:
    """The named checkpoint of a working directory, or its newest that is whole, as a model."""
    work = WorkingDir.open(directory)
    # This comes before the cache, so that what is refused does not depend on what is cached.
    named_code.require(work.path, work.network.as_dict(), asked={})
    if checkpoint_name is None:
        wanted = path_kinds.checkpoints_in(work.path)[-1:]
    else:
        wanted = [path_kinds.checkpoint_named(work.path, checkpoint_name)]
    for prefix in wanted:
        with contextlib.suppress(UserError):  # It is not cached yet, or its copy is damaged.
            cached = model.read(_cached_prefix(work, prefix))
            return dataclasses.replace(
                cached,
                path=prefix,
                rules=work.rules,
                loss=work.training.loss_settings(),
                inherited_samples=work.training.inherited_samples,
                counts_area=cached.samples < work.training.area_count_samples,
            )
    return _export(work, checkpoint_name)


def _cached_prefix(work: WorkingDir, prefix: AnyPath) -> Path:
    """Named after the contents: a checkpoint's index has a checksum of each of its variables."""
    digest = hashlib.sha256(files.read_bytes(file_of(prefix, ".index"), MAX_INDEX_BYTES))
    digest.update(f"{VERSION} {work.network}".encode())
    return files.cache_home() / "kosumi" / "checkpoints" / digest.hexdigest()[:32]


def _export(work: WorkingDir, checkpoint_name: str | None) -> Model:
    from dual_net.steps import export, stored_weights

    source = stored_weights.from_working_dir(work, checkpoint_name)
    log.info("Exporting %s, so that it can play.", source.prefix)
    built = export.Exporter().build(source.snapshot, work, source.prefix)
    try:
        _store(built, _cached_prefix(work, source.prefix))
    except (OSError, UserError) as error:
        log.warning("%s will be exported again next time: %s", source.prefix, error)
    return built


def _store(built: Model, prefix: Path) -> None:
    files.write(file_of(prefix, ".onnx"), built.graph)
    files.write(file_of(prefix, ".json"), json.dumps(built.header()).encode())
    newest_first = sorted(prefix.parent.glob("*.json"), key=file_system.modified_at, reverse=True)
    for header in newest_first[MOST_CACHED:]:
        file_system.remove(header)
        file_system.remove(header.with_suffix(".onnx"))
