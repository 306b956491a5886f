"""Names what is commonly wrong with a run, in words."""

from collections.abc import Iterator
from statistics import fmean
from typing import Any

from rl_loop.reports.history import RunHistory
from selfplay.game import FIRST, SECOND

ENOUGH_GAMES = 300
RECENT_LINES = 5
LEAST_VALIDATIONS = 3
OVERFITTING_GAP = 0.15


def has_enough_games(history: RunHistory) -> bool:
    return bool(history.lines) and history.lines[-1]["games"] >= ENOUGH_GAMES


def validated_lines(history: RunHistory) -> list[dict[str, Any]]:
    return [line for line in history.lines if line["holdout"] and line["train"]][-RECENT_LINES:]


def holdout_gap(history: RunHistory) -> float | None:
    """The share by which the recent holdout loss exceeds the training loss, if that is known."""
    lines = validated_lines(history)
    if len(lines) < LEAST_VALIDATIONS or not has_enough_games(history):
        return None
    return fmean(line["holdout"]["loss"] / max(line["train"]["loss"], 1e-9) for line in lines) - 1


def troubles(history: RunHistory) -> Iterator[str]:
    yield from history.damage
    if not has_enough_games(history):
        return
    last, recent = history.lines[-1], history.lines[-RECENT_LINES:]
    if abs((black := last.get("black_win_rate", 0.5)) - 0.5) > 0.35:
        winner = history.game.player_names[FIRST if black > 0.5 else SECOND]
        way_out = f" A {'higher' if black > 0.5 else 'lower'} --komi evens it out."
        has_komi = "komi" in history.game.rules_in(history.rules)
        yield (
            f"{winner} wins {max(black, 1 - black):.0%} of the games, which leaves the value "
            f"little to learn.{way_out if has_komi else ''}"
        )
    spec = history.game.spec
    can_pass = spec.extra_moves > 0
    if can_pass and (length := last.get("game_length", spec.game_length)) < spec.game_length / 2:
        yield (
            f"Games end in early passes, after {length:.0f} moves. "
            f"A --readouts above the current {last['readouts']} may help."
        )
    if (gap := holdout_gap(history)) is not None and gap > OVERFITTING_GAP:
        # Spare play may have lowered the reuse already. The first release did not record it.
        below = f" below the current {last['reuse']:g}" if "reuse" in last else ""
        yield (
            f"The holdout loss is {gap:.0%} above the training loss: the network is "
            f"overfitting. Lower --reuse{below}, or raise --min_window."
        )
    if last["train"] and last["train"]["policy_entropy"] < 0.3:
        yield "The policy has collapsed to single moves, so the games are too much alike."
    if not any(line["int8"] for line in recent):
        yield (
            "The models run in float, since int8 disagreed with it or the network has no "
            "convolutions. Self-play is slower for that."
        )
