"""The Estimator's working directory, with the settings of its network and its training.

They are in its estimator.toml or, if it belongs to a run, in the run's settings.toml.
"""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from dual_net.directories import path_kinds
from dual_net.rules import Rules, rules_in
from dual_net.settings import EstimatorSettings, NetworkSettings, TrainSettings, unused_by, used_by
from kosumi_support import file_system, files
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath
from kosumi_support.settings import groups, stored

WAY_OUT = (
    "Put it back from a copy. If the directory came out of a run, copy that run's "
    f"{path_kinds.RUN_SETTINGS} in its place. Or bootstrap a new directory with the flags that "
    f"this one was given, and copy that directory's {path_kinds.WORK_SETTINGS} here."
)
RUN_WAY_OUT = (
    "Put it back from a copy. Without one, start a new run with the flags that this one was given, "
    f"and copy that run's {path_kinds.RUN_SETTINGS} here."
)


@dataclass(frozen=True)
class WorkingDir:
    path: AnyPath
    settings: EstimatorSettings
    settings_file: AnyPath

    @classmethod
    def open(cls, working_dir: files.PathLike, given: Mapping[str, Any] | None = None) -> Self:
        """A bootstrapped directory, or that of a run, with `given` over its stored settings."""
        path = files.path_of(working_dir)
        if path_kinds.is_working_dir(path / path_kinds.WORK_DIR):
            path /= path_kinds.WORK_DIR
        if not path_kinds.is_working_dir(path):
            raise UserError(
                f"{path} is not a working directory. Make one with: bootstrap {path} MODEL_PATH"
            )
        if run := path_kinds.run_around(path):
            file, before = run / path_kinds.RUN_SETTINGS, settings_of_run(EstimatorSettings, run)
        else:
            file = path / path_kinds.WORK_SETTINGS
            before = stored.read(EstimatorSettings, file, WAY_OUT)
            if before.derived.keys() <= set(before.names()):  # Otherwise it is a run's, copied.
                groups.refuse_unknown(before.given, before.names(), f" in {file}")
        settings = before.with_given(given or {}, path)
        settings.log_changes_since(before)
        return cls(path, settings, file)

    def store_settings(self) -> None:
        has_changed = stored.write(self.settings, self.settings_file, unused_by(self.network.spec))
        if has_changed and self.settings_file.name == path_kinds.RUN_SETTINGS:
            file_system.remove(self.path / path_kinds.WORK_SETTINGS)  # Format 1 kept a copy there.

    @property
    def network(self) -> NetworkSettings:
        return self.settings.network

    @property
    def training(self) -> TrainSettings:
        return self.settings.training

    @property
    def rules(self) -> Rules:
        """Those of its run, for its models."""
        return rules_in(self.settings)

    @property
    def params(self) -> dict[str, Any]:
        """The `params` of the `model_fn`."""
        return used_by(self.network.spec, self.network.as_dict() | self.training.as_dict())


def settings_of_run(
    kind: type[stored.Kind], run: AnyPath, format_1_defaults: Mapping[str, Any] | None = None
) -> stored.Kind:
    """In format 1, the working directory had a copy, which tells whether the network was edited."""
    copy, usual = (
        run / path_kinds.WORK_DIR / path_kinds.WORK_SETTINGS,
        dict(format_1_defaults or {}),
    )
    with contextlib.suppress(UserError):
        usual |= stored.read(EstimatorSettings, copy, way_out="").network.as_dict()
    return stored.read(kind, run / path_kinds.RUN_SETTINGS, RUN_WAY_OUT, usual)
