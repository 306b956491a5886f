"""Shows how the loop is doing: a live table on a terminal or in a notebook, or else lines."""

import datetime
import logging
import math
import time

from kosumi_support import live_tables
from rl_loop.learner.listener import Generation, Listener
from rl_loop.learner.pacing import first_positions
from rl_loop.learner.publishing import Candidate
from rl_loop.learner.state import LoopState
from rl_loop.run import timing
from selfplay.matches.statistics import return_text

log = logging.getLogger("kosumi")

REFRESH_SECONDS = 0.5
LINE_SECONDS = 15.0
LONGEST_SECONDS = 1e12  # A timedelta holds little more.
COSTS = ("policy", "value", "ownership", "score")


class Display(Listener):
    def __init__(self, state: LoopState) -> None:
        super().__init__(state)
        self._live = live_tables.for_this_output()
        self._shown_at = -math.inf
        self._losses: dict[str, tuple[int, str]] = {}  # By label: the generation, and the text.
        self._bottleneck = ""

    def on_start(self) -> None:
        self._first_samples = self._state.training.samples
        self._spent_at_start = self._state.spent()._replace(minutes=0)
        if self._live:
            self._live.start()

    def on_tick(self) -> None:
        if time.monotonic() - self._shown_at > (REFRESH_SECONDS if self._live else LINE_SECONDS):
            self._show()

    def on_generation(self, generation: Generation) -> None:
        self._note_loss("train loss", generation.train_costs)
        self._bottleneck = (
            timing.bottleneck(generation.seconds)[1] if generation.evaluations else ""
        )

    def on_published(self, candidate: Candidate) -> None:
        self._note_loss("holdout loss", candidate.holdout_costs)
        self._show()

    def _note_loss(self, label: str, costs: dict[str, float] | None) -> None:
        if costs:
            parts = (f"{n} {costs[f'{n}_cost']:.2f}" for n in COSTS if f"{n}_cost" in costs)
            text = f"{costs['loss']:.2f} ({', '.join(parts)})"
            self._losses[label] = self._state.publisher.generation, text

    def on_finish(self) -> None:
        if self._live:
            self._show()  # This table stays on the screen.
        self.close()

    def close(self) -> None:
        if self._live:
            self._live.stop()

    def _show(self) -> None:
        rows, self._shown_at = self._rows(), time.monotonic()
        if not self._live:
            log.info(" | ".join(f"{name} {text}" for name, text in rows.items()))
            return
        self._live.show(rows)

    def _rows(self) -> dict[str, str]:
        state, training, store = self._state, self._state.training, self._state.store
        generation, seconds = state.publisher.generation, state.clock.seconds()
        size = f"{training.stage.network.blocks} blocks of {training.stage.network.channels}"
        rows = {
            "generation": f"{generation} (step {training.step:,}, {size})",
            "games": f"{store.games:,} ({store.positions:,} positions)",
            "play": f"{state.readouts()} readouts a move, reuse {round(state.spare.reuse, 2):g}",
            "training": self._how_it_trains(),
            "per second": (
                f"{store.writer.games / seconds:.1f} games, "
                f"{state.usage.evaluations / seconds:,.0f} evaluations, "
                f"{(training.samples - self._first_samples) / seconds:,.0f} samples"
            ),
        }
        if (mean_return := store.figures().get("mean_return")) is not None:
            rows["games"] += f", lately with a mean return of {return_text(mean_return)}"
        if (surplus := round(state.spare.surplus, 1)) > 1:
            rows["play"] += f", since the actors can play {surplus} times what training needs"
        for label, (measured_at, text) in self._losses.items():
            rows[label] = (
                text if measured_at == generation else f"{text} at generation {measured_at}"
            )
        if state.actors_are_starting:
            rows["the actors"] = (
                "are starting. On first use they compile the search, which takes a minute or two"
            )
        if len(store.window) < (needed := first_positions(state.settings.training)):
            rows["training waits for"] = (
                f"{needed:,} positions, a quarter of --min_window ({len(store.window):,} so far)"
            )
        if self._bottleneck:
            rows["bottleneck"] = self._bottleneck
        return rows | {"time left": self._time_left()}

    def _how_it_trains(self) -> str:
        state, hardware = self._state, self._state.cores.hardware
        now, largest = state.training.stage.training, state.batches.last.training
        growing = f" (growing to {largest.batch_size:,})" if now != largest else ""
        cores = f"{hardware.cores} {'core' if hardware.cores == 1 else 'cores'}"
        return f"batches of {now.batch_size:,}{growing}, on {'the GPU' if hardware.gpus else cores}"

    def _time_left(self) -> str:
        budget = self._state.call.budget
        minutes = budget.minutes_left(self._spent_at_start, self._state.spent())
        if minutes is None:
            return "not known yet" if budget.limits() else "no limit"
        return str(datetime.timedelta(seconds=int(min(60 * minutes, LONGEST_SECONDS))))
