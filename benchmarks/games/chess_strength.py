"""Trains chess with the defaults, and plays it against `random` and Stockfish."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import chess.pgn

from benchmarks.common import command, score, trained
from benchmarks.games.chess_rules import ending_of


def ending_in(path: Path) -> str:
    with path.open() as file:
        return ending_of(chess.pgn.read_game(file).end().board())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run_dir", type=Path, help="it is trained, unless it exists")
    parser.add_argument("opponents", nargs="*", default=["random"], help="such as stockfish:1350")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--readouts", type=int, default=800)
    parser.add_argument("--games", type=int, default=100)
    options = parser.parse_args()
    model = trained(options.run_dir, "chess", options.minutes)
    for opponent in options.opponents:
        with tempfile.TemporaryDirectory() as saved:
            flags = "--readouts", options.readouts, "--games", options.games, "--sgf_dir", saved
            match = command("evaluate", model, opponent, *flags)
            endings = Counter(map(ending_in, Path(saved).iterdir()))
        print(f"against {opponent}: {score(match)}; {dict(endings)}", flush=True)


if __name__ == "__main__":
    main()
