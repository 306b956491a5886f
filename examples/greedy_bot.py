"""A bot for any game of two: it wins if it can, avoids losing at once, and else plays at random.

kosumi evaluate runs/c4 python:examples/greedy_bot.py:choose
"""

import random


def wins(position, move):
    return position.play(move).result() == position.to_play


def is_safe(position, move):
    after = position.play(move)
    if after.result() == -position.to_play:
        return False
    is_opponents_turn = after.to_play != position.to_play and not after.outcomes()
    return not (is_opponents_turn and any(wins(after, reply) for reply in after.legal_moves()))


def choose(position):
    moves = position.legal_moves()
    winning = [move for move in moves if wins(position, move)]
    return random.choice(winning or [move for move in moves if is_safe(position, move)] or moves)
