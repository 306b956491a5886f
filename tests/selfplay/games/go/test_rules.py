"""The compiled rules against sgfmill and against the plainest possible Python."""

from collections import Counter

import numpy as np
import pytest
from sgfmill import boards

from selfplay.games.go import rules
from selfplay.games.go.scoring.area import area_score, result_text
from selfplay.games.go.tactics import fills_own_eye, is_self_atari
from tests.helpers import board_of


class Naive:
    def __init__(self, size):
        self.stones = (0,) * size**2
        self.seen = {self.stones}
        self.around = [
            [
                q
                for q in range(size**2)
                if abs(p // size - q // size) + abs(p % size - q % size) == 1
            ]
            for p in range(size**2)
        ]

    def chain(self, stones, point):
        chain, liberties = [point], set()
        for stone in chain:
            liberties.update(q for q in self.around[stone] if not stones[q])
            chain += [
                q for q in self.around[stone] if stones[q] == stones[point] and q not in chain
            ]
        return chain, liberties

    def attempt(self, point, colour):
        if self.stones[point]:
            return rules.OCCUPIED, None
        stones, verdict = list(self.stones), rules.QUIET
        stones[point] = colour
        for neighbour in self.around[point]:
            if stones[neighbour] == -colour:
                chain, liberties = self.chain(stones, neighbour)
                for stone in () if liberties else chain:
                    stones[stone], verdict = 0, rules.CAPTURE
        if not self.chain(stones, point)[1]:
            return rules.SUICIDE, None
        return (rules.REPETITION, None) if tuple(stones) in self.seen else (verdict, tuple(stones))


@pytest.mark.parametrize(("size", "games"), [(2, 600), (3, 1200), (5, 400), (9, 30), (19, 2)])
def test_random_games_agree_with_both_references(size, games):
    random, met = np.random.default_rng(size), Counter()
    for _ in range(games):
        board, naive, mill = rules.new_board(size, 0.5), Naive(size), boards.Board(size)
        for _ in range(3 * size**2):
            colour = int(board.to_play)
            for move in random.permutation(size**2 + 1).tolist():
                if move == size**2:
                    break
                verdict, after = naive.attempt(move, colour)
                assert rules.judge(board, move) == verdict
                met[verdict] += 1
                if verdict == rules.QUIET:
                    assert is_self_atari(board, move) == (len(naive.chain(after, move)[1]) == 1)
                if after:
                    naive.stones = after
                    naive.seen.add(after)
                    mill.play(*divmod(move, size), "b" if colour > 0 else "w")
                    break
            rules.play(board, move)
        stones = board.stones[: size**2].tolist()
        assert tuple(stones) == naive.stones
        assert stones == [{"b": 1, "w": -1, None: 0}[s] for row in mill.board for s in row]
        assert area_score(board) == mill.area_score() - 0.5
        for point in np.flatnonzero(stones).tolist():
            assert rules.liberties_at(board, point) == len(naive.chain(stones, point)[1])
    assert len(met) == 5 or size == 19


def test_a_ko_may_be_retaken_only_after_the_board_has_changed():
    board = board_of(".XO.. XO.O. .XO.. ..... .....")
    rules.play(board, 7)
    assert rules.judge(board, 6) == rules.REPETITION
    for move in (25, 25):
        rules.play(board, move)
    assert rules.judge(board, 6) == rules.REPETITION
    for move in (20, 24):
        rules.play(board, move)
    assert rules.judge(board, 6) == rules.CAPTURE


def test_a_copy_keeps_the_history():
    table = np.zeros(2, rules.BOARD)
    table[1] = board_of(".XO.. XO.O. .XO.. ..... .....")
    rules.play(table[1], 7)
    target = np.zeros(1, rules.BOARD)
    rules.copy(table, 1, target)
    assert target.tobytes() == table[1:].tobytes()


def test_only_an_eye_of_one_chain_is_pointless_to_fill():
    assert fills_own_eye(board_of(".X... XX... ..... ..... ....."), 0)
    assert not fills_own_eye(board_of(".X... XO... ..... ..... ....."), 0)
    assert not fills_own_eye(board_of(".O... OO... ..... ..... ....."), 0)


def test_results_read_as_in_sgf():
    assert [result_text(lead) for lead in (3.5, -12.0, 0.0)] == ["B+3.5", "W+12", "0"]
