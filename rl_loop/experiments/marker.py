"""`experiment.json`, which marks a directory as an experiment and keeps its defaults.

An arm that is added after an upgrade has to meet the stored runs on equal terms. So an experiment
goes on with the defaults that it began with, as a run does.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kosumi_support import checks, files
from kosumi_support.errors import UserError
from kosumi_support.settings import user_files
from rl_loop.run import metrics
from rl_loop.settings import EARLIER_DEFAULTS, RunSettings

MARKER = "experiment.json"


def check_directory(directory: Path, outputs: Sequence[str]) -> None:
    files.output_dir(directory)
    taken = [name for name in outputs if (directory / name).exists()]
    if taken and not (directory / MARKER).exists():
        raise UserError(
            f"{directory} holds no experiment, and its {taken[0]} would be overwritten. "
            "Choose another directory."
        )


def defaults_of(directory: Path) -> dict[str, Any]:
    """Those of the experiment that is there, or else today's."""
    todays = RunSettings.of({}).as_dict()
    if not (marker := metrics.last(directory / MARKER)):
        return todays
    with user_files.mistakes_in(directory / MARKER):
        stored = EARLIER_DEFAULTS | checks.checked("defaults", marker.get("defaults", {}), dict)
        # The settings that name code have no default, so a downloaded directory can run none.
        return RunSettings.of({name: stored.get(name, todays[name]) for name in todays}).as_dict()


def write(directory: Path, defaults: Mapping[str, Any]) -> None:
    marker = {"format_version": metrics.FORMAT_VERSION, "defaults": defaults}
    files.write(directory / MARKER, json.dumps(marker).encode())
