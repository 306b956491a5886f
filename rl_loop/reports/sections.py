"""The plots and figures that fill the sections of `pages/templates/report.html`."""

import datetime
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from rl_loop.pages import charts, rendering
from rl_loop.reports import plots
from rl_loop.reports.answers import RunAnswers
from rl_loop.reports.history import RunHistory, StrengthCurve
from rl_loop.reports.sample_games import SampleGame
from selfplay.game.drawing import Look, look_of
from selfplay.game.interface import FIRST, Game
from selfplay.matches.statistics import return_text

NARROW_TEXT = 30  # The characters that fit into a small panel.


def page_of(
    histories: Sequence[RunHistory],
    curves: Mapping[int, Sequence[StrengthCurve]],
    answers: Sequence[RunAnswers],
) -> str:
    costs = {"Loss": "loss", "Policy cost": "policy_cost", "Value cost": "value_cost"}
    if any(history.game.spec.has_ownership for history in histories):
        costs["Ownership cost"] = "ownership_cost"
    game = histories[0].game
    results = {
        f"{game.player_names[FIRST]}'s score": ("black_win_rate", None),
        "Drawn games": ("draw_rate", None),
    }
    health = {
        **({"Mean return": ("mean_return", None)} if game.spec.has_one_player else results),
        "Moves in a game": ("game_length", None),
        "Policy entropy": ("policy_entropy", "train"),
        "Games played": ("games", None),
    }
    stored = [history.run.setting_values() for history in histories]
    names = dict.fromkeys(name for values in stored for name in values if name != "game_spec")
    settings = [[name, *(values.get(name, "default") for values in stored)] for name in names]
    return rendering.render(
        "report.html",
        subject=", ".join(history.name for history in histories),
        answers=answers,
        has_one_player=game.spec.has_one_player,
        measure=histories[0].measure,
        runs=[_run(history, index) for index, history in enumerate(histories)],
        strength=[
            (plots.strength(histories, readouts, at_readouts), at_readouts)
            for readouts, at_readouts in _worth_plotting(histories, curves).items()
        ],
        costs={
            t: plots.over_time(histories, t, key, "train", "holdout") for t, key in costs.items()
        },
        health={title: plots.over_time(histories, title, *key) for title, key in health.items()},
        phases=plots.phases(histories),
        settings=settings,
        differing_settings=[row for row in settings if len(set(row[1:])) > 1],
    )


def _run(history: RunHistory, index: int) -> dict[str, Any]:
    last, seconds = history.lines[-1] if history.lines else {}, history.seconds()
    seeds = dict.fromkeys(str(line["seed"]) for line in history.lines if line["seed"] is not None)
    look, openings = look_of(history.game), history.openings()
    samples = history.sample_games()
    lines = (line for sample in samples for line in sample.frames[-1].position.splitlines())
    return {
        "name": history.name,
        "colour": charts.colour(index),
        "summary": [
            history.game.spec.describe(),
            datetime.timedelta(seconds=round(last.get("run_seconds", 0))),
            *(f"{last.get(key, 0):,}" for key in ("generation", "games", "step")),
            ", ".join(seeds),
        ],
        "actor_cores": seconds["selfplay"] / max(seconds["total"], 1e-9),
        "paused": seconds["paused"] / max(seconds["total"], 1e-9),
        "openings": {name: plots.opening(name, policy) for name, policy in openings.items()},
        "games": [_game(sample, history.game, look) for sample in samples],
        "has_wide_text": any(len(line) > NARROW_TEXT for line in lines),
    }


def _worth_plotting(
    histories: Sequence[RunHistory], curves: Mapping[int, Sequence[StrengthCurve]]
) -> dict[int, list[StrengthCurve]]:
    """Each run's longest curve at each readouts, since its others have zeros of their own.

    Beside a real curve, a lone match gets no plot: the first answer has its figures.
    """
    longest = {
        readouts: [
            max(own, key=lambda curve: (len(curve.minutes), curve.minutes[-1]))
            for history in histories
            if (own := [curve for curve in at_readouts if curve.history is history])
        ]
        for readouts, at_readouts in curves.items()
    }
    real = {r: cs for r, cs in longest.items() if sum(len(c.minutes) - 1 for c in cs) > 1}
    return real or longest


def _game(sample: SampleGame, game: Game, look: Look) -> dict[str, Any]:
    outcome, opening = sample.transcript.outcome, sample.transcript.opening
    replay = {"look": look._asdict(), "frames": [frame._asdict() for frame in sample.frames]}
    if math.isnan(outcome):
        result = "no result"
    elif game.spec.has_one_player:
        result = f"a return of {return_text(outcome)}"
    else:
        result = f"{game.player_names[int(outcome)]} won" if outcome else "a draw"
    return {
        "model": sample.model,
        "result": result,
        "moves": len(sample.transcript.moves),
        "opening": opening,
        "replay": json.dumps(replay | {"opening": opening}, separators=(",", ":")),
    }
