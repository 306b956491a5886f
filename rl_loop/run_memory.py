"""Shares the memory out among the parts of a run. The window may have what the others leave."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from dual_net import memory
from dual_net.data.replay_buffer import window_size
from dual_net.settings import NetworkSettings, ProcessSettings, TrainSettings
from rl_loop.settings import LoopSettings
from selfplay.actors import machine_share
from selfplay.settings import PlaySettings, WorkerSettings

log = logging.getLogger("kosumi")

# TensorFlow with its graphs, the holdout's window, and the process that rates for the report.
LEARNER_BYTES = 700 << 20
# A default window leaves some memory free, for the system and for errors in the estimates.
DEFAULT_WINDOW_SHARE = 0.75


@dataclass(frozen=True)
class RunMemory:
    network: NetworkSettings
    beside_window: list[memory.Need]

    @classmethod
    def of(cls, values: Mapping[str, Any], on_gpu: bool, plays_here: bool, depth: float) -> Self:
        """`depth` is the most by which spare play may multiply the readouts."""
        network, loop = NetworkSettings.pick(values), LoopSettings.pick(values)
        players = WorkerSettings.pick(values), ProcessSettings.pick(values), network
        needs = [
            memory.Need(LEARNER_BYTES, "the learner itself", flag=None),
            memory.for_batch(network, TrainSettings.pick(values), on_gpu),
        ]
        if plays_here:
            readouts = PlaySettings.pick(values).most_readouts
            needs.append(machine_share.memory_for(*players, readouts, depth=depth))
        if loop.gate:  # Its matches have workers of their own, beside the actors.
            needs.append(machine_share.memory_for(*players, loop.gate_readouts, loop.gate_readouts))
        return cls(network, needs)

    def room(self) -> int:
        """The positions in the largest window that fits."""
        left = memory.limit() - sum(need.bytes for need in self.beside_window)
        return max(0, int(left / memory.window_bytes(self.network, positions=1)))

    def default_window(self, usual: TrainSettings) -> int:
        """The usual `max_window`, or less if that does not fit, but never below `min_window`."""
        size = min(usual.max_window, max(self._advisable_window(), usual.min_window))
        if size < usual.max_window and size <= self.room():  # Without room, `require` refuses.
            log.info("To fit the memory, the window grows to %s positions at most.", f"{size:,}")
        return size

    def require(self, training: TrainSettings, positions: int, asked: Mapping[str, Any]) -> None:
        """The window grows slowly, so its largest size counts only if that was just asked for."""
        if "max_window" in asked:
            size, flag = training.max_window, "--max_window"
        else:
            size = window_size(max(positions, training.min_window), training)
            flag = "--max_window" if size > training.min_window else "--min_window"
        memory.require(*self.beside_window, memory.for_window(self.network, size, flag))

    def shortage(self, training: TrainSettings) -> str:
        """Explains a `max_window` that is larger than the room."""
        return (
            f"The memory has room for a window of {self.room():,} positions, but max_window is "
            f"{training.max_window:,}. To go on past that point, resume with "
            f"--max_window {self._advisable_window()}."
        )

    def _advisable_window(self) -> int:
        return max(1, int(DEFAULT_WINDOW_SHARE * self.room()))
