"""Lists the best moves of a position, and those with which a game can open."""

import dataclasses
from collections.abc import Sequence
from typing import Self

from dual_net.inference.evaluator import Evaluator
from selfplay.game.position import Position
from selfplay.matches.openings import likeness
from selfplay.search.searcher import Searcher
from selfplay.search.variations import Variation

MOST_OPENINGS = 24
PROOFS = {1: "win", 0: "draw", -1: "loss", None: None}


@dataclasses.dataclass(frozen=True)
class AnalyzedMove:
    move: str
    value: float  # For the side that makes it. With one player, it is the whole game's return.
    visits: int
    variation: list[str]  # The line that the search expects, from this move on.
    proved: str | None  # "win", "draw" or "loss" for that side, where the search has a proof.

    @classmethod
    def of(cls, line: Variation, position: Position) -> Self:
        written = position.write_line(line.moves)
        return cls(written[0], line.value, line.visits, written, PROOFS[line.proved])


def in_position(searcher: Searcher, position: Position, readouts: int) -> list[AnalyzedMove]:
    """The search's choice comes first, and the others by their visits."""
    searcher.go_to(position)
    searcher.search(readouts)
    return [AnalyzedMove.of(line, position) for line in searcher.variations()]


def as_openings(
    searcher: Searcher, evaluator: Evaluator, start: Position, readouts: int
) -> list[AnalyzedMove]:
    """By their values. Each gets a search of its own, since one search neglects the weaker."""
    lines = [_only(move, searcher, start, readouts) for move in _first_moves(evaluator, start)]
    # Where one move wins at once, every search has taken that.
    lines = sorted({line.moves[0]: line for line in lines}.values(), key=lambda line: -line.value)
    return [AnalyzedMove.of(line, start) for line in lines]


def _first_moves(evaluator: Evaluator, start: Position) -> Sequence[int]:
    """Those that the policy likes best, without any that mirrors another."""
    game, state, by_likeness = start.game, start.state, dict[object, int]()
    if game.is_chance(state):
        return []
    policy = game.policy_by_move(state, evaluator(game.planes(state)[None]).policy[0])
    for move in sorted(game.searched_moves(state).tolist(), key=lambda move: -policy[move]):
        after = start.after(move)
        by_likeness.setdefault(move if after.is_over() else likeness(game, after.state), move)
    return list(by_likeness.values())[:MOST_OPENINGS]


def _only(move: int, searcher: Searcher, start: Position, readouts: int) -> Variation:
    searcher.start(start.state)
    searcher.search(readouts, restrict=searcher.keeping_to([move]))
    return searcher.variations()[0]
