"""The games that `rate` has played, kept a line to a match in a `ratings.jsonl`."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dual_net.support import checks
from dual_net.support.types import Array
from rl_loop.run import metrics
from selfplay.matches.match import Tally
from selfplay.matches.player_spec import PlayerSpec

log = logging.getLogger("kosumi")

FILE_NAME = "ratings.jsonl"
IDENTITY_DIGITS = 20


class Result(NamedTuple):
    seed: int  # Tells the copies of a match apart, which is stored in both players' runs.
    players: list[str]
    names: list[str]
    readouts: int
    komi: float
    games: int
    points: float  # The first player's.


def identity(spec: PlayerSpec) -> str:
    """A model is known by its contents, so its games stay with it wherever it moves."""
    return spec.model.checksum[:IDENTITY_DIGITS] if spec.model else spec.name


def result_of(tally: Tally) -> Result:
    match = tally.match
    return Result(
        match.seed,
        [identity(spec) for spec in match.players],
        [spec.name for spec in match.players],
        match.settings.readouts,
        match.settings.komi,
        len(tally.scores),
        sum(tally.scores),
    )


def store(result: Result, directories: Iterable[Path]) -> None:
    for directory in directories:
        metrics.append(directory / FILE_NAME, result._asdict())


def stored(directory: Path) -> Iterator[Result]:
    for entry in metrics.read(directory / FILE_NAME):
        try:
            result = Result(*(entry[name] for name in Result._fields))
            checks.checked("points", result.points, float, (0, result.games))
            if [len(result.players), len(result.names)] != [2, 2]:
                raise ValueError
        except (KeyError, ValueError, TypeError):
            log.warning("A match in %s is damaged. Skipped.", directory / FILE_NAME)
            continue
        yield result


def rated_names(directory: Path, readouts: int | None = None) -> set[str]:
    """The models that have played, at these readouts or at any."""
    results = (result for result in stored(directory) if readouts in (None, result.readouts))
    return {Path(name).name for result in results for name in result.names}


def table(results: Sequence[Result], first: Iterable[str] = ()) -> tuple[list[str], Array]:
    """The players, beginning with `first`, and what each has scored against each."""
    players = list(dict.fromkeys([*first, *(p for result in results for p in result.players)]))
    points = np.zeros((len(players), len(players)))
    for result in results:
        a, b = map(players.index, result.players)
        points[a, b] += result.points
        points[b, a] += result.games - result.points
    return players, points
