"""Tells the user what `convert` left out and what it assumed, without flooding the terminal."""

import logging
from collections import Counter
from collections.abc import Iterable

from selfplay.games.go.sgf.assumptions import Assumption

log = logging.getLogger("kosumi")

MAX_SKIPPED_NAMED = 100
MAX_PASSED_OVER_NAMED = 20
MAX_SHOWN_CHARACTERS = 300


class Notices:
    def __init__(self) -> None:
        self.skipped = self.passed_over = self.duplicates = 0
        self.assumptions: Counter[Assumption] = Counter()

    def skip(self, source: str, reason: str) -> None:
        self.skipped += 1
        level = logging.WARNING if self.skipped <= MAX_SKIPPED_NAMED else logging.DEBUG
        log.log(level, "Skipped %s: %s", _shown(source), _shown(reason))

    def pass_over(self, name: str) -> None:
        self.passed_over += 1
        level = logging.WARNING if self.passed_over <= MAX_PASSED_OVER_NAMED else logging.DEBUG
        log.log(level, "Passed over %s: it is neither SGF nor a supported archive", _shown(name))

    def duplicate(self, source: str) -> None:
        self.duplicates += 1
        log.debug("Left out %s: it is stored already", _shown(source))

    def assume(self, source: str, assumptions: Iterable[Assumption]) -> None:
        for assumption in assumptions:
            if assumption not in self.assumptions:
                log.warning("Assuming that %s. First in %s.", assumption.value, _shown(source))
            self.assumptions[assumption] += 1

    def count_the_unnamed(self) -> None:
        if self.skipped > MAX_SKIPPED_NAMED:
            log.warning("Skipped %d more games or files.", self.skipped - MAX_SKIPPED_NAMED)
        if self.passed_over > MAX_PASSED_OVER_NAMED:
            log.warning("Passed over %d more files.", self.passed_over - MAX_PASSED_OVER_NAMED)


def _shown(text: str) -> str:
    """Names and values come from strangers' files, and must not be able to steer the terminal."""
    if len(text) > MAX_SHOWN_CHARACTERS:
        half = MAX_SHOWN_CHARACTERS // 2
        text = f"{text[:half]}...{text[-half:]}"
    return "".join(character if character.isprintable() else "?" for character in text)
