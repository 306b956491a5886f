"""What UCI's commands ask for, and how a search is reported."""

import dataclasses
import itertools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from selfplay.game.interface import FIRST
from selfplay.protocols.clock import FischerClock
from selfplay.protocols.serving import MAX_LINE_BYTES
from selfplay.search.variations import Variation

COMMANDS = (
    *("uci", "debug", "isready", "setoption", "register", "ucinewgame"),
    *("position", "go", "stop", "ponderhit", "quit"),
)
MOVES_TO_COME = 25  # What a clock is spread over, unless the controller says.
MOVE_TIME_MARGIN = 0.005  # A batch of evaluations and the answer take about so many seconds.
CENTIPAWNS_PER_LOGIT = 400 / math.log(10)  # A lead of 400 stands for odds of ten to one.
SUREST_VALUE = 0.9999
NUMBER = re.compile(r"-?[0-9]{1,15}")


class Request(NamedTuple):
    command: str
    words: list[str]
    too_long: bool = False


def parse(line: bytes) -> Request | None:
    """As the protocol asks, any words before the first that is a command are ignored."""
    words = line.decode("utf-8-sig", errors="replace").split()
    for index, word in enumerate(words):
        if word in COMMANDS:
            return Request(word, words[index + 1 :], len(line) > MAX_LINE_BYTES)
    return None


@dataclasses.dataclass
class Limits:
    """The arguments of `go`. Times are in milliseconds."""

    numbers: dict[str, int]
    infinite: bool
    ponder: bool
    searchmoves: list[str]

    @property
    def is_endless(self) -> bool:
        """Whether the answer has to wait for a word from the controller."""
        return self.infinite or self.ponder

    def seconds(self, to_play: int) -> float:
        side, numbers = "w" if to_play == FIRST else "b", self.numbers
        seconds = numbers.get("movetime", math.inf) / 1000 - MOVE_TIME_MARGIN
        if f"{side}time" not in numbers:
            return seconds
        clock = FischerClock(numbers[f"{side}time"] / 1000, numbers.get(f"{side}inc", 0) / 1000)
        moves_to_come = max(numbers.get("movestogo", 0), 0) or MOVES_TO_COME
        return min(seconds, clock.allowance(moves_to_come))

    def are_met_by(self, best: Variation) -> bool:
        """A tree search has no depth of its own, so that of its best line stands in."""
        is_deep = len(best.moves) >= self.numbers.get("depth", math.inf) or best.proved is not None
        has_mate = best.proved == 1 and moves_to_mate(best) <= self.numbers.get("mate", 0)
        return has_mate or ("depth" in self.numbers and is_deep)


def limits_in(words: Sequence[str]) -> Limits:
    pairs = itertools.pairwise(words)
    numbers = {name: int(value) for name, value in pairs if NUMBER.fullmatch(value)}
    listed = words[words.index("searchmoves") + 1 :] if "searchmoves" in words else []
    moves = [word for word in listed if re.fullmatch("([a-h][1-8]){2}[qrbn]?", word)]
    return Limits(numbers, "infinite" in words, "ponder" in words, moves)


def moves_to_mate(line: Variation) -> int:
    """In moves of the winner."""
    return (line.distance + 1) // 2


def info(line: Variation, moves: Sequence[str], rank: int, nodes: int, seconds: float) -> str:
    if line.proved:
        score = f"mate {line.proved * moves_to_mate(line)}"
    else:
        value = max(-SUREST_VALUE, min(line.value, SUREST_VALUE))
        score = f"cp {round(2 * math.atanh(value) * CENTIPAWNS_PER_LOGIT)}"
    return (
        f"info depth {len(moves)} multipv {rank} score {score} nodes {nodes} "
        f"nps {round(nodes / max(seconds, 1e-3))} time {round(1000 * seconds)} pv {' '.join(moves)}"
    )
