"""Answers the four questions that a user has of a run, in words, or says that it cannot tell."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from rl_loop.reports import overfitting, troubles
from rl_loop.reports.history import RunHistory, StrengthCurve
from rl_loop.run import timing
from rl_loop.settings import RateSettings

AROUND_HALF = 0.25, 0.75  # Of the last rated model's age.


@dataclass(frozen=True)
class Answer:
    question: str
    answer: str


@dataclass(frozen=True)
class RunAnswers:
    run: str
    answers: list[Answer]


def answers_for(history: RunHistory, curves: Sequence[StrengthCurve]) -> RunAnswers:
    """`curves` are this run's."""
    bottleneck, speed = _speed(history)
    answers = {
        "Is it getting stronger?": _strength(history, curves),
        "Does it overfit?": _overfitting(history),
        "What limits its speed?": speed,
        "What should change?": _advice(history, bottleneck),
    }
    return RunAnswers(history.name, [Answer(*pair) for pair in answers.items()])


def _strength(history: RunHistory, curves: Sequence[StrengthCurve]) -> str:
    """Compares the newest rated model with the one nearest to half its age."""
    own_game = ["--game", history.game.file.path] if history.game.file else []
    rate = shlex.join(["kosumi", "rate", str(history.run.path), *own_game])
    usable = [curve for curve in curves if len(curve.minutes) > 1]
    if not usable:
        return f"Cannot tell: no two of its models have met yet. `{rate}` plays them."
    curve = max(usable, key=_fitness)
    *earlier, last = curve.minutes
    half = _nearest_half(curve)
    gain, measure = curve.gains[half], history.measure
    newest = history.lines[-1]["run_seconds"] / 60
    until = f"minute {last:.1f}" + ", its newest model," * (last == newest)
    figures = (
        f"From minute {earlier[half]:.1f} to {until} its {measure.name} at {curve.readouts} "
        f"readouts changed by {measure.text(gain.estimate, '+')} "
        f"(95% interval {measure.range_text(gain.low, gain.high)})."
    )
    # Only games at the same readouts add to these.
    flag = f" --readouts {curve.readouts}" * (curve.readouts != RateSettings().readouts)
    if last < newest:
        advice = f" `{rate}` would rate the rest of the run, up to minute {newest:.1f}."
    elif gain.low <= 0 <= gain.high:
        advice = f" `{rate}{flag}` would narrow the interval."
    else:
        advice = ""
    if gain.low > 0:
        return f"Yes. {figures}{advice}"
    if gain.high < 0:
        return f"No, it got weaker. {figures}{advice}"
    beaten = [
        minute
        for other in usable
        for minute, gain in zip(other.minutes, other.gains, strict=True)
        if gain.low > 0 and minute < earlier[half] and other.minutes[-1] == last
    ]
    certain = f" Only the gain since minute {max(beaten):.1f} is certain." if beaten else ""
    return f"Cannot tell. {figures}{certain}{advice}"


def _nearest_half(curve: StrengthCurve) -> int:
    *earlier, last = curve.minutes
    return min(range(len(earlier)), key=lambda index: abs(earlier[index] - last / 2))


def _fitness(curve: StrengthCurve) -> tuple[float, bool, float]:
    """The best curve ends latest, has a model near its middle, and rests on the most games.

    Who won those games plays no part, since choosing by that would favour a wrong verdict.
    """
    half, last = _nearest_half(curve), curve.minutes[-1]
    low, high = AROUND_HALF
    return last, low * last <= curve.minutes[half] <= high * last, curve.evidence[half]


def _overfitting(history: RunHistory) -> str:
    gap = troubles.holdout_gap(history)
    if gap is None:
        games = history.lines[-1]["games"] if history.lines else 0
        return (
            f"Cannot tell: that takes {overfitting.LEAST_VALIDATIONS} validations on holdout games "
            f"as recent as the training's, and {troubles.ENOUGH_GAMES} games played. Validations "
            f"so far: {len(overfitting.validations(history))}. Games so far: {games:,}."
        )
    side = "above" if gap.share >= 0 else "below"
    figures = (
        f"On games of the same age, the holdout loss is {abs(gap.share):.0%} {side} the training "
        "loss"
    )
    if gap.is_large and not gap.is_overfitting:
        return f"Cannot tell. {figures}, but so few games are held out that this may be chance."
    return f"{'Yes' if gap.is_overfitting else 'No'}. {figures}."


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
    is_unchecked = (gap := troubles.holdout_gap(history)) is None or gap.is_large
    unchecked = ", though overfitting could not be checked" if is_unchecked else ""
    return f"Self-play shows none of the common troubles{unchecked}. {for_speed}"
