"""Turns the averaged weights into a model, a SavedModel, a frozen graph or an ONNX file."""

import dataclasses
import functools
import json
import logging
import os

import numpy as np

from dual_net import variable_names
from dual_net.directories import named_code, path_kinds
from dual_net.directories.path_kinds import file_of
from dual_net.directories.working_dir import WorkingDir
from dual_net.inference import int8
from dual_net.inference.evaluator import Evaluator
from dual_net.inference.model import Model
from dual_net.inference_graph import InferenceGraph
from dual_net.settings import EXPORT_FORMATS
from dual_net.steps import stored_weights
from dual_net.steps.exporting import saved_model, template_cache
from dual_net.training import checkpoints
from dual_net.training.checkpoints import Snapshot
from kosumi_support import file_system, files
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath
from kosumi_support.public import public
from kosumi_support.types import Array

log = logging.getLogger("kosumi")

ENDINGS = (checkpoints.DATA, ".index", ".meta", ".onnx", ".json")
# Means over real positions, beyond which int8 is not trusted.
MAX_POLICY_SHIFT = 0.1  # Total variation distance.
MAX_VALUE_SHIFT = 0.06


@dataclasses.dataclass(frozen=True)
class ExportResult:
    model: str
    format: str
    step: int


class Exporter:
    """Exports again and again, and fetches a template only once for each size of the network."""

    def __init__(self) -> None:
        self._template_of = functools.lru_cache(maxsize=1)(template_cache.template_of)

    def build(self, snapshot: Snapshot, work: WorkingDir, prefix: AnyPath) -> Model:
        """The model that `write` would store, for weights that were trained in `work`."""
        self._template = self._template_of(snapshot.network)
        self._variables = self._template.variables(snapshot.weights)
        built = Model(
            prefix,
            snapshot.network,
            self._template.onnx(snapshot.weights),
            snapshot.step,
            snapshot.samples,
            rules=work.rules,
            loss=work.training.loss_settings(),
            inherited_samples=work.training.inherited_samples,
            counts_area=snapshot.samples < work.training.area_count_samples,
        )
        if snapshot.recent_planes is not None and snapshot.samples >= len(snapshot.recent_planes):
            built = with_int8(built, snapshot.recent_planes)
        return built

    def write(self, built: Model) -> None:
        """Stores the model that was built last. Its `.json` makes it exist, and so comes last."""
        step = {variable_names.GLOBAL_STEP: np.int64(built.step)}
        checkpoints.write(
            self._variables | step,
            built.path,
            (".meta", self._template.meta_graph),
            (".onnx", built.graph),
            (".json", json.dumps(built.header(), indent=1).encode()),
        )


def with_int8(exact: Model, planes: Array) -> Model:
    """Calibrates int8 on half of `planes`, and keeps it if it agrees with float on the rest."""
    ranges = int8.measure_ranges(exact.graph, planes[::2])
    rounded = dataclasses.replace(exact, int8_ranges=ranges or None)
    # ONNX Runtime's integers are the coarsest that any machine plays with.
    wanted, found = (Evaluator(m, fast_trunk=False)(planes[1::2]) for m in (exact, rounded))
    policy_shift = np.abs(wanted.policy - found.policy).sum(axis=1).mean() / 2
    # A return has no bound, so its shift is a share of its size.
    size = np.abs(wanted.value).mean() + 1e-9 if exact.network.spec.has_one_player else 1.0
    value_shift = np.abs(wanted.value - found.value).mean() / size
    if policy_shift <= MAX_POLICY_SHIFT and value_shift <= MAX_VALUE_SHIFT:
        return rounded
    log.warning(
        "In int8, %s moves the policy by %.3f and the value by %.3f. It will run in float, "
        "which is slower.",
        *(exact.name, policy_shift, value_shift),
    )
    return exact


def model_prefix(model_path: files.PathLike, overwrite: bool, way_out: str) -> AnyPath:
    """Where a model may be written."""
    path = files.path_of(model_path)
    if file_system.is_dir(path) or os.fspath(model_path).endswith("/"):
        raise UserError(f"{path} is a directory. Give a prefix within it, such as {path}/000001.")
    prefix = path_kinds.prefix_of(path)
    files.output_dir(prefix.parent)
    if path_kinds.kind_of(prefix) is path_kinds.Kind.CHECKPOINT:
        raise UserError(f"{prefix} is the name of a checkpoint. Choose another.")
    if files.GLOB_CHARACTERS & set(prefix.name):
        raise UserError(f"TensorFlow cannot read a model named {prefix.name}. Leave out [ ] * ?.")
    for existing in (file_of(prefix, ending) for ending in ENDINGS):
        if file_system.exists(existing) and not overwrite:
            raise UserError(f"{existing} exists already. {way_out}")
    return prefix


def write_model(snapshot: Snapshot, work: WorkingDir, prefix: AnyPath) -> None:
    exporter = Exporter()
    exporter.write(exporter.build(snapshot, work, prefix))
    named_code.pass_on(work.path, prefix.parent, work.params)


@public
def export_model(
    working_dir: files.PathLike,
    model_path: files.PathLike,
    checkpoint_name: files.PathLike | int | None = None,
    format: str = "model",
    overwrite: bool = False,
) -> ExportResult:
    """Exports the newest checkpoint, or the named one.

    The formats other than `model` can also be made from an exported model.
    """
    if format not in EXPORT_FORMATS:
        raise UserError(f"format must be one of {', '.join(EXPORT_FORMATS)}, not {format!r}.")
    if format == "model":
        path = model_prefix(model_path, overwrite, "Choose another path, or pass --overwrite.")
        given = files.path_of(working_dir)
        if path_kinds.kind_of(given) is path_kinds.Kind.CHECKPOINT:
            working_dir, checkpoint_name = given.parent, given.name
        work = WorkingDir.open(working_dir)
        named_code.require(work.path, work.network.as_dict(), asked={})
        snapshot = stored_weights.from_working_dir(work, checkpoint_name).snapshot
        write_model(snapshot, work, path)
        return ExportResult(str(path), format, snapshot.step)

    path = _serving_path(files.path_of(model_path), format, overwrite)
    source = stored_weights.read(working_dir, checkpoint_name)
    snapshot = source.snapshot
    named_code.require(source.prefix.parent, snapshot.network.as_dict(), asked={})
    if format == "saved_model":
        saved_model.write(source, path)
    elif format == "frozen":
        files.write(path, InferenceGraph(snapshot.network).frozen(snapshot.weights))
    else:
        files.write(path, template_cache.template_of(snapshot.network).onnx(snapshot.weights))
    return ExportResult(str(path), format, snapshot.step)


def _serving_path(path: AnyPath, format: str, overwrite: bool) -> AnyPath:
    """Where a SavedModel, a frozen graph or an ONNX file may be written."""
    writes_directory = format == "saved_model"
    files.output_dir(path if writes_directory else path.parent)
    if file_system.is_dir(path):
        if writes_directory and not file_system.children(path):
            return path
        replaces_saved_model = writes_directory and file_system.exists(path / "saved_model.pb")
        if not replaces_saved_model:
            raise UserError(f"{path} is a directory with other contents. Choose another path.")
    has_models_ending = path_kinds.MODEL_FILE_ENDING.search(path.name)
    if has_models_ending and file_system.exists(path.with_suffix(".json")):
        raise UserError(f"{path} belongs to the model {path.with_suffix('')}. Choose another path.")
    if file_system.exists(path) and not overwrite:
        raise UserError(f"{path} exists already. Choose another path, or pass --overwrite.")
    return path
