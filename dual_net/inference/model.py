"""An exported model as players need it: its description and its ONNX graph. No TensorFlow."""

import hashlib
import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from dual_net.directories import path_kinds
from dual_net.directories.path_kinds import file_of
from dual_net.directories.working_dir import WorkingDir
from dual_net.rules import Rules, RuleSettings, as_settings
from dual_net.settings import NetworkSettings, TrainSettings, used_by
from kosumi_support import checks, file_system, files
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath

log = logging.getLogger("kosumi")

FORMAT_VERSION = 1
MOST_NAMES_LISTED = 12
MAX_HEADER_BYTES = 1 << 20
MAX_GRAPH_BYTES = 2047 << 20  # The limit of a protocol buffer.
EXPORT_AGAIN = "Export it again from its working directory, or put it back from a copy."


class DamagedModel(UserError):
    pass


@dataclass(frozen=True)
class Model:
    path: AnyPath
    network: NetworkSettings
    graph: bytes = field(repr=False)  # ONNX, in float32.
    step: int = 0  # -1 for a Minigo model, of which only the board and the planes are known.
    samples: int = 0
    int8_ranges: dict[str, tuple[float, float]] | None = field(default=None, repr=False)
    rejected: bool = False  # It lost its gating match, and so does not play for its run.
    rules: Rules = field(default_factory=dict)  # Those of its run, such as the komi.
    loss: Mapping[str, Any] = field(default_factory=dict)  # The settings of the loss it learned by.
    inherited_samples: int = 0  # What the source of its run's warm start had been trained on.
    counts_area: bool = False  # Its own value and score do not suit its board yet.
    word: str | None = None  # The word by which the user asked for a pretrained model.

    @property
    def all_samples(self) -> int:
        return self.inherited_samples + self.samples

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def label(self) -> str:
        """What messages call it, which is also what a user would write for it."""
        return self.word or str(self.path)

    @property
    def is_minigo(self) -> bool:
        return self.step < 0

    @property
    def checksum(self) -> str:
        return hashlib.sha256(self.graph).hexdigest()

    def header(self) -> dict[str, Any]:
        """The contents of the `.json` file."""
        return {
            "format_version": FORMAT_VERSION,
            **used_by(self.network.spec, self.network.as_dict()),
            "step": self.step,
            "samples": self.samples,
            "inherited_samples": self.inherited_samples,
            "counts_area": self.counts_area,
            "rejected": self.rejected,
            "rules": dict(self.rules),
            "loss": used_by(self.network.spec, self.loss),
            "onnx_sha256": self.checksum,
            "int8_ranges": self.int8_ranges,
        }


def load_exported(name: files.PathLike) -> Model:
    """A pretrained model, that at a prefix or any of its files, or the one that plays for a run."""
    path = path_kinds.path_named(name)
    kind = path_kinds.kind_of(path)
    if kind is path_kinds.Kind.MODEL:
        return replace(read(path_kinds.prefix_of(path)), word=path_kinds.as_word(name))
    playing = newest_playing(path_kinds.models_folder(path)) if file_system.is_dir(path) else None
    if playing is None:
        raise UserError(_why_no_model(path))
    return playing


def _why_no_model(path: AnyPath) -> str:
    prefix = path_kinds.prefix_of(path)
    if all(file_system.is_file(file_of(prefix, ending)) for ending in (".onnx", ".index")):
        return f"The model {prefix} is damaged: its .json file is missing. {EXPORT_AGAIN}"
    if names := [model.name for model in path_kinds.prefixes_in(path.parent)]:
        if len(names) > MOST_NAMES_LISTED:
            names[1 : 1 - MOST_NAMES_LISTED] = ["..."]
        return f"There is no model at {path}. The models in {path.parent} are: {', '.join(names)}."
    return (
        f"There is no model at {path}. Give a run, a working directory, a checkpoint, a Minigo "
        ".pb, or the prefix of a model's .json and .onnx files, as bootstrap and export write them."
    )


def newest_playing(directory: AnyPath) -> Model | None:
    for prefix in reversed(path_kinds.prefixes_in(directory)):
        try:
            model = read(prefix)
        except DamagedModel as damage:
            log.warning("%s Trying the model before.", damage)
            continue
        if not model.rejected:
            return model
    return None


def read(prefix: AnyPath) -> Model:
    header_path = file_of(prefix, ".json")
    try:
        header = json.loads(files.read_bytes(header_path, MAX_HEADER_BYTES))
        version = checks.checked("format_version", header["format_version"], int)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise DamagedModel(
            f"{header_path} is damaged or describes no model ({error}). {EXPORT_AGAIN}"
        ) from None
    checks.check_version(version, FORMAT_VERSION, header_path)
    if "rules" not in header:  # The first release left these to the settings of the model's run.
        header |= _rules_and_loss_of_run(prefix.parent)
    try:
        loss = header["loss"]
        model = Model(
            prefix,
            NetworkSettings.pick(header),
            files.read_bytes(file_of(prefix, ".onnx"), MAX_GRAPH_BYTES),
            checks.checked("step", header["step"], int, (0, 2**63)),
            checks.checked("samples", header["samples"], int, (0, 2**63)),
            _ranges(header["int8_ranges"]),
            checks.checked("rejected", header["rejected"], bool),
            RuleSettings(**as_settings(header["rules"])).by_name(),
            {name: getattr(TrainSettings.pick(loss), name) for name in loss},
            checks.checked(
                "inherited_samples", header.get("inherited_samples", 0), int, (0, 2**63)
            ),
            checks.checked("counts_area", header.get("counts_area", False), bool),
        )
        if model.checksum != header["onnx_sha256"]:
            raise ValueError("its .onnx file is not the one that was exported")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamagedModel(f"The model {prefix} is damaged ({error}). {EXPORT_AGAIN}") from None
    return model


def _rules_and_loss_of_run(models: AnyPath) -> dict[str, Any]:
    if run := path_kinds.run_around(models):
        try:
            work = WorkingDir.open(run)
            return {"rules": work.rules, "loss": work.training.loss_settings()}
        except UserError as damage:
            log.warning("%s", damage)
    return {"rules": {}, "loss": {}}


def _ranges(stored: Any) -> dict[str, tuple[float, float]] | None:
    if stored is None:
        return None
    return {
        name: (
            checks.checked(name, low, float, (-1e30, 0)),
            checks.checked(name, high, float, (1e-9, 1e30)),
        )
        for name, (low, high) in stored.items()
    }
