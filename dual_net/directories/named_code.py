"""Remembers which functions the user has named, and for which directories.

Stored settings say which network, extra loss and targets they need, but they may have come with a
download. So Kosumi imports such a function only if the user has named it for that directory. The
record is kept among the user's own files, since one in the directory could be downloaded too.
"""

import hashlib
import json
import logging
import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from dual_net.directories import path_kinds
from kosumi_support import files, plugins
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath

log = logging.getLogger("kosumi")

CODE_SETTINGS = ("network", "extra_loss", "targets")


class UnnamedCode(plugins.MissingPlugin):
    pass


class NotRecorded(UserError):
    pass


class Naming(NamedTuple):
    directory: str
    setting: str
    function: str

    @property
    def record(self) -> Path:
        """Each has a file of its own, so that commands side by side never undo each other's."""
        digest = hashlib.sha256(json.dumps(self).encode()).hexdigest()
        return files.state_home() / "kosumi" / "trusted" / f"{digest}.json"


_in_this_process: set[Naming] = set()


def require(directory: AnyPath, settings: Mapping[str, Any], asked: Mapping[str, Any]) -> None:
    """Refuses `settings` if they have a function that was never named for this directory.

    `asked` is what the user gave in this call. It names its functions, now and for later calls.
    """
    remember(directory, asked)
    unnamed = [naming for naming in _namings(directory, settings) if not _is_named(naming)]
    if unnamed:
        code = " and ".join(f"{naming.function!r} as its {naming.setting}" for naming in unnamed)
        flags = [f"--{naming.setting}={naming.function}" for naming in unnamed]
        command = shlex.join(["trust", unnamed[0].directory, *flags])
        raise UnnamedCode(
            f"{directory} asks for {code}. Kosumi runs only code that you name. If you know what "
            f"that code does, name it once for this directory with the command: {command}"
        )


def record(directory: AnyPath, settings: Mapping[str, Any]) -> None:
    """Takes the functions in `settings` as named for this directory, in later processes too."""
    namings = _namings(directory, settings)
    _in_this_process.update(namings)
    try:
        for naming in namings:
            if plugins.is_importable(naming.function) and not naming.record.exists():
                files.write(naming.record, json.dumps(naming._asdict()).encode())
    except OSError as error:
        raise NotRecorded(
            f"The code that you named for {directory} cannot be recorded for later commands "
            f"({error}). Set XDG_STATE_HOME to a directory that you can write to."
        ) from None


def remember(directory: AnyPath, settings: Mapping[str, Any]) -> None:
    """Like `record`, for a command that has other work to do and can do it without the record."""
    if not _in_this_process.issuperset(_namings(directory, settings)):
        try:
            record(directory, settings)
        except NotRecorded as failure:
            log.warning("%s", failure)


def pass_on(source: AnyPath, target: AnyPath, settings: Mapping[str, Any]) -> None:
    """What was named for `source` holds for `target` too, which gets a model made from it."""
    named = filter(_is_named, _namings(source, settings))
    remember(target, {naming.setting: naming.function for naming in named})


def _is_named(naming: Naming) -> bool:
    if plugins.is_importable(naming.function):
        return naming in _in_this_process or os.path.isfile(naming.record)
    # Such a name leads only to a function that was passed to this process.
    for passed in _in_this_process:
        if (passed.directory, passed.setting) == (naming.directory, naming.setting):
            plugins.standing_in(naming.function, passed.function)
    return True


def _namings(directory: AnyPath, settings: Mapping[str, Any]) -> list[Naming]:
    directory = directory.resolve()
    # A run counts as one directory, together with its working directory and its models.
    has_name_of_part = directory.name in (path_kinds.WORK_DIR, path_kinds.MODELS_DIR)
    if has_name_of_part and path_kinds.is_run(directory.parent):
        directory = directory.parent
    functions = {name: settings[name] for name in CODE_SETTINGS if settings.get(name)}
    return [Naming(str(directory), name, function) for name, function in functions.items()]
