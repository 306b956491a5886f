"""Settings that hold a list of pairs of numbers, such as `0:8,150000:16` or `2x16,3x32`.

They are text, so that they read the same in a flag, a settings file and Python.
"""

import functools
import re

from kosumi_support.errors import UserError

MOST_PAIRS = 32


@functools.lru_cache
def pairs_in(name: str, text: str, separator: str, example: str) -> tuple[tuple[int, int], ...]:
    """The pairs in the setting `name`, each of two whole numbers with `separator` between."""
    pair = rf"\s*([0-9]{{1,15}})\s*{separator}\s*([0-9]{{1,15}})\s*"
    parts = text.replace("_", "").split(",", MOST_PAIRS)
    matches = [match for part in parts if (match := re.fullmatch(pair, part))]
    if len(matches) < len(parts) or len(parts) > MOST_PAIRS:
        raise UserError(
            f"{name} must be up to {MOST_PAIRS} pairs with commas between them, such as "
            f"{example}, not {text[:100]!r}."
        )
    return tuple((int(match[1]), int(match[2])) for match in matches)
