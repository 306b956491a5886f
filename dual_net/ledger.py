"""Which record files a working directory has trained on, so that `train` knows what is new."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dual_net import catalog, files, options
from dual_net.errors import UserError
from dual_net.window import window_size
from dual_net.working_dir import WorkingDir

log = logging.getLogger("kosumi")

FORMAT_VERSION = 1
NAME = "trained_on.json"
MAX_BYTES = 1 << 30


class Selection(NamedTuple):
    paths: list[Path]
    new_examples: int


class Ledger:
    def __init__(self, work: WorkingDir) -> None:
        self._work = work
        # The examples by file, in the order in which they came, and the step up to which they
        # were to be trained on: an interrupted `train` goes on from there.
        self._examples, self.planned_step = _read(work.path / NAME)

    def select(self, paths: Sequence[Path], windowed: bool) -> Selection:
        """All the usable files, or just the new ones and as many old as fill the window."""
        keys = {path: _key(path) for path in paths}
        age = {key: index for index, key in enumerate(self._examples)}
        old = sorted((p for p in paths if keys[p] in age), key=lambda p: -age[keys[p]])
        unseen = sorted((p for p in paths if keys[p] not in age), key=lambda p: p.stat().st_mtime)

        whole = list(catalog.intact(unseen, self._work.network))
        new = [file for file in whole if not file.holdout]
        if len(new) < len(whole):
            log.info("Skipped %d files of records marked as holdout.", len(whole) - len(new))
        self._examples |= {keys[file.path]: file.examples for file in new}
        new_examples = sum(file.examples for file in new)

        selected = [file.path for file in new]
        room = window_size(sum(self._examples.values()), self._work.training) - new_examples
        for path in old:
            if windowed and room <= 0:
                break
            for file in catalog.intact([path], self._work.network):
                selected.append(path)
                room -= file.examples
        if not selected:
            raise UserError("There is nothing to train on: every file is holdout or damaged.")
        return Selection(selected, new_examples)

    def store(self, planned_step: int) -> None:
        contents = {
            "format_version": FORMAT_VERSION,
            "planned_step": planned_step,
            "examples": self._examples,
        }
        files.write(self._work.path / NAME, json.dumps(contents, indent=0).encode())


def _key(path: Path) -> str:
    """Stays the same when a file is moved or copied. It ends in zlib's checksum of its contents."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 4))
        return f"{path.name} {file.read().hex()}"


def _read(path: Path) -> tuple[dict[str, int], int]:
    if not path.exists():
        return {}, 0
    try:
        contents = json.loads(files.read_text(path, MAX_BYTES))
        version, examples = contents["format_version"], dict(contents["examples"])
        planned_step = int(contents["planned_step"])
    except (ValueError, KeyError, TypeError):
        log.warning("%s is damaged, so all records count as new.", path)
        return {}, 0
    options.check_version(version, FORMAT_VERSION, path)
    return examples, planned_step
