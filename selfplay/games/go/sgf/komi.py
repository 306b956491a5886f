"""Reads the komi of an SGF game, which each server writes in its own way."""

import math
import re

from selfplay.games.go.sgf.assumptions import Assumption
from selfplay.games.go.sgf.parser import BadGame
from selfplay.games.go.spec import MAX_KOMI

KOMI = re.compile(r"([+-]?(?:\d{1,9}(?:[.,]\d*)?|[.,]\d+))\s*(?:points?|pts?|moku)?", re.IGNORECASE)
CHINESE_RULES = ("chinese", "cn", "中国", "中國")
FOX_EVEN_GAME_KOMIS = (375, 650, 750)


def is_number(text: str) -> bool:
    return math.isfinite(_number(text))


def read(text: str, assumptions: list[Assumption]) -> float:
    """The komi in points. What had to be assumed is added to `assumptions`."""
    number = _number(text)
    return _in_points(text, in_hundredths=abs(number) >= 250, assumptions=assumptions)


def read_fox(text: str, rules: str, is_even: bool, assumptions: list[Assumption]) -> float:
    """Like `read`, for the Fox server, whose KM is often not the komi that was played with."""
    number = _number(text)
    if is_even and number == 0:
        assumptions.append(Assumption.FOX_EVEN_KOMI)
        return 7.5 if rules.lower().startswith(CHINESE_RULES) else 6.5
    if not is_even and number in FOX_EVEN_GAME_KOMIS:
        assumptions.append(Assumption.FOX_HANDICAP_KOMI)
        return 0.5
    return _in_points(text, in_hundredths=number != 0, assumptions=assumptions)


def _number(text: str) -> float:
    match = KOMI.fullmatch(text)
    return float(match[1].replace(",", ".")) if match else math.inf


def _in_points(text: str, in_hundredths: bool, assumptions: list[Assumption]) -> float:
    komi = _number(text)
    if in_hundredths and komi % 25 == 0:
        assumptions.append(Assumption.KOMI_IN_HUNDREDTHS)
        komi = 7.0 if komi == 350 else komi / 100  # 350 is three and a half stones.
    if komi % 0.5 == 0.25:
        assumptions.append(Assumption.KOMI_IN_STONES)
        komi *= 2
    if not abs(komi) <= MAX_KOMI or komi % 0.5:
        raise BadGame(f"its komi {text[:20]!r} is no multiple of 0.5 within ±{MAX_KOMI}")
    return komi
