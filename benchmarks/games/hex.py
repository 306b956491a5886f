"""Trains Hex with the defaults, and plays it against OpenSpiel's MCTS with random rollouts."""

import argparse
import shlex
import sys
from pathlib import Path

import pyspiel

from benchmarks.common import command, score, trained

ROLLOUTS = 10_000
# OpenSpiel's own example has these settings, and its solver on.
EXPLORATION, MEMORY_MB = 2.0, 1000


def serve_gtp() -> None:
    """The opponent. It knows the few commands that a match sends."""
    for line in sys.stdin:
        name, *arguments = line.split()
        reply = ""
        if name == "boardsize":
            game = pyspiel.load_game(f"hex(board_size={arguments[0]})")
            evaluator = pyspiel.RandomRolloutEvaluator(1, 0)
            bot = pyspiel.MCTSBot(game, evaluator, EXPLORATION, ROLLOUTS, MEMORY_MB, True, 0, False)
        elif name == "clear_board":
            state = game.new_initial_state()
        elif name == "play":
            state.apply_action(state.string_to_action(arguments[1]))
        elif name == "genmove":
            action = bot.step(state)
            reply = state.action_to_string(action)
            state.apply_action(action)
        print(f"= {reply}\n", flush=True)
        if name == "quit":
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run_dir", type=Path, help="it is trained, unless it exists")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--games", type=int, default=100)
    options = parser.parse_args()
    model = trained(options.run_dir, "hex", options.minutes)
    engine = [sys.executable, "-c", "from benchmarks.games.hex import serve_gtp; serve_gtp()"]
    match = command(
        "evaluate", model, f"gtp:{shlex.join(engine)}", "--games", options.games, "--readouts=400"
    )
    print(f"against {ROLLOUTS:,} rollouts a move: {score(match)}")


if __name__ == "__main__":
    main()
