import json
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from rl_loop.cli import flags_from_signatures, parser
from rl_loop.experiments import marker, plan
from rl_loop.run import creation
from rl_loop.settings import RunSettings
from selfplay.games.go import rules

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
MAIN = [sys.executable, str(ROOT / "main.py")]
TINY = {"board_size": 5, "blocks": 2, "channels": 8, "batch_size": 32}
QUICK_LOOP = TINY | {
    "blocks": 1,
    "generation_steps": 5,
    "min_window": 200,
    "readouts": 4,
    "parallel_games": 8,
    "holdout_pct": 0.2,
    "workers": 1,
    "report": False,
}

needs_gnugo = pytest.mark.skipif(
    not (shutil.which("gnugo") or Path("/usr/games/gnugo").exists()), reason="GNU Go is missing"
)

needs_stockfish = pytest.mark.skipif(
    not (shutil.which("stockfish") or Path("/usr/games/stockfish").exists()),
    reason="Stockfish is missing",
)

ISOLATED = ["unshare", "-rn", sys.executable, str(ROOT / "tests/on_loopback.py")]
needs_isolation = pytest.mark.skipif(
    not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode != 0,
    reason="no network namespace can be made",
)


def flags(settings):
    return [f"--{name}={value}" for name, value in settings.items()]


def parsed(words):
    """The arguments and the flags of a command line."""
    return parser.parse(flags_from_signatures.find(words[0]), words[1:], "kosumi")


def planned(source=None, **flags):
    """The settings that a new run would have. This builds no training graph."""
    return creation.plan(RunSettings.from_user(None, flags), source).settings


def read_plan(path, out=Path("no experiment")):
    return plan.plan_of(plan.read(path, marker.defaults_of(out)))


def commands_in(page):
    """The page's command lines, without the program's name."""
    text = page.read_text().replace("\\\n", "")
    return re.findall(r"^ *(?:kosumi|\S*python main\.py) (\w.*)", text, re.M)


def python_in(page):
    return "\n\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))


def run(*words, **how):
    command = [*MAIN, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **how)


def run_json(*words, **how):
    done = run(*words, "--json", **how)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def wait_until(condition, process=None):
    deadline = time.monotonic() + 180
    while not condition():
        assert process is None or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.02)


def contents(directory):
    paths = (path for path in Path(directory).rglob("*") if path.is_file())
    return {str(path.relative_to(directory)): path.read_bytes() for path in paths}


def metrics_of(run_dir):
    return [json.loads(line) for line in (run_dir / "metrics.jsonl").read_text().splitlines()]


def stones_of(diagram):
    return np.array([{"X": 1, "O": -1, ".": 0}[c] for c in "".join(diagram.split())], np.int8)


def board_of(diagram, to_play=rules.BLACK, komi=0.5):
    """For White to play, the colours of the diagram and the komi are swapped too."""
    stones = stones_of(diagram)
    board = rules.new_board(int(len(stones) ** 0.5), komi * to_play)
    assert rules.set_up(board, (stones * to_play).astype(np.int8))
    board.to_play = to_play
    return board


def random_game(size, random, moves):
    """Yields the board before each random legal move, with that move."""
    board = rules.new_board(size, 7.5)
    for _ in range(moves):
        move = next(m for m in random.permutation(size**2 + 1).tolist() if rules.is_legal(board, m))
        yield board, move
        rules.play(board, move)


def plain_examples(directory):
    """The examples under a directory, read by TensorFlow alone."""
    import tensorflow as tf

    paths = sorted(str(path) for path in Path(directory).rglob("*.tfrecord.zz"))
    records = tf.data.TFRecordDataset(paths, "ZLIB").batch(1000).as_numpy_iterator()
    return [tf.train.Example.FromString(r).features.feature for batch in records for r in batch]


def write_minigo_records(path, count, size=5, planes=17, compression="ZLIB"):
    """Records with Minigo's three features alone."""
    import tensorflow as tf

    random = np.random.default_rng(0)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tf.io.TFRecordWriter(str(path), compression) as writer:
        for _ in range(count):
            example = tf.train.Example()
            feature = example.features.feature
            x = random.integers(0, 2, (size, size, planes), np.uint8)
            pi = random.dirichlet(np.ones(size**2 + 1)).astype(np.float32)
            feature["x"].bytes_list.value.append(x.tobytes())
            feature["pi"].bytes_list.value.append(pi.tobytes())
            feature["outcome"].float_list.value.append(random.choice([-1, 1]))
            writer.write(example.SerializeToString())
    return path
