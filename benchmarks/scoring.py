"""Compares `final_score` with GNU Go's, on games that GNU Go ends with the dead stones left on."""

import argparse
import contextlib
import shlex
from pathlib import Path

from sgfmill import sgf

import selfplay
from selfplay.entrants import gnugo_command
from selfplay.go import board as rules
from selfplay.go import sgf_games
from selfplay.go.ending import Ending
from selfplay.go.scoring import result_text
from selfplay.outside import OutsideEngine

CAPTURING = "--capture-all-dead"


def gnugo_score(path: Path) -> str:
    with contextlib.closing(OutsideEngine(gnugo_command("10"), 120)) as gnugo:
        gnugo.ask(f"loadsgf {path}")
        return gnugo.ask("final_score")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sgf_dir", type=Path, help="the games are played, unless this exists")
    parser.add_argument("--games", type=int, default=200)
    options = parser.parse_args()
    if not options.sgf_dir.exists():
        # Two levels, since one would play both games of an opening alike.
        players = [
            "gtp:" + shlex.join([*gnugo_command(level), "--never-resign"]).replace(CAPTURING, "")
            for level in "12"
        ]
        selfplay.evaluate(*players, games=options.games, sgf_dir=options.sgf_dir, seed=2)

    distinct = set()
    games = with_dead = same_winner = same_score = 0
    for path in sorted(options.sgf_dir.iterdir()):
        size = sgf.Sgf_game.from_bytes(path.read_bytes()).get_size()
        game = next(sgf_games.read(path, size))
        board = rules.new_board(size, game.komi)
        for _, move in game.steps:
            rules.play(board, move)
        ours, theirs = result_text(Ending(board).lead), gnugo_score(path)
        games += 1
        distinct.add(board.stones.tobytes())
        with_dead += Ending(board).dead.any()
        same_winner += ours[0] == theirs[0]
        same_score += ours == theirs
        if ours != theirs:
            print(f"{path.name}: ours {ours}, GNU Go's {theirs}")
    print(f"{games} games, {len(distinct)} distinct, {with_dead} with dead stones on the board")
    print(f"same winner: {same_winner}; same score: {same_score}")


if __name__ == "__main__":
    main()
