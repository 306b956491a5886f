"""Running commands as a user would, and watching what they take."""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import psutil

from rl_loop.run import metrics
from rl_loop.run.timing import LEARNER_PHASES

HERE = Path(__file__).parent.parent
MAIN = [sys.executable, str(HERE / "main.py")]
LAST_RELEASE = "a358180"


@contextlib.contextmanager
def other_checkout(path: Path | None) -> Iterator[Path]:
    """`path`, or else the last release out of git's history. It and this one get compiled."""
    with tempfile.TemporaryDirectory() as scratch:
        if path is None:
            path = Path(scratch)
            archive = subprocess.check_output(["git", "archive", LAST_RELEASE], cwd=HERE)
            subprocess.run(["tar", "-x"], input=archive, cwd=path, check=True)
        for checkout in (HERE, path):
            subprocess.run([sys.executable, "-m", "selfplay.precompile"], cwd=checkout, check=True)
        yield path.resolve()


def command(*words: object) -> dict:
    """A command's JSON result, with `wall_seconds` and `peak_mb` of all its processes added."""
    started, peak = time.monotonic(), 0
    with psutil.Popen([*MAIN, *map(str, words), "--json"], stdout=subprocess.PIPE) as process:
        while True:
            peak = max(peak, resident_mb(process))
            try:
                output, _ = process.communicate(timeout=0.25)
                break
            except subprocess.TimeoutExpired:
                continue
    if process.returncode:
        sys.exit(f"{words[0]} exited with {process.returncode}")
    return json.loads(output) | {"wall_seconds": time.monotonic() - started, "peak_mb": peak}


def resident_mb(process: psutil.Process) -> int:
    """Summed over a process and its descendants, so shared libraries count once for each."""
    total = 0
    with contextlib.suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            total += member.memory_info().rss
    return total // 10**6


def score(match: dict) -> str:
    return (
        f"{match['wins']} wins, {match['losses']} losses, {match['draws']} draws; "
        f"Elo {match['elo']:+.0f} ({match['elo_low']:+.0f} to {match['elo_high']:+.0f})"
    )


def model_at(run: Path, seconds: float) -> Path:
    """The newest model by then, or the first. `--minutes` ends in one a second late."""
    first, *later = metrics.read(run / "metrics.jsonl")
    lines = [first, *(line for line in later if line["run_seconds"] <= seconds + 1)]
    prefixes = (run / "models" / line["model"] for line in reversed(lines))
    return next(prefix for prefix in prefixes if prefix.with_suffix(".json").exists())


def describe_time(run: Path) -> None:
    seconds = Counter()
    for line in metrics.read(run / "metrics.jsonl"):
        seconds.update(line["seconds"])
    shares = {phase: f"{phase} {spent / seconds['total']:.1%}" for phase, spent in seconds.items()}
    print("the learner's time:", ", ".join(shares[phase] for phase in LEARNER_PHASES))
    others = ("selfplay", "selfplay_network", "report")
    print("beside it, of one core:", ", ".join(shares[phase] for phase in others))


def trained(run: Path, game: object, minutes: float) -> Path:
    """The default loop's model after so many minutes. A run that exists is not trained again."""
    if not run.exists():
        command("check_game", game, "--games=1")  # This compiles the game's kernels,
        subprocess.run(
            [sys.executable, "-m", "selfplay.precompile"], check=True
        )  # and this the rest.
        command("loop", run, "--game", game, "--minutes", minutes, "--thin_models=false")
    model = model_at(run, 60 * minutes)
    line = next(line for line in metrics.read(run / "metrics.jsonl") if line["model"] == model.name)
    print(
        f"{game} after {line['run_seconds'] / 60:.1f} minutes: {line['games']:,} games, "
        f"{line['step']:,} steps, {line['blocks']} blocks of {line['channels']}",
        flush=True,
    )
    return model
