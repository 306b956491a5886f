"""Ids and seeds that follow from other values, so that a game can be played again."""

import hashlib

from kosumi_support import machine


def derive(*parts: object) -> int:
    """A 63-bit number that depends only on `parts`: a game's id, or a seed."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=8).digest()) >> 1


def derive_seed(*parts: object) -> int:
    """Short enough to be stored in JSON."""
    return derive(*parts) >> 63 - machine.SEED_BITS


def is_holdout(game_id: int, holdout_pct: float) -> bool:
    return derive(game_id, "holdout") < holdout_pct * 2**63
