"""The matches that a loop plays for its report: a chain as it goes, and a closing match."""

import time
from collections.abc import Iterator

from dual_net.inference import model
from kosumi_support import machine
from rl_loop.run import generation_log, rating_games
from rl_loop.run.directory import RunDir
from rl_loop.run.generation_log import Line
from rl_loop.settings import RateSettings
from selfplay.actors import machine_share
from selfplay.actors.machine_share import MachineShare
from selfplay.game.interface import Game
from selfplay.matches import runner
from selfplay.matches.match import Match, MatchGame, Tally
from selfplay.matches.player_spec import PlayerSpec
from selfplay.seeds import derive_seed
from selfplay.settings import MatchSettings

# The cheap rating is a chain of short matches. A model is rated once the steps have grown enough
# since the last one, and not so much that their match would be a sweep, which tells nothing.
CHAIN_READOUTS, CHAIN_GAMES = 2, 64
LEAST_GROWTH, MOST_GROWTH = 1.2, 2.0
CHAIN_FROM_SECONDS = 30.0

# The errors of a chain add up, so it seldom shows what the second half of a run has gained. The
# closing match measures that directly. With 100 games, it finds a gain of 150 Elo 97 times in 100.
ENOUGH_GAMES, MOST_GAMES = 100, 200
# It begins with the readouts of `rate`, which can then add to its games.
CLOSING_READOUTS = (RateSettings().readouts, 16, 8, 4, CHAIN_READOUTS)
CLOSING_SHARE = 0.04  # Of the run's time,
CLOSING_SECONDS = 3.0, 20.0  # within these bounds.
# A match is sized by the speed of self-play. If that proves too hopeful, it is cut off.
MOST_OVERRUN, START_SECONDS = 2.0, 15.0
FEWEST_GAMES, MOST_WORKERS = 8, 8
RECENT_LINES = 10
ASSUMED_EVALUATIONS_A_SECOND = 5000.0  # For a run so short that its actors reported no speed.


class LoopMatches:
    def __init__(self, run: RunDir, game: Game) -> None:
        self._run, self._game = run, game
        self._settings = run.settings()
        self._lines = generation_log.with_models(run)

    def extend_chain(self) -> None:
        for newer, older in self._missing_links(LEAST_GROWTH):
            self._play_here(self._match(newer, older, CHAIN_READOUTS, CHAIN_GAMES, "chain"))

    def rate_the_end(self) -> None:
        """Takes the chain up to the last model, which then meets the one of half its age."""
        if len(self._lines) < 2:
            return
        last = self._lines[-1]
        least, most = CLOSING_SECONDS
        seconds = min(max(CLOSING_SHARE * last["run_seconds"], least), most)
        links = list(self._missing_links(least_growth=1.0))
        for newer, older in links:
            games = min(CHAIN_GAMES, self._games_in(seconds / 2 / len(links), CHAIN_READOUTS))
            self._play_here(self._match(newer, older, CHAIN_READOUTS, games, "chain"))

        workers, process = self._settings.workers, self._settings.process
        shares = machine_share.for_matches(workers, process, self._game.spec.width)[:MOST_WORKERS]
        cores = min(len(shares), process.core_count(), machine.allowed_cores())
        sizes = {each: self._games_in(seconds * cores, each) for each in CLOSING_READOUTS}
        readouts = next((each for each in sizes if sizes[each] >= ENOUGH_GAMES), CHAIN_READOUTS)
        half = generation_log.nearest_half_age(self._lines)
        match = self._match(last, half, readouts, min(sizes[readouts], MOST_GAMES), "closing")
        if all(result.seed != match.seed for result in self._results()):
            self._play_on(shares, match, START_SECONDS + MOST_OVERRUN * seconds)

    def _results(self) -> Iterator[rating_games.Result]:
        results = rating_games.stored_for(self._game, self._run.path)
        return (result for result in results if result.rules_of(self._game) == self._game.rules)

    def _missing_links(self, least_growth: float) -> Iterator[tuple[Line, Line]]:
        """The newer and the older model of each match that the chain lacks, oldest first."""
        lines = self._lines
        if not lines or lines[-1]["run_seconds"] < CHAIN_FROM_SECONDS:
            return
        rated = {p for r in self._results() if r.readouts == CHAIN_READOUTS for p in r.players}
        before = next(
            (line for line in reversed(lines) if rating_games.identity_in(line) in rated), lines[0]
        )
        while lines[-1]["step"] > least_growth * before["step"]:
            later = [line for line in lines if line["step"] > before["step"]]
            near = [line for line in later if line["step"] <= MOST_GROWTH * before["step"]]
            line = near[-1] if near else later[0]
            yield line, before
            before = line

    def _games_in(self, cpu_seconds: float, readouts: int) -> int:
        """How many games fit into this much processor time, in whole pairs."""
        timed = [line for line in self._lines if line["evaluations"]][-RECENT_LINES:]
        evaluations = sum(line["evaluations"] for line in timed)
        spent = sum(line["seconds"]["selfplay"] for line in timed)
        speed = evaluations / spent if spent else ASSUMED_EVALUATIONS_A_SECOND
        moves = self._lines[-1].get("game_length", self._game.spec.game_length)
        games = cpu_seconds * speed / (max(moves, 1) * (readouts + 1))
        return max(FEWEST_GAMES, int(games) // 2 * 2)

    def _match(self, newer: Line, older: Line, readouts: int, games: int, purpose: str) -> Match:
        models = [model.read(self._run.models / line["model"]) for line in (newer, older)]
        a, b = (PlayerSpec(str(each.path), each, readouts) for each in models)
        version = rating_games.version_of(self._game)
        seed = derive_seed(
            models[0].checksum, purpose, version, *map(str, self._game.rules.values())
        )
        return Match((a, b), self._game, MatchSettings(readouts), seed, range(games))

    def _play_here(self, match: Match) -> None:
        """In this process, whose processor time is what the report is charged."""
        from selfplay.matches.referee import referee

        tally = Tally(match)
        messages = referee(match, match.numbers, MachineShare(len(match.numbers)))
        for played in messages:
            if isinstance(played, MatchGame):
                tally.add(played)
        while tally.count_next_round():
            pass
        rating_games.store(rating_games.result_of(tally), [self._run.path])

    def _play_on(self, shares: list[MachineShare], match: Match, most_seconds: float) -> None:
        tally, deadline = Tally(match), time.monotonic() + most_seconds
        for _ in runner.play_matches([tally], shares, lambda: time.monotonic() > deadline):
            pass
        if tally.scores:
            rating_games.store(rating_games.result_of(tally), [self._run.path])
