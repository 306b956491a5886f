"""What stored matches say of their players: an Elo each or, in a game for one, a mean return."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from kosumi_support.types import Array
from rl_loop.ratings import bradley_terry
from rl_loop.ratings.fit import RETURN, Fit
from rl_loop.run import rating_games
from rl_loop.run.rating_games import Result
from selfplay.game.interface import Game
from selfplay.matches.statistics import Z_95, mean_interval


class Strengths(NamedTuple):
    players: list[str]
    points: Array  # [a, b]: what a has scored against b.
    games: Array  # That each has played.
    fit: Fit
    linked: Array  # [a, b]: whether the two can be compared.

    def zero_at(self, player: int) -> int | None:
        """What `Fit.interval` takes, to put an Elo of 0 at this player."""
        return None if self.fit.measure == RETURN else player


def strengths_of(game: Game, results: Sequence[Result], first: Iterable[str] = ()) -> Strengths:
    """The players begin with `first`."""
    players, points = rating_games.table(results, first)
    if not game.spec.has_one_player:
        games, linked = (points + points.T).sum(axis=1), bradley_terry.linked(points)
        return Strengths(players, points, games, bradley_terry.fit(points), linked)
    returns: dict[str, list[float]] = {player: [] for player in players}
    for result in results:
        for turn, player in enumerate(result.players):
            returns[player] += (result.returns or [])[turn::2]
    games = np.array([len(each) for each in returns.values()])
    return Strengths(
        players, points, games, _fit(list(returns.values())), np.outer(games, games) > 0
    )


def _fit(returns: list[list[float]]) -> Fit:
    """A single game shows no spread, so its player is given that of all the games."""
    every = [each for own in returns for each in own] or [0.0]
    means, variances = np.zeros(len(returns)), np.full(len(returns), np.var(every))
    for player, own in enumerate(returns):
        means[player] = np.mean(own or [0.0])
        if len(own) > 1:
            variances[player] = ((mean_interval(own).high - means[player]) / Z_95) ** 2
    return Fit(means, np.diag(variances), RETURN)
