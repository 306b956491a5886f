"""Ray's workers against local ones on the same cores, and what a game costs the driver."""

import argparse
import contextlib
import statistics
import sys
import tempfile
import time
from pathlib import Path

from dual_net.inference.model import Model
from dual_net.loading.load import load_model
from dual_net.settings import ProcessSettings
from selfplay.actors import game_writer, launch, play_games
from selfplay.actors.messages import Assignment
from selfplay.game.interface import Game
from selfplay.precompile import precompile
from selfplay.settings import PlaySettings, WorkerSettings

WARM_UP_SECONDS = 3.0  # From the first report on.


def measure(model: Model, ray: str | None, seconds: float, scratch: Path) -> tuple[float, ...]:
    """Evaluations a second, games, their positions, and the driver's seconds of work."""
    size = model.network.board_size
    assignment = Assignment(Game(model.network.spec), PlaySettings(), 0, 0)
    writer = game_writer.GameWriter(game_writer.Destination(scratch))

    def gather(span: float) -> int:
        until = time.monotonic() + span
        usage = play_games.gather(workers, writer, sys.maxsize, lambda: time.monotonic() > until)
        return usage.evaluations

    with (
        launch.actor_launcher(WorkerSettings(), ProcessSettings(), size, ray) as start_workers,
        contextlib.closing(start_workers(assignment, range(sys.maxsize))) as workers,
    ):
        workers.broadcast(model)
        while not gather(0.5):
            pass
        gather(WARM_UP_SECONDS)
        worked = time.process_time()
        rate = gather(seconds) / seconds
        return rate, writer.games, writer.positions, time.process_time() - worked


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="pretrained")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=25)
    options = parser.parse_args()
    precompile()
    model, ratios = load_model(options.model), []
    for _ in range(options.turns):
        rates = []
        for ray in (None, "local"):
            with tempfile.TemporaryDirectory() as scratch:
                rate, games, positions, work = measure(model, ray, options.seconds, Path(scratch))
            print(
                f"{'Ray' if ray else 'local'}: {rate:,.0f} evaluations a second, {games} games of "
                f"{positions / games:.0f} positions, the driver {1000 * work / games:.1f} ms a game"
            )
            rates.append(rate)
        ratios.append(rates[1] / rates[0])
    print(f"Ray / local: {statistics.median(ratios):.1%} ({min(ratios):.1%} to {max(ratios):.1%})")


if __name__ == "__main__":
    main()
