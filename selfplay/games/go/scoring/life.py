"""Unconditional life: what a player keeps even by passing at every turn (Benson 1976)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kosumi_support.types import Array
from selfplay.games.go.rules import ADJACENT, BLACK, EMPTY, NOWHERE, WHITE, Board


class Region(NamedTuple):
    """Connected points that are empty or the opponent's. Chains are named by their heads."""

    points: list[int]
    border: set[int]  # The player's chains that touch the region.
    vital_to: set[int]  # Those that have each of its empty points as a liberty.


def proven_owners(board: Board) -> Array:
    """[N*N]: +1 or -1 where Black or White owns a point whatever is played, and 0 elsewhere."""
    owners = np.zeros(board.width**2, np.int8)
    for colour in (BLACK, WHITE):
        chains, regions = _living_chains(board, colour)
        owners[np.isin(board.chain[: board.width**2], list(chains))] = colour
        for region in regions:
            if region.vital_to:  # The opponent has no room for an eye here.
                owners[region.points] = colour
    return owners


def _living_chains(board: Board, colour: int) -> tuple[set[int], list[Region]]:
    """The chains that cannot be captured, and the regions that only they enclose.

    A chain needs two vital regions, and a region counts only while its whole border lives.
    """
    regions = list(_regions(board, colour))
    chains = {head for region in regions for head in region.border}
    while True:
        vital_regions = [head for region in regions for head in region.vital_to]
        living = {head for head in chains if vital_regions.count(head) >= 2}
        if living == chains:
            return chains, regions
        chains = living
        regions = [region for region in regions if region.border <= chains]


def _regions(board: Board, colour: int) -> Iterator[Region]:
    stones, heads = board.stones.tolist(), board.chain.tolist()
    adjacent = ADJACENT[board.width].tolist()
    seen = {NOWHERE}
    for start in range(board.width**2):
        if stones[start] == colour or start in seen:
            continue
        seen.add(start)
        points = [start]
        for point in points:  # The list grows until it holds the whole region.
            new = [p for p in adjacent[point] if stones[p] != colour and p not in seen]
            seen.update(new)
            points += new
        beside = {
            point: {heads[p] for p in adjacent[point] if stones[p] == colour} for point in points
        }
        border = set().union(*beside.values())
        vital_to = border.intersection(*(beside[p] for p in points if stones[p] == EMPTY))
        yield Region(points, border, vital_to)
