"""The Estimator's working directory, which remembers its network and its training settings.

In a run, the training settings have their home in the run's settings.toml, so that `train` and
`loop` see the same ones. The working directory keeps a copy, and so stands alone if it is moved.
"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from dual_net.directories import path_kinds, stored_settings
from dual_net.settings import RULE_SETTINGS, NetworkSettings, TrainSettings, used_by
from kosumi_support import files, setting_groups
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath

log = logging.getLogger("kosumi")

STORED = (NetworkSettings, TrainSettings)
WAY_OUT = (
    "Put it back from a copy. Without one, bootstrap a new directory with the flags that this "
    f"one was given, and copy that directory's {path_kinds.WORK_SETTINGS} here."
)


@dataclass(frozen=True)
class WorkingDir:
    path: AnyPath
    network: NetworkSettings
    training: TrainSettings
    rules: Mapping[str, Any] = field(default_factory=dict)  # Those of its run, for its models.

    @classmethod
    def open(cls, working_dir: files.PathLike, values: Mapping[str, Any] | None = None) -> Self:
        """A bootstrapped directory, or that of a run, with `values` over its stored settings."""
        path = files.path_of(working_dir)
        if path_kinds.is_working_dir(path / path_kinds.WORK_DIR):
            path /= path_kinds.WORK_DIR
        if not path_kinds.is_working_dir(path):
            raise UserError(
                f"{path} is not a working directory. Make one with: bootstrap {path} MODEL_PATH"
            )
        of_run = stored_settings.of_run_around(path)
        settings = setting_groups.layered(STORED, _stored(path, of_run), values or {}, path)
        rules = {name: of_run[name] for name in RULE_SETTINGS if name in of_run}
        return cls(path, NetworkSettings.pick(settings), TrainSettings.pick(settings), rules)

    def store(self) -> None:
        of_run = stored_settings.of_run_around(self.path)
        if of_run and TrainSettings.pick(of_run) != self.training:
            changed = used_by(self.network.spec, of_run | vars(self.training))
            stored_settings.write(_run_settings(self.path), changed)
        stored_settings.write(self.path / path_kinds.WORK_SETTINGS, self.params)

    @property
    def params(self) -> dict[str, Any]:
        """The `params` of the `model_fn`."""
        return used_by(self.network.spec, self.network.as_dict() | self.training.as_dict())


def _run_settings(work: AnyPath) -> AnyPath:
    return work.resolve().parent / path_kinds.RUN_SETTINGS


def _stored(path: AnyPath, of_run: Mapping[str, Any]) -> dict[str, Any]:
    own_file = path / path_kinds.WORK_SETTINGS
    run_values = setting_groups.checked_table(of_run, STORED, _run_settings(path))
    try:
        stored_settings.read(own_file, "The run's settings take its place." if of_run else WAY_OUT)
    except stored_settings.DamagedSettings as damage:
        if not of_run:
            raise
        log.warning("%s", damage)
        return run_values
    own_values = setting_groups.read(own_file, STORED)
    if not of_run:
        return own_values
    # The network is the one that the checkpoints have, whatever the run's file was edited to say.
    return NetworkSettings.pick(own_values).as_dict() | TrainSettings.pick(run_values).as_dict()
