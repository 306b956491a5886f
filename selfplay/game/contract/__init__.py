"""Holds a game to the contract of docs/games.md: before it is used, and when it fails in play.

The checks run the game's functions as plain Python, where an error has a line number.
"""

from selfplay.game.contract.checking import check, check_quickly
from selfplay.game.contract.faults import explaining_faults
from selfplay.game.contract.random_play import measured_spec, random_game

__all__ = ["check", "check_quickly", "explaining_faults", "measured_spec", "random_game"]
