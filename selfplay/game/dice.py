"""The chance of a game that is played for real, as against one that a search imagines."""

import random

from selfplay import seeds
from selfplay.game.interface import Game, State


class Dice:
    """With one seed, each side's nth roll is the same in every game, whatever the other does."""

    def __init__(self, game: Game, seed: int) -> None:
        self._game = game
        self._draws = {side: random.Random(seeds.derive(seed, side)) for side in game.player_names}

    def roll(self, state: State) -> int:
        return self._game.random_move(state, self._draws[int(state.to_play)])
