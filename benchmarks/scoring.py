"""Compares `final_score` with GNU Go's, on games that GNU Go ends with the dead stones left on."""

import argparse
import contextlib
import shlex
from pathlib import Path

from sgfmill import sgf

import selfplay
from selfplay.games.go.history import History
from selfplay.games.go.scoring.area import result_text
from selfplay.games.go.scoring.ending import Ending
from selfplay.games.go.sgf import reader
from selfplay.matches.player_spec import gnugo_command
from selfplay.protocols.gtp.client import GtpEngine

CAPTURING = "--capture-all-dead"


def play_games(sgf_dir: Path, games: int, board_size: int) -> None:
    # Two levels, since one would play both games of an opening alike.
    players = [
        "gtp:" + shlex.join([*gnugo_command(level), "--never-resign"]).replace(CAPTURING, "")
        for level in "12"
    ]
    selfplay.evaluate(*players, games=games, board_size=board_size, sgf_dir=sgf_dir, seed=2)


def gnugo_score(path: Path) -> str:
    """GNU Go takes seconds for a large board, so its answer is kept beside the game."""
    kept = path.with_suffix(".gnugo")
    if not kept.exists():
        with contextlib.closing(GtpEngine(gnugo_command("10"), 600)) as gnugo:
            gnugo.ask(f"loadsgf {path}")
            kept.write_text(gnugo.ask("final_score"))
    return kept.read_text()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sgf_dir", type=Path, help="the games are played, unless this exists")
    parser.add_argument("--games", type=int, default=200)
    parser.add_argument("--board_size", type=int, default=9, help="of the games to be played")
    options = parser.parse_args()
    if not options.sgf_dir.exists():
        play_games(options.sgf_dir, options.games, options.board_size)

    distinct = set()
    games = with_dead = same_winner = same_score = 0
    for path in sorted(options.sgf_dir.glob("*.sgf")):
        size = sgf.Sgf_game.from_bytes(path.read_bytes()).get_size()
        board = History.of_game(next(reader.read(path, size)), size, default_komi=0.0).board
        ending = Ending(board)
        ours, theirs = result_text(ending.lead), gnugo_score(path)
        games += 1
        distinct.add(board.stones.tobytes())
        with_dead += ending.dead.any()
        same_winner += ours[0] == theirs[0]
        same_score += ours == theirs
        if ours != theirs:
            print(f"{path.name}: ours {ours}, GNU Go's {theirs}")
    print(f"{games} games, {len(distinct)} distinct, {with_dead} with dead stones on the board")
    print(f"same winner: {same_winner}; same score: {same_score}")


if __name__ == "__main__":
    main()
