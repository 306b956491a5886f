"""Shares the memory out among the parts of a run. The window may have what the others leave."""

import logging
from dataclasses import dataclass, replace
from typing import Self

from dual_net import memory
from dual_net.data.replay_buffer import window_size
from dual_net.settings import NetworkSettings, TrainSettings
from rl_loop.learner.batch_growth import BatchSchedule
from rl_loop.learner.call import Call
from rl_loop.learner.spare_play import SparePlay
from rl_loop.settings import RunSettings
from selfplay.actors import machine_share
from selfplay.actors.lockstep import ROUNDS_AHEAD
from selfplay.game.interface import Game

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
    def of(cls, settings: RunSettings, call: Call, on_gpu: bool) -> Self:
        network, workers, gate_readouts = (
            settings.network,
            settings.workers,
            settings.loop.gate_readouts,
        )
        if call.deterministic:  # It repeats with any number of workers, so it counts on the most.
            workers = replace(workers, workers=ROUNDS_AHEAD)
        players = workers, call.process_settings(settings), network
        largest = BatchSchedule(settings).last.training
        batch_flag = "--batch_size" if largest is settings.training else "--max_batch_size"
        needs = [
            memory.Need(LEARNER_BYTES, "the learner itself", flag=None),
            memory.for_batch(network, largest, on_gpu, batch_flag),
        ]
        if call.plays_here:
            readouts, factor = (
                settings.play.most_readouts,
                SparePlay.of(settings, call).max_readout_factor,
            )
            needs.append(machine_share.memory_for(*players, readouts, factor=factor))
        if settings.loop.gate:  # Its matches have workers of their own, beside the actors.
            needs.append(machine_share.memory_for(*players, gate_readouts, gate_readouts))
        return cls(network, needs)

    def room(self) -> int:
        """The positions in the largest window that fits."""
        left = memory.limit() - sum(need.bytes for need in self.beside_window)
        return max(0, int(left / memory.window_bytes(self.network, positions=1)))

    def with_window_that_fits(self, settings: RunSettings, game: Game) -> RunSettings:
        """Lowers a new run's default `max_window` if need be, but never below `min_window`."""
        if "max_window" in settings.given or "max_window" in game.default_settings:
            return settings
        usual = settings.training
        size = min(usual.max_window, max(self._advisable_window(), usual.min_window))
        if size < usual.max_window and size <= self.room():  # Without room, `require` refuses.
            log.info("To fit the memory, the window grows to %s positions at most.", f"{size:,}")
        return settings.with_derived({"max_window": size})

    def require(self, training: TrainSettings, positions: int, asked: RunSettings) -> None:
        """The window grows slowly, so its largest size counts only if that was just asked for."""
        if "max_window" in asked.given:
            size, flag = training.max_window, "--max_window"
        else:
            size = window_size(max(positions, training.min_window), training)
            flag = "--max_window" if size > training.min_window else "--min_window"
        memory.require(*self.beside_window, memory.for_window(self.network, size, flag))
        if training.max_window > self.room():
            log.warning("The run will stop when the memory is full. %s", self.shortage(training))

    def shortage(self, training: TrainSettings) -> str:
        """Explains a `max_window` that is larger than the room."""
        return (
            f"The memory has room for a window of {self.room():,} positions, but max_window is "
            f"{training.max_window:,}. To go on past that point, resume with "
            f"--max_window {self._advisable_window()}."
        )

    def _advisable_window(self) -> int:
        return max(1, int(DEFAULT_WINDOW_SHARE * self.room()))
