"""Picks the typical self-play games that the report replays."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kosumi_support import files
from kosumi_support.types import Array
from rl_loop.run.directory import RunDir, spread
from selfplay.game import drawing
from selfplay.game.interface import Game
from selfplay.game.transcripts import WrittenGame

SAMPLE_GAMES = 4
# A model's folder needs this many games for one of them to be called typical, and no more are read.
FEWEST_CANDIDATES, MOST_CANDIDATES = 10, 200


class Frame(NamedTuple):
    """A step of a replay. The first one sets the board up, and has no move."""

    text: str  # The move, as the game writes it.
    points: list[int]  # Where it is marked.
    changes: list[tuple[int, int]]  # Points, each with the piece that it holds from now on.
    position: str  # What the game writes of the position after it.


class SampleGame(NamedTuple):
    model: str
    transcript: WrittenGame
    frames: list[Frame]


def of_run(run: RunDir, game: Game) -> list[SampleGame]:
    """One game each of some models, from the first to the last."""
    counts = Counter[str]()
    for file in run.record_files(holdout=False):
        counts[file.path.parent.name] += file.games
    folders = sorted(run.transcripts(game).glob("*/"))
    folders = [folder for folder in folders if counts[folder.name] >= FEWEST_CANDIDATES] or folders
    samples = []
    for folder in spread(folders, SAMPLE_GAMES):
        # The short games end first, so those at the start of a call would be no fair sample.
        paths = reversed(list(files.walk(folder)))
        games = (transcript for path in paths for transcript in game.read_transcripts(path))
        if candidates := list(itertools.islice(games, MOST_CANDIDATES)):
            transcript = (median if game.spec.has_one_player else typical)(candidates)
            if frames := _frames(game, transcript.moves):
                samples.append(SampleGame(folder.name, transcript, frames))
    return samples


def typical(games: Sequence[WrittenGame]) -> WrittenGame:
    """Of the games with the most common result, the one of median length."""
    # The results are compared as text, since an unknown one is NaN, which equals nothing.
    ((result, _),) = Counter(str(game.outcome) for game in games).most_common(1)
    alike = sorted((g for g in games if str(g.outcome) == result), key=lambda g: len(g.moves))
    return alike[len(alike) // 2]


def median(games: Sequence[WrittenGame]) -> WrittenGame:
    return sorted(games, key=lambda game: game.outcome)[len(games) // 2]


def _frames(game: Game, moves: Sequence[str]) -> list[Frame]:
    """Nothing if the moves are not those of a legal game."""
    state = game.start()
    first = game.pieces(state)
    frames = [Frame("", [], _changes(np.zeros_like(first), first), game.write_state(state))]
    for text in moves:
        try:
            move = game.read_move(state, text)
        except ValueError:
            return []
        points = drawing.points_of(game, state, move)
        before = game.pieces(state).copy()
        game.play(state, move)
        frames.append(
            Frame(text, points, _changes(before, game.pieces(state)), game.write_state(state))
        )
    return frames


def _changes(before: Array, after: Array) -> list[tuple[int, int]]:
    changed = np.flatnonzero(before.ravel() != after.ravel())
    return list(zip(changed.tolist(), after.ravel()[changed].tolist(), strict=True))
