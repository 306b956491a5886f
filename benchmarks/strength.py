"""Trains once with the defaults, and has its models of certain ages meet outside opponents.

Let it have the machine to itself. A run that exists is not trained again.
"""

import argparse
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks import katago
from benchmarks.common import command, describe_time, model_at, score
from rl_loop.pages.charts import STYLE
from rl_loop.run import metrics, rating_games
from selfplay.precompile import precompile

# Minutes of training, and the opponent: KataGo's visits, or None for GNU Go.
TARGETS = {5: None, 10: None, 30: 1, 60: 16}
CURVE_GAMES, CURVE_READOUTS = 3000, 16
TICKS = (1, 2, 5, 10, 30, 60, 120, 240)


def meet_opponents(run: Path, minutes: float, games: int) -> None:
    for age, visits in TARGETS.items():
        if age > minutes:
            return
        if visits and not katago.is_installed():
            print(katago.MISSING)
            return
        model = model_at(run, 60 * age)
        if visits:
            name, match = f"KataGo at {visits} visits", katago.play(model, visits, games)
        else:
            name, match = "GNU Go", command("evaluate", model, "gnugo", "--games", games)
        print(f"{age} minutes, at 400 readouts against {name}: {score(match)}", flush=True)


def plot_curve(run: Path, path: Path) -> None:
    """From the first minute on: before that, every match is a sweep."""
    rate = "rate", run, "--readouts", CURVE_READOUTS, "--games"
    if not rating_games.rated_names(run, CURVE_READOUTS):
        command(*rate, CURVE_GAMES)
    rated = rating_games.rated_names(run, CURVE_READOUTS)
    lines = (line for line in metrics.read(run / "metrics.jsonl") if line["run_seconds"] >= 60)
    ages = {line["model"]: line["run_seconds"] / 60 for line in lines if line["model"] in rated}
    ratings = command(*rate, 0, "--anchors", run / "models" / next(iter(ages)))["ratings"]
    by_name = {Path(rating["player"]).name: rating for rating in ratings}
    elo, low, high = (
        [by_name[name][key] for name in ages] for key in ("elo", "elo_low", "elo_high")
    )
    with rc_context(STYLE | {"svg.hashsalt": "kosumi"}):
        axes = Figure(figsize=(5.2, 3.4), layout="constrained").subplots()
        axes.plot(ages.values(), elo, "o-", ms=4)
        axes.fill_between(list(ages.values()), low, high, alpha=0.15, lw=0)
        axes.set(title="9x9 on two cores: Elo gained after the first minute", xscale="log")
        axes.set(xlabel="minutes of training", xticks=TICKS, xticklabels=TICKS)
        axes.grid(alpha=0.25)
        axes.figure.savefig(path, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    print(
        "minutes and Elo:",
        ", ".join(f"{a:.1f} {e:.0f}" for a, e in zip(ages.values(), elo, strict=True)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run_dir", type=Path)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--games", type=int, default=40, help="against each opponent")
    parser.add_argument("--plot", type=Path, help="where to draw the strength curve, as SVG")
    options = parser.parse_args()
    if not options.run_dir.exists():
        precompile()
        run = command("loop", options.run_dir, "--minutes", options.minutes, "--thin_models=false")
        print(f"{run['games']} games, {run['step']} steps, {run['wall_seconds']:.0f} s in all")
        print(f"peak memory of all processes: {run['peak_mb']} MB", flush=True)
    describe_time(options.run_dir)
    if options.games:
        meet_opponents(options.run_dir, options.minutes, options.games)
    if options.plot:
        plot_curve(options.run_dir, options.plot)


if __name__ == "__main__":
    main()
