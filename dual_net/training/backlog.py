"""The one count of the training that is due, for `train` and the loop alike.

A position is untrained when it is first seen, and counts as trained on once `reuse` samples have
been drawn for it. The stored count need not keep up with training. It notes the checkpoint's
samples, the reuse, and the files that are being drawn from, and whoever opens it next books what
has been trained since. So it is right however a command ended.

Say that it was stored at 1,000 samples with 300 untrained positions and a reuse of 4. If the newest
checkpoint has 1,800 samples, then 200 of those positions have been trained on, and 100 are left.
"""

import json
import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from dual_net.data import record_files
from dual_net.data.replay_buffer import window_size
from dual_net.directories import path_kinds
from dual_net.directories.working_dir import WorkingDir
from kosumi_support import checks, file_system, files
from kosumi_support.errors import UserError
from kosumi_support.file_system import AnyPath

log = logging.getLogger("kosumi")

FORMAT_VERSION = 2
NAME = "trained_on.json"
MAX_BYTES = 1 << 30
# How far training may fall behind a run's own games. Beyond it the actors wait, and a resumed
# run does not make up for more, since its past may have had another reuse.
MOST_STEPS_BEHIND = 150


class Backlog:
    """Files are known by their contents, so a moved, renamed or copied one is the same."""

    def __init__(self, work: WorkingDir, step: int, samples: int) -> None:
        """Opens the account of a directory whose newest checkpoint has these counts."""
        self._work, self._samples = work, samples
        self._positions: dict[str, int] = {}  # Of every file seen, the oldest first.
        self._untrained: dict[str, float] = {}  # Those of a file that training has yet to use.
        self._drawn_from: list[str] = []  # The files that training draws from,
        self._loop_is_training = False  # to which the loop adds all of its run's own.
        # The loop's progress since the count was opened, and the positions it had trained on then.
        self._samples_since, self._positions_since, self._trained_before = 0, 0.0, 0.0
        run = path_kinds.run_around(work.path)
        trained = self._read(step, in_run=run is not None)
        # The loop writes its games without a word here, and trains on them as they come.
        played = path_kinds.played_files(run / path_kinds.SELFPLAY_DIR) if run else []
        self._own = [self._add(file.path, file.rows) for file in played]
        self._book(
            trained, [*self._drawn_from, *self._own] if self._loop_is_training else self._drawn_from
        )
        most = MOST_STEPS_BEHIND * work.training.batch_size / work.training.reuse
        self._book(self._total_untrained(self._own) - most, self._own)

    def start_loop(self, played: int) -> None:
        """Notes that the loop trains from now on, on a run that has played so many positions."""
        self._drawn_from, self._loop_is_training = [], True
        self._trained_before = played - self._total_untrained(self._own)

    def note_training(self, samples: int, reuse: float) -> None:
        """The loop has now trained on `samples` in all, and on the newest of them at `reuse`."""
        self._positions_since += (samples - self._samples - self._samples_since) / reuse
        self._samples_since = samples - self._samples

    def untrained(self, played: int) -> float:
        """How many of the positions that the loop has played are still to be trained on."""
        return played - self._trained_before - self._positions_since

    def start_examples(self) -> None:
        """Notes that training is on examples from no file, which leave the backlog as it is."""
        self._drawn_from, self._loop_is_training = [], False

    def choose_files(self, paths: Sequence[AnyPath], windowed: bool) -> tuple[list[AnyPath], float]:
        """Chooses the files to train on, and returns them with their untrained positions.

        They are all the usable ones or, if `windowed`, those with untrained positions and as
        many of the newest others as fill the window.
        """
        keys = {path: self._key(path) for path in paths}
        unseen = [path for path in paths if keys[path] not in self._positions]
        usable = self._usable(sorted(unseen, key=file_system.modified_at))
        for file in usable.values():
            self._add(file.path, file.examples)

        age = {key: index for index, key in enumerate(self._positions)}
        known = (path for path in paths if keys[path] in age)
        newest_first = sorted(known, key=lambda path: -age[keys[path]])
        room = window_size(sum(self._positions.values()), self._work.training)
        chosen: dict[AnyPath, str] = {}
        taken: set[str] = set()
        for path in newest_first:
            key = keys[path]
            is_wanted = key not in taken and (room > 0 or key in self._untrained)
            if (is_wanted or not windowed) and (path in usable or self._usable([path])):
                chosen[path], room = key, room - self._positions[key]
                taken.add(key)
        if not chosen:
            raise UserError(
                "There is nothing to train on: every file is holdout or damaged. "
                "Give the records that selfplay wrote to its OUTPUT_DIR."
            )
        self._drawn_from, self._loop_is_training = (
            [key for key in self._untrained if key in taken],
            False,
        )
        return list(chosen), self._total_untrained(self._drawn_from)

    def store(self) -> None:
        """Writes the count as it was opened. Only the reuse is new: its mean since then."""
        mean_reuse = self._samples_since and self._samples_since / self._positions_since
        contents = {
            "format_version": FORMAT_VERSION,
            "samples": self._samples,
            "reuse": mean_reuse or self._work.training.reuse,
            "loop": self._loop_is_training,
            "paying": self._drawn_from,
            "owed": self._untrained,
            "examples": self._positions,
        }
        files.write(self._work.path / NAME, json.dumps(contents, indent=0).encode())

    def _usable(self, paths: Sequence[AnyPath]) -> dict[AnyPath, record_files.RecordFile]:
        whole = list(record_files.intact(paths, self._work.network.spec))
        usable = {file.path: file for file in whole if not file.holdout}
        if len(usable) < len(whole):
            log.info("Skipped %d files of records marked as holdout.", len(whole) - len(usable))
        return usable

    def _key(self, path: AnyPath) -> str:
        """A record file ends in zlib's checksum of its contents. Format 1 kept no size with it."""
        size = file_system.size(path)
        with file_system.open_to_read(path) as file:
            file.seek(max(0, size - 4))
            checksum = file.read().hex()
        return checksum if checksum in self._positions else f"{checksum} {size}"

    def _add(self, path: AnyPath, positions: int) -> str:
        if (key := self._key(path)) not in self._positions:
            self._positions[key] = self._untrained[key] = positions
        return key

    def _total_untrained(self, keys: Iterable[str]) -> float:
        return sum(self._untrained.get(key, 0) for key in set(keys))

    def _book(self, positions: float, keys: Iterable[str]) -> None:
        """Counts so many positions as trained on, the oldest first. Any more are forgotten."""
        for key in keys:
            if positions <= 0:
                return
            left = self._untrained.get(key, 0)
            if left > positions:
                self._untrained[key] = left - positions
            else:
                self._untrained.pop(key, None)
            positions -= left

    def _read(self, step: int, in_run: bool) -> float:
        """Returns the positions that have been trained on since the account was written."""
        path, training = self._work.path / NAME, self._work.training
        self._loop_is_training, trained_in_all = in_run, self._samples / training.reuse
        way_out = "It is made anew, and the records that are no games of a run count as new."
        if not file_system.exists(path):
            if step and not in_run:
                log.warning("%s is missing. %s", path, way_out)
            return trained_in_all
        try:
            stored = json.loads(files.read_bytes(path, MAX_BYTES))
            version = checks.checked("format_version", stored["format_version"], int)
            if version == 1:
                self._take_format_1(stored, step)
                return trained_in_all * in_run
            if version == FORMAT_VERSION:
                return self._take(stored)
        except (ValueError, KeyError, TypeError, AttributeError, ZeroDivisionError):
            log.warning("%s is damaged. %s", path, way_out)
            self._positions, self._untrained, self._drawn_from, self._loop_is_training = (
                {},
                {},
                [],
                in_run,
            )
            return trained_in_all
        checks.check_version(version, FORMAT_VERSION, path)
        return 0.0

    def _take(self, stored: Mapping[str, Any]) -> float:
        self._positions = {key: int(count) for key, count in stored["examples"].items()}
        self._untrained = {key: float(count) for key, count in stored["owed"].items()}
        self._drawn_from, self._loop_is_training = (
            list(map(str, stored["paying"])),
            bool(stored["loop"]),
        )
        return (self._samples - int(stored["samples"])) / float(stored["reuse"])

    def _take_format_1(self, stored: Mapping[str, Any], step: int) -> None:
        """It knew a file as "NAME CHECKSUM", and the backlog as the step to train up to."""
        self._positions = {k.rpartition(" ")[2]: int(n) for k, n in stored["examples"].items()}
        steps, training = int(stored["planned_step"]) - step, self._work.training
        self._untrained = dict(self._positions)
        untrained = max(0, steps) * training.batch_size / training.reuse
        self._book(sum(self._positions.values()) - untrained, self._positions)
