"""The Estimator's working directory, which remembers its network and its training settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from dual_net import files, model, options
from dual_net.errors import UserError
from dual_net.settings import NetworkSettings, TrainSettings

STORED = (NetworkSettings, TrainSettings)


@dataclass(frozen=True)
class WorkingDir:
    path: Path
    network: NetworkSettings
    training: TrainSettings

    @classmethod
    def open(cls, working_dir: files.PathLike, values: Mapping[str, Any] | None = None) -> Self:
        """A bootstrapped directory, or that of a run, with `values` over its stored settings."""
        path = files.path_of(working_dir)
        if is_working_dir(path / model.WORK_DIR):
            path /= model.WORK_DIR
        if not is_working_dir(path):
            raise UserError(
                f"{path} is not a working directory. Make one with: bootstrap {path} MODEL_PATH"
            )
        stored = options.read(path / model.WORK_SETTINGS, STORED)
        settings = options.layered(STORED, stored, values or {}, path)
        return cls(path, NetworkSettings.pick(settings), TrainSettings.pick(settings))

    def store(self) -> None:
        options.write(self.path / model.WORK_SETTINGS, [self.network, self.training])

    @property
    def params(self) -> dict[str, Any]:
        """The `params` of the `model_fn`."""
        return self.network.as_dict() | self.training.as_dict()


def is_working_dir(path: Path) -> bool:
    return (path / model.WORK_SETTINGS).is_file()
