"""Has `kosumi uci` play Stockfish at one second plus 0.1 a move, with python-chess as client."""

import argparse
import math
import time

import chess
from chess.engine import Limit, SimpleEngine

from benchmarks.common import MAIN
from benchmarks.games.chess_rules import ending_of
from selfplay.matches.player_spec import parse_player

SECONDS, INCREMENT = 1.0, 0.1


def play(kosumi: SimpleEngine, stockfish: SimpleEngine, number: int) -> tuple[float, int]:
    """The least time that Kosumi had left after a move, and how many it made."""
    board, left, least, moves = chess.Board(), SECONDS, math.inf, 0
    while not ending_of(board):
        if board.turn == number % 2:
            board.push(stockfish.play(board, Limit(time=0.01)).move)
            continue
        clocks = Limit(white_clock=left, black_clock=left, white_inc=INCREMENT, black_inc=INCREMENT)
        started = time.monotonic()
        board.push(kosumi.play(board, clocks, game=number).move)
        left -= time.monotonic() - started
        least, left, moves = min(least, left), left + INCREMENT, moves + 1
    return least, moves


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--games", type=int, default=20)
    options = parser.parse_args()
    with (
        SimpleEngine.popen_uci([*MAIN, "uci", options.model], timeout=300) as kosumi,
        SimpleEngine.popen_uci(list(parse_player("stockfish", 0).command)) as stockfish,
    ):
        kosumi.ping()
        stockfish.configure({"UCI_LimitStrength": True, "UCI_Elo": 1350})
        least, moves = zip(*(play(kosumi, stockfish, n) for n in range(options.games)), strict=True)
    print(f"In {sum(moves):,} moves, its clock never fell below {min(least):.2f} s.")


if __name__ == "__main__":
    main()
