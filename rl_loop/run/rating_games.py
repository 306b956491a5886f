"""The games that `rate` has played, kept a line to a match in a `ratings.jsonl`."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dual_net.rules import Rules, RuleSettings, as_settings
from kosumi_support import checks
from kosumi_support.types import Array
from rl_loop.run import metrics
from selfplay.game.interface import Game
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
    komi: float | None
    games: int
    points: float  # The first player's.
    game_sha256: str | None = None  # The game's `version_of`. The first releases stored none.
    rules: str | None = None  # Any others than the komi, as the setting writes them.
    returns: list[float] | None = None  # In a game for one: those of the two players in turn.

    def rules_of(self, game: Game) -> Rules:
        """The values that this game's rules had in the match."""
        stored = RuleSettings(self.rules, self.komi).by_name()
        return {name: stored.get(name, value) for name, value in game.rules.items()}


def identity(spec: PlayerSpec) -> str:
    """A model is known by its contents, so its games stay with it wherever it moves."""
    if spec.model:
        return spec.model.checksum[:IDENTITY_DIGITS]
    return f"{spec.name} {spec.bot.version}".strip() if spec.bot else spec.name


def identity_in(line: Mapping[str, Any]) -> str:
    """That of the model of a line of metrics."""
    return str(line["onnx_sha256"][:IDENTITY_DIGITS])


def version_of(game: Game) -> str:
    """The checksum of a user's file as it is now. A built-in game has one version, without one."""
    return game.file.sha256 if game.file else ""


def result_of(tally: Tally) -> Result:
    match = tally.match
    return Result(
        seed=match.seed,
        players=[identity(spec) for spec in match.players],
        names=[spec.name for spec in match.players],
        readouts=match.settings.readouts,
        games=len(tally.scores),
        points=sum(tally.scores),
        game_sha256=version_of(match.game),
        returns=tally.returns or None,
        **as_settings(match.game.rules),
    )


def store(result: Result, directories: Iterable[Path]) -> None:
    for directory in directories:
        entry = {n: v for n, v in result._asdict().items() if v is not None or n != "returns"}
        metrics.append(directory / FILE_NAME, entry)


def stored(directory: Path) -> Iterator[Result]:
    for entry in metrics.read(directory / FILE_NAME):
        try:
            result = Result(**{name: entry[name] for name in Result._fields if name in entry})
            RuleSettings(result.rules, result.komi)
            checks.checked("points", result.points, float, (0, result.games))
            for each in result.returns or ():
                checks.checked("returns", each, float)
            if [len(result.players), len(result.names)] != [2, 2]:
                raise ValueError
        except (ValueError, TypeError):
            log.warning("A match in %s is damaged. Skipped.", directory / FILE_NAME)
            continue
        yield result


def stored_for(game: Game, directory: Path, made_with: str | None = None) -> Iterator[Result]:
    """The matches that were played under this version of the game.

    One that names no version counts for `made_with`, the version that the directory's models
    were made with. By default they are the models that `game` was opened for.
    """
    unnamed = game.spec.source_sha256 if made_with is None else made_with
    for result in stored(directory):
        if version_of(game) == (unnamed if result.game_sha256 is None else result.game_sha256):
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
