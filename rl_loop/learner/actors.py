"""The learner's side of its actors: it collects their games, and sends them models and pauses."""

import math
import sys

from dual_net.inference.model import Model
from rl_loop.learner.state import LoopState
from selfplay.actors import machine_share, messages
from selfplay.actors.launch import StartWorkers

FIRST_ACTORS = 4
PLAYED_TO_UNDER_WAY = 2  # An actor joins when this many times its parallel games have ended.


class Actors:
    def __init__(self, state: LoopState, start_workers: StartWorkers) -> None:
        self._state, settings, limit = state, state.settings, state.call.budget.games
        assignment = messages.Assignment(
            state.game,
            settings.play,
            settings.loop.holdout_pct,
            state.call_seed,
            state.spare.max_readout_factor,
        )
        games = limit - state.store.games if limit else sys.maxsize
        self._workers = start_workers(assignment, range(games))
        share = machine_share.for_one_worker(settings.workers, settings.network.board_size)
        self._games_for_an_actor = PLAYED_TO_UNDER_WAY * share.parallel_games
        self._least_quota = max(
            1, games // (settings.workers.workers or settings.process.core_count())
        )
        self._model: Model | None = None
        self._playing = messages.RESUME

    @property
    def have_games_left(self) -> bool:
        return bool(self._workers)

    def broadcast_model(self) -> None:
        """Tells the actors which model plays, and with how many readouts."""
        playing = self._state.publisher.playing
        if playing is None:
            return
        if playing is not self._model:
            self._model = playing
            self._workers.broadcast(playing)
        self._workers.broadcast(messages.ReadoutFactor(self._state.spare.readout_factor))

    def collect_games(self, timeout: float) -> None:
        """Puts the games that have ended into the replay buffer, waiting so long for the first."""
        state = self._state
        with state.stopwatch.timing("wait" if timeout else "records"):
            for message in self._workers.receive(timeout):
                if isinstance(message, messages.FinishedGame):
                    state.store.add(message)
                else:
                    state.usage += message
        state.actors_are_starting = self.have_games_left and not state.usage.evaluations
        with state.stopwatch.timing("records"):
            state.store.writer.flush_if_due()

    def flush_games(self) -> None:
        with self._state.stopwatch.timing("records"):
            self._state.store.writer.flush()

    def let_play(self, may_play: bool, learner_is_busy: bool) -> None:
        self._state.stopwatch.note_actors(are_paused=not may_play)
        with_cores = self._state.cores.actors_that_may_play(learner_is_busy)
        count = min(with_cores, self._joined()) if self._state.call.plays_here else math.inf
        playing = messages.ActiveActors(count) if may_play else messages.PAUSE
        if playing != self._playing:
            self._workers.broadcast(playing)
        self._playing = playing

    def _joined(self) -> int:
        """The actors join as the run's games mount up.

        A young network changes much during a game. If a large machine began with all its actors,
        the learner would spend its first generations on a thousand games of an untrained one.
        """
        state, training = self._state, self._state.settings.training
        inherited = training.inherited_samples / training.reuse / state.game.spec.game_length
        # Under --games, an actor that has played its quota makes way for another.
        ended = state.store.writer.games // self._least_quota
        return (
            FIRST_ACTORS + int((state.store.games + inherited) / self._games_for_an_actor) + ended
        )

    def close(self) -> None:
        """Stops the actors, and stores the games that they have delivered."""
        self._workers.close()
        self.flush_games()
