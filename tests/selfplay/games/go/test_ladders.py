import numpy as np
import pytest

from dual_net.settings import NetworkSettings
from selfplay.games.go import rules
from selfplay.games.go.planes import LADDERS, planes_of
from tests.helpers import board_of, random_game
from tests.selfplay.games.go.test_rules import Naive


def ladder_points(board):
    planes = planes_of(board, NetworkSettings(board_size=int(board.width)).spec)
    return [set(np.flatnonzero(planes[..., LADDERS + index]).tolist()) for index in range(3)]


def placed(stones, point, colour):
    return (*stones[:point], colour, *stones[point + 1 :])


def cannot_run(naive, stones, stone):
    """For a chain in atari, by plain recursion."""
    chain, (way_out,) = naive.chain(stones, stone)
    attackers = {p for own in chain for p in naive.around[own] if stones[p] == -stones[stone]}
    if any(len(naive.chain(stones, attacker)[1]) < 2 for attacker in attackers):
        return False
    stones = placed(stones, way_out, stones[stone])
    return len(naive.chain(stones, stone)[1]) < 2 or bool(working_ataris(naive, stones, stone))


def working_ataris(naive, stones, stone):
    liberties = naive.chain(stones, stone)[1]
    ataris = liberties if len(liberties) == 2 else ()
    return {p for p in ataris if cannot_run(naive, placed(stones, p, -stones[stone]), stone)}


@pytest.mark.parametrize("seed", range(4))
def test_the_planes_agree_with_plain_recursion_and_leave_the_board_alone(seed):
    naive, found = Naive(7), np.zeros(3)
    for board, _ in random_game(7, np.random.default_rng(seed), 90):
        stones, wanted = tuple(board.stones[:49].tolist()), [set(), set(), set()]
        for stone in np.flatnonzero(stones).tolist():
            ataris = working_ataris(naive, stones, stone)
            wanted[2 if stones[stone] == board.to_play else 1] |= ataris
            in_atari = len(naive.chain(stones, stone)[1]) == 1
            if ataris or (in_atari and cannot_run(naive, stones, stone)):
                wanted[0].add(stone)
        assert ladder_points(board) == wanted
        assert tuple(board.stones[:49]) == stones
        found += list(map(len, wanted))
    assert found.all()


@pytest.mark.parametrize("colour", [rules.BLACK, rules.WHITE])
def test_a_ladder_is_read_across_the_largest_board(colour):
    diagram = ["."] * 361
    diagram[40] = "O"
    diagram[21] = diagram[39] = diagram[58] = "X"
    assert ladder_points(board_of("".join(diagram), colour))[0] == {40}
    diagram[16 * 19 + 16] = diagram[16 * 19 + 15] = "O"
    assert ladder_points(board_of("".join(diagram), colour))[0] == set()
