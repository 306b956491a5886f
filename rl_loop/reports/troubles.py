"""Names what is commonly wrong with a run, in words."""

from collections.abc import Iterator

from rl_loop.reports import overfitting
from rl_loop.reports.history import RunHistory
from selfplay.game.interface import FIRST, SECOND

ENOUGH_GAMES = 300
RECENT_LINES = 5
NEARLY_ALL = 0.85


def has_enough_games(history: RunHistory) -> bool:
    return bool(history.lines) and history.lines[-1]["games"] >= ENOUGH_GAMES


def holdout_gap(history: RunHistory) -> overfitting.Gap | None:
    return overfitting.gap(history) if has_enough_games(history) else None


def troubles(history: RunHistory) -> Iterator[str]:
    yield from history.damage
    if not has_enough_games(history):
        return
    last, recent = history.lines[-1], history.lines[-RECENT_LINES:]
    score, draws = last.get("black_win_rate", 0.5), last.get("draw_rate", 0.0)
    if draws >= NEARLY_ALL:
        yield (
            f"Nearly all games are drawn ({draws:.0%}), which leaves the value little to learn, "
            "and Elo little to tell the models apart by. If the game is a draw with best play, "
            "the network may have mastered it. More --random_moves would give it more to learn."
        )
    if (wins := max(score, 1 - score) - draws / 2) > NEARLY_ALL:
        winner = history.game.player_names[FIRST if score > 0.5 else SECOND]
        way_out = f" A {'higher' if score > 0.5 else 'lower'} --komi evens it out."
        has_komi = "komi" in history.game.rules
        yield (
            f"{winner} wins {wins:.0%} of the games, which leaves the value "
            f"little to learn.{way_out if has_komi else ''}"
        )
    spec = history.game.spec
    can_pass = spec.extra_moves > 0 and spec.moves_per_point > 0
    if can_pass and (length := last.get("game_length", spec.game_length)) < spec.game_length / 2:
        yield (
            f"Games end in early passes, after {length:.0f} moves. "
            f"A --readouts above the current {last['readouts']} may help."
        )
    if (gap := holdout_gap(history)) is not None and gap.is_overfitting:
        # Spare play may have lowered the reuse already. The first release did not record it.
        below = f" below the current {last['reuse']:g}" if "reuse" in last else ""
        yield (
            f"The holdout loss is {gap.share:.0%} above the training loss: the network is "
            f"overfitting. Lower --reuse{below}, or raise --min_window."
        )
    # Among a handful of moves, or under chance, a sure policy is no fault.
    needs_entropy = spec.moves_per_point > 0 and not spec.has_chance
    if needs_entropy and last["train"] and last["train"]["policy_entropy"] < 0.3:
        yield "The policy has collapsed to single moves, so the games are too much alike."
    if spec.has_grid and not any(line["int8"] for line in recent):
        yield (
            "The models run in float, since int8 disagreed with it or the network has no "
            "convolutions. Self-play is slower for that."
        )
