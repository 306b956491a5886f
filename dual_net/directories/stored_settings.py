"""The settings files that Kosumi writes: a working directory's, and a run's.

A TOML file that is emptied or cut short is often still valid, and would read as the defaults.
So one setting is always written last, and a file without it counts as damaged.
"""

import logging
from collections.abc import Mapping
from typing import Any

from dual_net.directories import path_kinds
from kosumi_support import file_system, setting_groups
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath

log = logging.getLogger("kosumi")

LAST_SETTING = "precision"


class DamagedSettings(UserError):
    pass


def write(path: AnyPath, values: Mapping[str, Any]) -> None:
    others = {name: value for name, value in values.items() if name != LAST_SETTING}
    setting_groups.write(path, others | {LAST_SETTING: values[LAST_SETTING]})


def read(path: AnyPath, way_out: str) -> dict[str, Any]:
    """The file's values as they stand. `way_out` ends the message if it is damaged."""
    if not file_system.exists(path):
        raise DamagedSettings(f"{path} is missing. {way_out}")
    try:
        table = setting_groups.read_table(path)
    except setting_groups.NotToml as error:
        raise DamagedSettings(f"{error} Mend that line if you edited it. {way_out}") from None
    if LAST_SETTING not in table:
        raise DamagedSettings(
            f"{path} is damaged: it ends before its setting {LAST_SETTING}. {way_out}"
        )
    return table


def run_way_out(run: AnyPath) -> str:
    copy = run / path_kinds.WORK_DIR / path_kinds.WORK_SETTINGS
    return (
        f"Put {path_kinds.RUN_SETTINGS} back from a copy. Without one, copy "
        f"{copy} in its place: that has the settings of "
        "the network and its training, and any others can be given as flags again."
    )


def check_run_is_whole(run: AnyPath) -> None:
    read(run / path_kinds.RUN_SETTINGS, run_way_out(run))


def of_run_around(directory: AnyPath) -> dict[str, Any]:
    """The settings of the run that `directory` belongs to, or nothing."""
    run = path_kinds.run_around(directory)
    try:
        return read(run / path_kinds.RUN_SETTINGS, run_way_out(run)) if run else {}
    except DamagedSettings as damage:
        log.warning("%s", damage)
        return {}
