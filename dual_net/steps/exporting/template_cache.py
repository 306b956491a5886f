"""Keeps the templates of the built-in network in the user's cache.

Making one needs a conversion to ONNX, which takes seconds. With a cached one, `export` is quicker,
and the loop does not wait when its network grows.
"""

import contextlib
import functools
import hashlib
import importlib.metadata
import io
import json
import zipfile
from pathlib import Path

from dual_net.inference_graph import InferenceGraph
from dual_net.settings import NetworkSettings
from dual_net.steps.exporting.model_template import ModelTemplate
from kosumi_support import file_system, files
from kosumi_support.errors import UserError

MOST_CACHED = 200
# Those that build and convert the graph. tf2onnx folds some constants with NumPy.
LIBRARIES = ("numpy", "onnx", "tensorflow", "tensorflow-estimator", "tf2onnx")


def template_of(network: NetworkSettings) -> ModelTemplate:
    # No key could tell when a user's function, or a library of unknown version, has changed.
    if network.network or not _versions():
        return _convert(network)
    key = f"{_SOURCE_DIGEST} {_versions()} {network}"
    name = hashlib.sha256(key.encode()).hexdigest()[:32]
    path = files.cache_home() / "kosumi" / "templates" / f"{name}.zip"
    with contextlib.suppress(Exception):  # It is missing, or damaged, which can raise anything.
        return _load(path)
    template = _convert(network)
    with contextlib.suppress(OSError, UserError):  # The disk may be full or read-only.
        _store(template, path)
    return template


def _convert(network: NetworkSettings) -> ModelTemplate:
    graph = InferenceGraph(network)
    shapes = {name: variable.shape.as_list() for name, variable in graph.weights.items()}
    return ModelTemplate(shapes, graph.meta_graph(), graph.onnx_without_weights())


def _digest_of_sources() -> str:
    """Any file of this package could have a part in the graph."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parents[2].rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()


# Taken as the program starts, so that an edit during a long run is not taken for the running code.
_SOURCE_DIGEST = _digest_of_sources()


@functools.cache
def _versions() -> list[str]:
    """Empty if one is unknown, as when TensorFlow was installed under another name."""
    try:
        return [importlib.metadata.version(library) for library in LIBRARIES]
    except importlib.metadata.PackageNotFoundError:
        return []


def _load(path: Path) -> ModelTemplate:
    with zipfile.ZipFile(path) as archive:  # It verifies a checksum of each part.
        shapes = json.loads(archive.read("shapes.json"))
        return ModelTemplate(shapes, archive.read("graph.meta"), archive.read("graph.onnx"))


def _store(template: ModelTemplate, path: Path) -> None:
    contents = io.BytesIO()
    with zipfile.ZipFile(contents, "w") as archive:
        archive.writestr("shapes.json", json.dumps(template.shapes))
        archive.writestr("graph.meta", template.meta_graph)
        archive.writestr("graph.onnx", template.onnx_graph)
    files.write(path, contents.getvalue())
    newest_first = sorted(path.parent.glob("*.zip"), key=file_system.modified_at, reverse=True)
    for old in newest_first[MOST_CACHED:]:
        file_system.remove(old)
