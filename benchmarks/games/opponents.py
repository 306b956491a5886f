"""Plays a model against an opponent that is a function of the position, on one core."""

from collections.abc import Callable, Iterator
from pathlib import Path

from dual_net.loading.load import load_model
from selfplay.game import choice
from selfplay.game.interface import State
from selfplay.matches import players, statistics
from selfplay.matches.match import Match, MatchGame, Tally
from selfplay.matches.player_spec import PlayerSpec
from selfplay.matches.referee import Referee
from selfplay.settings import MatchSettings

SLOTS = 64


class Opponent(players.Player):
    slots = SLOTS

    def __init__(self, choose: Callable[[State], int]) -> None:
        self._choose, self.states, self._requested = choose, {}, []

    def start(self, slot: int, state: State, seed: int) -> None:
        self.states[slot] = state

    def request(self, slot: int) -> None:
        self._requested.append(slot)

    def think(self) -> Iterator[tuple[int, int]]:
        while self._requested:
            slot = self._requested.pop()
            yield slot, int(self._choose(self.states[slot]))


def score_against(opponent: Opponent, path: Path, game: object, readouts: int, games: int) -> str:
    """The model's share of the points, with its 95% interval."""
    model = load_model(path)
    both = PlayerSpec("model", model, readouts), PlayerSpec("opponent")
    match = Match(both, choice.game_of(model.network, game), MatchSettings(), 1, range(games))
    tally, sides = Tally(match), [players.player_for(both[0], match, SLOTS, None), opponent]
    for message in Referee(match, sides, match.numbers).play():
        if isinstance(message, MatchGame):
            tally.add(message)
    while tally.count_next_round():
        pass
    _, low, high = map(statistics.score_of, statistics.elo_interval(tally.pairs))
    return f"{sum(tally.scores) / games:.1%} ({low:.1%} to {high:.1%}) of {games:,} games"
