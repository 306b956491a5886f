"""Shows that the defaults learn on other boards, and what a warm start gains."""

import argparse
from pathlib import Path

from benchmarks.common import command, score
from rl_loop.run import metrics
from selfplay.precompile import precompile


def train(run: Path, size: int, minutes: float, *flags: object) -> Path:
    if not run.exists():
        command("loop", run, "--board_size", size, "--minutes", minutes, "--no-report", *flags)
    lines = list(metrics.read(run / "metrics.jsonl"))
    print(f"{run.name}: {lines[-1]['games']} games, {lines[-1]['step']} steps")
    return run


def play(run: Path, opponent: object, games: int, readouts: int) -> None:
    match = command("evaluate", run, opponent, "--games", games, "--readouts", readouts)
    print(f"  against {Path(opponent).name}, at {readouts} readouts: {score(match)}", flush=True)


def show_learning(run: Path) -> None:
    """Every model meets the same holdout games, so their losses compare."""
    models = sorted((run / "models").glob("*.json"))
    chosen = dict.fromkeys((models[0], models[len(models) // 2], models[-1]))
    losses = (command("validate", model, run / "data/holdout")["loss"] for model in chosen)
    print(
        "  holdout loss:",
        ", ".join(f"{m.stem} {x:.2f}" for m, x in zip(chosen, losses, strict=True)),
    )
    play(run, models[0].with_suffix(""), 20, 4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="runs that exist there are not trained again")
    parser.add_argument("sizes", type=int, nargs="+", choices=(7, 13, 19))
    parser.add_argument("--minutes", type=float, default=3)
    options = parser.parse_args()
    precompile()
    for size in options.sizes:
        run = train(options.directory / f"{size}x{size}", size, options.minutes)
        if size == 7:
            play(run, "gnugo", 40, 400)
        else:
            show_learning(run)
        if size == 13:
            start = "--warm_start_from", "pretrained"
            play(train(options.directory / "warm", size, options.minutes, *start), run, 40, 8)


if __name__ == "__main__":
    main()
