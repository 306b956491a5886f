"""Reads the winner from an SGF result, in English, Chinese, Japanese or Korean."""

import math
import re
import unicodedata

from selfplay.games.go.rules import BLACK, WHITE

MAX_CHARACTERS = 200
COLOURS = {
    **dict.fromkeys(("b", "黑", "黒", "先番", "흑"), BLACK),
    **dict.fromkeys(("w", "白", "백"), WHITE),
}
DRAWS = (
    "0",
    "draw",
    "jigo",
    "和",
    "和棋",
    "和局",
    "平局",
    "持碁",
    "ジゴ",
    "引き分け",
    "무승부",
    "빅",
)
NO_RESULTS = ("", "?", "void", "unknown")

ENGLISH_WIN = re.compile(r"([bw])(?:\s*(?:\+|$)|(?:lack|hite)\s*(?:\+|wins|won|$))")

_COLOUR = "(黑|黒|先番|흑|白|백)"
_AMOUNT = r"[\d.,/\u2044又一二三四五六七八九十分之半반]"
_UNIT = "[目子点點집호]"
_RESIGNATION = "中[盘盤]|中押し?|불계"
_FORFEIT = "超[时時]|[时時][间間](?:切れ)?|不[战戰戦]|反則|犯[规規]|시간|기권|반칙|부전"
# Only these words may stand between the colour and the verdict, because the characters for the
# colours also begin players' names.
_MANNER = rf"(?:[\s方棋番の]|{_AMOUNT}|{_UNIT}|{_RESIGNATION}|{_FORFEIT})*"
ASIAN_WIN = re.compile(rf"{_COLOUR}{_MANNER}[胜勝승+](?![负負부])")  # 胜负 is "result".
ASIAN_LOSS = re.compile(rf"{_COLOUR}{_MANNER}[负負패]")
ASIAN_MARGIN = re.compile(rf"^{_COLOUR}\s*(?:{_RESIGNATION}|{_AMOUNT}+{_UNIT}[半반]?)$")


def outcome(result: str) -> float:
    """+1 if Black won, -1 if White won, 0 for a draw, and NaN if the text does not say."""
    text = unicodedata.normalize("NFKC", result[:MAX_CHARACTERS]).strip().lower()
    if win := ENGLISH_WIN.match(text) or ASIAN_WIN.search(text) or ASIAN_MARGIN.match(text):
        return float(COLOURS[win[1]])
    if loss := ASIAN_LOSS.search(text):
        return -float(COLOURS[loss[1]])
    return 0.0 if text in DRAWS else math.nan


def is_unreadable(result: str) -> bool:
    """Whether the text neither gives an outcome nor says that there is none."""
    return math.isnan(outcome(result)) and result.lower() not in NO_RESULTS
