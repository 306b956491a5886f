"""The HTML of the report's page, section by section."""

import base64
import datetime
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from html import escape

from rl_loop.assets import static
from rl_loop.reports import plots
from rl_loop.reports.history import OPENINGS, RunHistory, SampleGame, elo_curves
from selfplay.drawing import Look, look_of
from selfplay.game import FIRST, Game

# Matplotlib's own cycle, so that the table is the plots' legend.
COLOURS = "1f77b4 ff7f0e 2ca02c d62728 9467bd 8c564b e377c2 7f7f7f bcbd22 17becf"
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"


def page_lines(histories: Sequence[RunHistory], found: Sequence[str]) -> Iterator[str]:
    title = escape(", ".join(history.name for history in histories))
    yield f"""<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<title>Kosumi: {title}</title><style>{static("style.css")}</style><h1>Kosumi: {title}</h1>"""
    yield from _summary(histories)
    yield from (f'<p class="trouble">{escape(trouble)}</p>' for trouble in found)
    if not found:
        yield '<p class="note">None of the common troubles shows.</p>'
    yield from _curves(histories)
    yield _heading("How does it open?", "The policy on the empty board, by generation.")
    for history in histories:
        yield f"<h3>{escape(history.name)}</h3>" * (len(histories) > 1)
        yield _image(plots.openings(history.openings(), OPENINGS), "Opening policies")
    yield _heading("How does it play?", "Self-play games from first to last. Drag to replay.")
    for history in histories:
        yield f"<h3>{escape(history.name)}</h3>" * (len(histories) > 1)
        look = look_of(history.game)
        yield _panels(_game(sample, history.game, look) for sample in history.sample_games())
    yield f"<script>{static('board.js')}{static('replay.js')}</script></html>"


def _summary(histories: Sequence[RunHistory]) -> Iterator[str]:
    yield '<div class="wide"><table><tr><th>run<th>game<th>time<th>generation<th>games<th>steps'
    for index, history in enumerate(histories):
        last = history.lines[-1] if history.lines else {}
        elapsed = datetime.timedelta(seconds=round(last.get("run_seconds", 0)))
        dot = f'<span style="color: #{COLOURS.split()[index % 10]}">●</span>'
        yield f"<tr><td>{dot}&nbsp;{escape(history.name)}"
        yield f"<td>{escape(history.game.spec.describe())}<td>{elapsed}"
        yield "".join(f"<td>{last.get(key, 0):,}" for key in ("generation", "games", "step"))
    yield "</table></div>"


def _curves(histories: Sequence[RunHistory]) -> Iterator[str]:
    def panel(title: str, key: str, *parts: str | None) -> str:
        return _image(plots.over_time(histories, title, key, *parts), title)

    yield _heading(
        "Is it getting stronger?",
        "The loop plays a short match now and then, after its first minute. "
        "<code>rate</code> adds many more games, and puts several runs on one scale.",
    )
    rated = elo_curves(histories).items()
    yield _panels((_image(plots.strength(histories, *curves), "Elo") for curves in rated), "large")
    yield _heading("Is it overfitting?", "Lines are training; dots, the holdout, should stay near.")
    costs = {"Loss": "loss", "Policy cost": "policy_cost", "Value cost": "value_cost"}
    if any(history.game.spec.has_ownership for history in histories):
        costs["Ownership cost"] = "ownership_cost"
    yield _panels(panel(title, key, "train", "holdout") for title, key in costs.items())
    yield _heading("Is self-play healthy?", "Both sides should win, and the entropy fall slowly.")
    yield _panels(
        [
            panel(f"{histories[0].game.player_names[FIRST]}'s win rate", "black_win_rate", None),
            panel("Moves in a game", "game_length", None),
            panel("Policy entropy", "policy_entropy", "train"),
            panel("Games played", "games", None),
        ]
    )
    yield _heading("Where does the time go?", "While the trainer waits, the workers have its core.")
    yield _panels([_image(plots.phases(histories), "Time by phase")], "large")


def _heading(question: str, note: str) -> str:
    return f'<h2>{question}</h2><p class="note">{note}</p>'


def _panels(panels: Iterable[str], size: str = "") -> str:
    return f'<div class="panels {size}">{"".join(panels)}</div>'


def _image(svg: str, description: str) -> str:
    source = "data:image/svg+xml;base64," + base64.b64encode(svg.encode(errors="replace")).decode()
    return f'<img alt="{escape(description)}" src="{source}">'


def _game(sample: SampleGame, game: Game, look: Look) -> str:
    moves, outcome = sample.transcript.moves, sample.transcript.outcome
    shown = {"look": look._asdict(), "frames": [frame._asdict() for frame in sample.frames]}
    data = escape(json.dumps(shown, separators=(",", ":")))
    if math.isnan(outcome):
        result = "no result"
    else:
        result = f"{escape(game.player_names[int(outcome)])} won" if outcome else "a draw"
    return (
        f'<figure data-game="{data}"><svg class="board" role="img" aria-label="The board"></svg>'
        f'<input type="range" aria-label="Move" max="{len(moves)}" value="{len(moves) // 2}">'
        f"<figcaption>{escape(sample.model)}: {result}; <output></output></figcaption></figure>"
    )
