"""Answers the four questions that a user has of a run, in words, or says that it cannot tell."""

from collections.abc import Sequence
from dataclasses import dataclass

from rl_loop import timing
from rl_loop.reports import troubles
from rl_loop.reports.history import EloCurve, RunHistory


@dataclass(frozen=True)
class Answer:
    question: str
    answer: str


@dataclass(frozen=True)
class RunAnswers:
    run: str
    answers: list[Answer]


def answers_for(history: RunHistory, curves: Sequence[EloCurve]) -> RunAnswers:
    """`curves` are this run's, at the most readouts first."""
    bottleneck, speed = _speed(history)
    answers = {
        "Is it getting stronger?": _strength(curves),
        "Does it overfit?": _overfitting(history),
        "What limits its speed?": speed,
        "What should change?": _advice(history, bottleneck),
    }
    return RunAnswers(history.name, [Answer(*pair) for pair in answers.items()])


def _strength(curves: Sequence[EloCurve]) -> str:
    """Compares the newest rated model with the one nearest to half its age."""
    usable = [curve for curve in curves if len(curve.minutes) > 1]
    if not usable:
        return "Cannot tell: no two of its models have met yet. `kosumi rate` plays them."
    curve = max(usable, key=lambda curve: curve.minutes[-1])
    *earlier, last = curve.minutes
    half = min(range(len(earlier)), key=lambda index: abs(earlier[index] - last / 2))
    gain = curve.gains[half]
    figures = (
        f"From minute {earlier[half]:.1f} to minute {last:.1f} its Elo changed by "
        f"{gain.estimate:+.0f} (95% interval {gain.low:+.0f} to {gain.high:+.0f})."
    )
    if gain.low > 0:
        return f"Yes. {figures}"
    if gain.high < 0:
        return f"No, it got weaker. {figures}"
    beaten = [minute for minute, gain in zip(earlier, curve.gains, strict=False) if gain.low > 0]
    certain = f" Only the gain since minute {beaten[-1]:.1f} is certain." if beaten else ""
    return f"Cannot tell. {figures}{certain} `kosumi rate` would narrow the interval."


def _overfitting(history: RunHistory) -> str:
    gap = troubles.holdout_gap(history)
    if gap is None:
        games = history.lines[-1]["games"] if history.lines else 0
        return (
            f"Cannot tell: that takes {troubles.LEAST_VALIDATIONS} validations on holdout games "
            f"and {troubles.ENOUGH_GAMES} games played. Validations so far: "
            f"{len(troubles.validated_lines(history))}. Games so far: {games:,}."
        )
    verdict = "Yes" if gap > troubles.OVERFITTING_GAP else "No"
    side = "above" if gap >= 0 else "below"
    return (
        f"{verdict}. On recent games, the holdout loss is {abs(gap):.0%} {side} the training loss."
    )


def _speed(history: RunHistory) -> tuple[str | None, str]:
    """The bottleneck over the newer half of the generations, and the same in words."""
    trained = [line for line in history.lines if line["train"]]
    if not trained:
        return None, "Cannot tell: it has not trained yet."
    seconds = history.seconds(trained[len(trained) // 2 :])
    waited, paused = (seconds[phase] / max(seconds["total"], 1e-9) for phase in ("wait", "paused"))
    side, _ = timing.bottleneck(seconds)
    limit = {"selfplay": "Self-play", "training": "Training", "neither": "Both sides alike"}[side]
    return side, (
        f"{limit}. Lately the learner waited for games {waited:.0%} of the time, and the actors "
        f"paused for the learner {paused:.0%} of the time."
    )


def _advice(history: RunHistory, bottleneck: str | None) -> str:
    if found := list(troubles.troubles(history)):
        return " ".join(found)
    if not troubles.has_enough_games(history) or bottleneck is None:
        return f"Cannot tell before {troubles.ENOUGH_GAMES} games and some training. Let it run."
    for_speed = {
        "selfplay": "More cores, or --ray, would make it faster.",
        "training": (
            "The actors have time to spare, which a --readouts above the current "
            f"{history.lines[-1]['readouts']} would use."
        ),
        "neither": "Let it run.",
    }[bottleneck]
    is_unchecked = troubles.holdout_gap(history) is None
    unchecked = ", though overfitting could not be checked" if is_unchecked else ""
    return f"Self-play shows none of the common troubles{unchecked}. {for_speed}"
