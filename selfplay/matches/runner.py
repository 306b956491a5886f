"""Shares matches out among worker processes, and counts their games as they come back."""

import functools
from collections.abc import Callable, Generator, Iterator, Sequence

from selfplay.actors.machine_share import MachineShare
from selfplay.actors.pool import SILENCE_SECONDS, Pool
from selfplay.actors.worker import Inbox
from selfplay.matches.match import Match, MatchGame, Tally
from selfplay.protocols.gtp.client import LOAD_SECONDS


def play_matches(
    tallies: Sequence[Tally], shares: Sequence[MachineShare], interrupted: Callable[[], bool]
) -> Generator[tuple[Tally, list[MatchGame]], None, None]:
    """Plays the tallies' matches, and yields after each round. Closing it stops the workers."""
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
                tally = tallies[index]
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
