"""Makes each generation's model, lets it play if it should, and validates it now and then.

That is done in a thread of its own while training goes on, for one generation at a time.
"""

import contextlib
import dataclasses
import functools
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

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

VALIDATION_SHARE = 0.02  # Of the time.
VALIDATION_BATCH = 128


class Order(NamedTuple):
    """What a generation's model is made from."""

    snapshot: Snapshot
    checkpoint: Future[None]  # No model may be on the disk before the checkpoint that it is from.
    validation: tuple[Rows, Rows] | None  # The holdout, and a sample of the window.


class Candidate(NamedTuple):
    """A generation's model, with what the metrics say of it."""

    model: Model
    figures: dict[str, Any]
    holdout_costs: dict[str, float] | None


class Publisher:
    def __init__(
        self, run: RunDir, work: WorkingDir, loop: LoopSettings, gate: Gate | None, watch: Stopwatch
    ) -> None:
        self._run, self._work, self._gate, self._thins_models = run, work, gate, loop.thin_models
        self._exporter = Exporter()
        self._validator_of = functools.lru_cache(maxsize=1)(Validator)
        self._warm_validator: Validator | None = None
        self.generation = max(run.generations(), default=-1)  # With the one that is being made.
        self.playing = model.newest_playing(run.models)
        self._timed = watch.timing
        self._validate_at = 0.0
        self._curves = Curves(run.work / "eval_holdout")
        self._thread, self._closing = ThreadPoolExecutor(1, "publisher"), threading.Event()
        self._under_way: Future[Candidate | None] | None = None

    def close(self) -> None:
        self._closing.set()
        self._thread.shutdown()
        self._curves.close()

    def newest_counts(self) -> tuple[int, int]:
        """The steps and samples of the newest model that can be read, even if it never played."""
        for prefix in reversed(self._run.generations().values()):
            with contextlib.suppress(model.DamagedModel):
                newest = model.read(prefix)
                return newest.step, newest.samples
        return 0, 0

    @property
    def is_validation_due(self) -> bool:
        return time.monotonic() >= self._validate_at

    def start(
        self,
        order: Order,
        before_storing: Callable[[Candidate], None],
        interrupted: Callable[[], bool],
    ) -> None:
        """Begins to make the model of `generation`. The one before must have been taken."""

        def publish() -> Candidate | None:
            candidate = self._prepare(order, lambda: interrupted() or self._closing.is_set())
            if candidate:
                order.checkpoint.result()
                before_storing(candidate)
                self._store(candidate.model)
            return candidate

        self._under_way = self._thread.submit(publish)

    def take(self, wait: bool) -> Candidate | None:
        """The model that has been stored since the last call, if any. Raises what went wrong."""
        if not self._under_way or not (wait or self._under_way.done()):
            return None
        under_way, self._under_way = self._under_way, None
        if (candidate := under_way.result()) is None:
            self.generation -= 1
        elif not candidate.model.rejected:
            self.playing = candidate.model
        return candidate

    def _prepare(self, order: Order, interrupted: Callable[[], bool]) -> Candidate | None:
        """Returns None if the gating match was cut short."""
        prefix = self._run.model_prefix(self.generation)
        with self._timed("export"):
            built = self._exporter.build(order.snapshot, self._work, prefix)
        figures: dict[str, Any] = {"model": built.name, "onnx_sha256": built.checksum}
        figures["int8"] = built.int8_ranges is not None
        if self._gate and self.playing:
            with self._timed("gate"):
                score = self._gate.score(built, self.playing, interrupted)
            if score is None:
                return None
            built = dataclasses.replace(built, rejected=not self._gate.is_passed_by(score))
            figures["gate_score"] = score
        figures["playing"] = self._playing_after(built).name
        costs = self._validate(order.snapshot, *order.validation) if order.validation else None
        return Candidate(built, figures, costs)

    def _playing_after(self, built: Model) -> Model:
        return self.playing if self.playing and built.rejected else built

    def _store(self, built: Model) -> None:
        with self._timed("export"):
            self._exporter.write(built)
        if self._thins_models:
            thinning.thin(self._run, self._playing_after(built).path)

    def _validate(self, snapshot: Snapshot, holdout: Rows, trained_on: Rows) -> dict[str, float]:
        """The costs on the holdout, and as `window_loss` the same weights' loss on the window.

        Training's own loss is a mean over a generation, in which the games and the weights change.
        """
        with self._timed("validation"):
            validator = self._validator_of(snapshot.network, self._work.training, threads=1)
            if validator is not self._warm_validator:
                # Preparing a new graph takes a second, which must not put the next one off.
                validator.measure(snapshot.weights, [holdout[:1]])
                self._warm_validator = validator
            started = time.monotonic()
            figures, on_window = (
                validator.measure(snapshot.weights, _batches(rows))
                for rows in (holdout, trained_on)
            )
            self._validate_at = started + (time.monotonic() - started) / VALIDATION_SHARE
            self._curves.add(figures, snapshot.step)
        return figures | {"window_loss": on_window["loss"]}


def _batches(rows: Rows) -> list[Rows]:
    return [rows[i : i + VALIDATION_BATCH] for i in range(0, len(rows), VALIDATION_BATCH)]
