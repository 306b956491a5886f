"""The match that a new model has to win before it plays, as in AlphaGo Zero."""

import logging
import os
from collections.abc import Callable

from dual_net.inference.model import Model
from rl_loop.learner.call import Call
from rl_loop.settings import RunSettings
from selfplay import seeds
from selfplay.actors import machine_share
from selfplay.game.interface import Game
from selfplay.matches import runner, statistics
from selfplay.matches.match import Match, Tally
from selfplay.matches.player_spec import PlayerSpec
from selfplay.settings import MatchSettings

log = logging.getLogger("kosumi")


class Gate:
    def __init__(self, game: Game, settings: RunSettings, call: Call, seed: int) -> None:
        self._game, self._settings, self._seed = game, settings.loop, seed
        process = call.process_settings(settings)
        shares = machine_share.for_matches(settings.workers, process, game.spec.width)
        self._shares = shares[:1] if call.deterministic else shares
        self.cpu_seconds = 0.0

    def score(self, new: Model, current: Model, interrupted: Callable[[], bool]) -> float | None:
        """The new model's share of the points, or None if the match was cut short."""
        a, b = (PlayerSpec(m.name, m, self._settings.gate_readouts) for m in (new, current))
        games, seed = self._settings.gate_games, seeds.derive(self._seed, new.name)
        tally = Tally(Match((a, b), self._game, MatchSettings(), seed, range(games)))
        before = _cpu_seconds_of_children()
        pairs = sum(1 for _ in runner.play_matches([tally], self._shares, interrupted))
        self.cpu_seconds += _cpu_seconds_of_children() - before
        if 2 * pairs < games:
            return None
        by_returns = self._game.spec.has_one_player
        score = (
            statistics.share_by_returns(tally.returns) if by_returns else sum(tally.scores) / games
        )
        verdict = "takes over" if self.is_passed_by(score) else "stays out"
        log.info(
            "%s scored %.0f%% against %s and %s.", new.name, 100 * score, current.name, verdict
        )
        return score

    def is_passed_by(self, score: float) -> bool:
        return score >= self._settings.gate_score


def _cpu_seconds_of_children() -> float:
    """Of the processes that have ended, as a match's workers have once it is over."""
    times = os.times()
    return times.children_user + times.children_system
