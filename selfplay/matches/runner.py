"""Shares matches out among worker processes, and counts their games as they come back."""

import contextlib
import functools
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import TypeAlias

from selfplay.actors.machine_share import MachineShare
from selfplay.actors.pool import SILENCE_SECONDS, Pool
from selfplay.actors.worker import Inbox
from selfplay.matches.match import Match, MatchGame, Tally
from selfplay.protocols.engine_process import LOAD_SECONDS

Round: TypeAlias = tuple[Tally, list[MatchGame]]


def play_matches(
    tallies: Sequence[Tally], shares: Sequence[MachineShare], interrupted: Callable[[], bool]
) -> Generator[Round, None, None]:
    """Plays the tallies' matches, and yields after each round. Closing it stops the workers."""
    elsewhere = [tally for tally in tallies if not tally.match.has_bot]
    if elsewhere:
        yield from _in_workers(elsewhere, shares, interrupted)
    for tally in tallies:
        if tally.match.has_bot:
            yield from _in_this_process(tally, shares[0], interrupted)


def _in_workers(
    tallies: Sequence[Tally], shares: Sequence[MachineShare], interrupted: Callable[[], bool]
) -> Iterator[Round]:
    matches = [tally.match for tally in tallies]
    workers = min(len(shares), sum(len(match.numbers) for match in matches))
    # Whole matches make fuller batches, where there are enough to go round.
    parts = 1 if len(matches) >= 2 * workers else workers
    portions = [
        (i, m, m.numbers[part::parts]) for i, m in enumerate(matches) for part in range(parts)
    ]
    jobs = [functools.partial(_referee, portions[n::workers], shares[n]) for n in range(workers)]
    patience = SILENCE_SECONDS + 10 * max(match.settings.move_timeout for match in matches)
    if any(match.has_outsider for match in matches):
        patience += 2 * LOAD_SECONDS  # Both sides may be outside engines, which load in turn.
    with Pool(jobs, silence_seconds=patience) as pool:
        while pool and not interrupted():
            for index, message in pool.receive(timeout=0.2):
                yield from _rounds_after(message, tallies[index])


def _in_this_process(
    tally: Tally, share: MachineShare, interrupted: Callable[[], bool]
) -> Iterator[Round]:
    """A bot may be any function, which prints, keeps notes or stops in a debugger."""
    from selfplay.matches.referee import referee

    with contextlib.closing(referee(tally.match, tally.match.numbers, share)) as messages:
        for message in messages:
            yield from _rounds_after(message, tally)
            if interrupted():
                return


def _rounds_after(message: MatchGame | int, tally: Tally) -> Iterator[Round]:
    if isinstance(message, MatchGame):
        tally.add(message)
    else:
        tally.evaluations += message
    while games := tally.count_next_round():
        yield tally, games


def _referee(
    portions: Sequence[tuple[int, Match, range]], share: MachineShare, _: Inbox
) -> Iterator[tuple[int, MatchGame | int]]:
    from selfplay.matches.referee import referee

    for index, match, numbers in portions:
        if numbers:
            yield from ((index, message) for message in referee(match, numbers, share))
