"""The HTML of the report's page, section by section."""

import datetime
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from html import escape

from rl_loop.pages import charts, markup
from rl_loop.pages.assets import static
from rl_loop.reports import plots
from rl_loop.reports.answers import RunAnswers
from rl_loop.reports.history import OPENINGS, EloCurve, RunHistory
from rl_loop.reports.sample_games import SampleGame
from selfplay.game.drawing import Look, look_of
from selfplay.game.interface import FIRST, Game


def page_lines(
    histories: Sequence[RunHistory],
    curves: Mapping[int, Sequence[EloCurve]],
    answers: Sequence[RunAnswers],
) -> Iterator[str]:
    yield markup.head(", ".join(history.name for history in histories))
    for of_run in answers:
        yield f"<h3>{escape(of_run.run)}</h3>" * (len(answers) > 1)
        yield from (f"<p><b>{a.question}</b> {escape(a.answer)}</p>" for a in of_run.answers)
    yield from _summary(histories)
    yield from _strength(histories, curves)
    yield from _curves(histories)
    yield from _time(histories)
    yield markup.heading("How does it open?", "The policy on the empty board, by generation.")
    for history in histories:
        yield f"<h3>{escape(history.name)}</h3>" * (len(histories) > 1)
        yield markup.image(plots.openings(history.openings(), OPENINGS), "Opening policies")
    yield markup.heading(
        "How does it play?",
        "Typical self-play games, from first to last: each has its model's most common result, "
        "and a middling length. Drag to replay.",
    )
    for history in histories:
        yield f"<h3>{escape(history.name)}</h3>" * (len(histories) > 1)
        look = look_of(history.game)
        yield markup.panels(_game(sample, history.game, look) for sample in history.sample_games())
    yield from _settings(histories)
    yield f"<script>{static('board.js')}{static('replay.js')}</script></html>"


def _summary(histories: Sequence[RunHistory]) -> Iterator[str]:
    yield '<div class="wide"><table><tr><th>run<th>game<th>time<th>generation<th>games<th>steps'
    yield "<th>seed"
    for index, history in enumerate(histories):
        last = history.lines[-1] if history.lines else {}
        elapsed = datetime.timedelta(seconds=round(last.get("run_seconds", 0)))
        dot = f'<span style="color: {charts.colour(index)}">●</span>'
        yield f"<tr><td>{dot}&nbsp;{escape(history.name)}"
        yield f"<td>{escape(history.game.spec.describe())}<td>{elapsed}"
        yield "".join(f"<td>{last.get(key, 0):,}" for key in ("generation", "games", "step"))
        seeds = dict.fromkeys(
            str(line["seed"]) for line in history.lines if line["seed"] is not None
        )
        yield f"<td>{escape(', '.join(seeds))}"
    yield "</table></div>"


def _strength(
    histories: Sequence[RunHistory], curves: Mapping[int, Sequence[EloCurve]]
) -> Iterator[str]:
    yield markup.heading(
        "Strength",
        "The loop plays a short match now and then, after its first minute. At its end, the "
        "last model meets the one of half its age. "
        "<code>rate</code> adds many more games, and puts several runs on one scale. "
        "In all plots, a dotted line marks where the network grew, to so many blocks and channels.",
    )
    for readouts, at_readouts in _worth_plotting(histories, curves).items():
        yield markup.panels(
            [markup.image(plots.strength(histories, readouts, at_readouts), "Elo")], "large"
        )
        for curve in {curve.zero: curve for curve in at_readouts}.values():
            points, games = curve.zero_record
            caveat = (
                " The curve rests on a sweep, or nearly one, which gives only a least gain. So its "
                "height is a guess, while the differences after that jump hold."
            )
            yield (
                f'<p class="note">0 Elo is {escape(curve.zero)}, which scored {points:g} of '
                f"{games:g} games.{caveat * int(curve.rests_on_a_sweep)}</p>"
            )


def _worth_plotting(
    histories: Sequence[RunHistory], curves: Mapping[int, Sequence[EloCurve]]
) -> dict[int, list[EloCurve]]:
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


def _curves(histories: Sequence[RunHistory]) -> Iterator[str]:
    def panel(title: str, key: str, *parts: str | None) -> str:
        return markup.image(plots.over_time(histories, title, key, *parts), title)

    yield markup.heading(
        "Overfitting", "Lines are training. Dots are the holdout, and should stay near."
    )
    costs = {"Loss": "loss", "Policy cost": "policy_cost", "Value cost": "value_cost"}
    if any(history.game.spec.has_ownership for history in histories):
        costs["Ownership cost"] = "ownership_cost"
    yield markup.panels(panel(title, key, "train", "holdout") for title, key in costs.items())
    yield markup.heading(
        "Is self-play healthy?",
        "Both sides should win, and the entropy fall slowly. In the score, a draw counts half.",
    )
    yield markup.panels(
        [
            panel(f"{histories[0].game.player_names[FIRST]}'s score", "black_win_rate", None),
            panel("Drawn games", "draw_rate", None),
            panel("Moves in a game", "game_length", None),
            panel("Policy entropy", "policy_entropy", "train"),
            panel("Games played", "games", None),
        ]
    )


def _time(histories: Sequence[RunHistory]) -> Iterator[str]:
    yield markup.heading(
        "Where does the time go?", "While the learner waits, the actors have its core."
    )
    yield markup.panels([markup.image(plots.phases(histories), "Time by phase")], "large")
    for history in histories:
        seconds = history.seconds()
        paused, cores = (seconds[n] / max(seconds["total"], 1e-9) for n in ("paused", "selfplay"))
        yield (
            f"<p>In {escape(history.name)}, the actors used {cores:.2f} cores on average, and "
            f"were paused {paused:.0%} of the time because training was behind.</p>"
        )


def _settings(histories: Sequence[RunHistory]) -> Iterator[str]:
    yield markup.heading(
        "Settings", "As they are stored now. One that is not listed has its default."
    )
    stored = [history.run.stored_settings() for history in histories]
    names = dict.fromkeys(name for values in stored for name in values if name != "game_spec")
    rows = [[name, *(values.get(name, "default") for values in stored)] for name in names]
    headings = ["setting", *(history.name for history in histories)]
    if differing := [row for row in rows if len(set(row[1:])) > 1]:
        yield markup.table(headings, differing)
    yield f"<details><summary>All settings</summary>{markup.table(headings, rows)}</details>"


def _game(sample: SampleGame, game: Game, look: Look) -> str:
    moves, outcome = sample.transcript.moves, sample.transcript.outcome
    shown = {"look": look._asdict(), "frames": [frame._asdict() for frame in sample.frames]}
    opening = sample.transcript.opening
    data = escape(json.dumps(shown | {"opening": opening}, separators=(",", ":")))
    random = {0: "", 1: ", with a random first move"}.get(
        opening, f", with {opening} random moves at the start"
    )
    if math.isnan(outcome):
        result = "no result"
    else:
        result = f"{escape(game.player_names[int(outcome)])} won" if outcome else "a draw"
    return (
        f'<figure data-game="{data}"><svg class="board" role="img" aria-label="The board"></svg>'
        f'<input type="range" aria-label="Move" max="{len(moves)}" value="{len(moves) // 2}">'
        f"<figcaption>{escape(sample.model)}: {result}{random}; <output></output></figcaption>"
        "</figure>"
    )
