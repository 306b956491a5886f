"""Makes each generation's model, lets it play if it should, and validates it now and then."""

import contextlib
import dataclasses
import functools
import logging
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dual_net.data.replay_buffer import ReplayBuffer
from dual_net.data.schema import Rows
from dual_net.directories.working_dir import WorkingDir
from dual_net.inference import model
from dual_net.inference.model import Model
from dual_net.steps.export import Exporter
from dual_net.steps.validator import Validator
from dual_net.training.checkpoints import Snapshot
from dual_net.training.curves import Curves
from rl_loop.learner.gate import Gate
from rl_loop.run import thinning
from rl_loop.run.directory import RunDir
from rl_loop.run.timing import Stopwatch
from rl_loop.settings import LoopSettings

log = logging.getLogger("kosumi")

VALIDATION_SHARE = 0.02  # Of the time.
VALIDATION_BATCH = 128
WINDOW_ROWS = 1024


class Candidate(NamedTuple):
    """A generation's model that is not stored yet."""

    model: Model
    figures: dict[str, Any]  # What the metrics say of it.


class Publisher:
    def __init__(
        self, run: RunDir, work: WorkingDir, loop: LoopSettings, gate: Gate | None, watch: Stopwatch
    ) -> None:
        self._run, self._work, self._gate, self._thins_models = run, work, gate, loop.thin_models
        self._exporter = Exporter()
        self._validator_of = functools.lru_cache(maxsize=1)(Validator)
        self._warm_validator: Validator | None = None
        self.generation = max(run.generations(), default=-1)
        self.playing = model.newest_playing(run.models)
        self._timed = watch.timing
        self._validate_at = 0.0
        self._curves = Curves(run.work / "eval_holdout")

    def close(self) -> None:
        self._curves.close()

    def newest_step(self) -> int:
        """That of the newest model that can be read, even if the gate kept it out."""
        for prefix in reversed(self._run.generations().values()):
            with contextlib.suppress(model.DamagedModel):
                return model.read(prefix).step
        return 0

    def prepare(self, snapshot: Snapshot, interrupted: Callable[[], bool]) -> Candidate | None:
        """Makes and counts the next generation, which is then to be given to `store`.

        Returns None, and counts nothing, if its gating match was cut short.
        """
        prefix = self._run.model_prefix(self.generation + 1)
        with self._timed("export"):
            built = self._exporter.build(snapshot, self._work, prefix)
        figures: dict[str, Any] = {"model": built.name, "onnx_sha256": built.checksum}
        figures["int8"] = built.int8_ranges is not None
        if self._gate and self.playing:
            with self._timed("gate"):
                score = self._gate.score(built, self.playing, interrupted)
            if score is None:
                return None
            built = dataclasses.replace(built, rejected=not self._gate.is_passed_by(score))
            figures["gate_score"] = score
        self.generation += 1
        playing = self.playing if built.rejected else built
        return Candidate(built, figures | {"playing": playing and playing.name})

    def store(self, built: Model) -> None:
        with self._timed("export"):
            self._exporter.write(built)
        if not built.rejected:
            self.playing = built
        if self._thins_models and self.playing:
            thinning.thin(self._run, self.playing.path)

    @property
    def is_validation_due(self) -> bool:
        return time.monotonic() >= self._validate_at

    def validate(
        self, snapshot: Snapshot, holdout: Rows, window: ReplayBuffer
    ) -> dict[str, float] | None:
        """The costs on the holdout, and as `window_loss` the same weights' loss on the window.

        Training's own loss is a mean over a generation, in which the games and the weights change.
        """
        if not (len(holdout) and len(window)):
            return None
        with self._timed("validation"):
            validator = self._validator_of(snapshot.network, self._work.training, threads=1)
            if validator is not self._warm_validator:
                # Preparing a new graph takes a second, which must not put the next one off.
                validator.measure(snapshot.weights, [holdout[:1]])
                self._warm_validator = validator
            started = time.monotonic()
            trained_on = window.sample(WINDOW_ROWS, np.random.default_rng(snapshot.step))
            figures, on_window = (
                validator.measure(snapshot.weights, _batches(rows))
                for rows in (holdout, trained_on)
            )
            self._validate_at = started + (time.monotonic() - started) / VALIDATION_SHARE
            self._curves.add(figures, snapshot.step)
        return figures | {"window_loss": on_window["loss"]}


def _batches(rows: Rows) -> list[Rows]:
    return [rows[i : i + VALIDATION_BATCH] for i in range(0, len(rows), VALIDATION_BATCH)]
