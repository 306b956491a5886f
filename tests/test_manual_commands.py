"""Runs each page's commands from top to bottom, with flags added that make them tiny."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
import tomli_w

import main
from rl_loop import cli
from rl_loop.web.server import Server
from tests.helpers import PAGES, QUICK_LOOP, ROOT, TINY, commands_in, flags, needs_gnugo, python_in

# These need a program, a cluster or files that only the reader has. They are still parsed.
NEEDS_THE_OUTSIDE = ("katago", "--ray", "minigo-", "runs/downloaded")
# So are these, whose games take minutes. Resized models and warm starts have tests of their own.
ON_LARGE_BOARDS = ("runs/13x13 gnugo", "runs/19x19", "--board_size 19")
ON_OWN_BOARD = {name: value for name, value in QUICK_LOOP.items() if name != "board_size"}
QUICK_MATCH = {"games": 2, "readouts": 2, "workers": 1}
SHRINKING = {
    "loop": QUICK_LOOP | {"steps": 10},
    "bootstrap": TINY,
    "selfplay": {"games": 12, "readouts": 2, "holdout_pct": 0.5, "workers": 1, "seed": 1},
    "evaluate": QUICK_MATCH,
    "rate": QUICK_MATCH | {"models": 2, "games": 10},
    "analyze": {"readouts": 4},
    "check_game": {"games": 2},
    "play": {"port": 0},
}
QUICK_PLAN = ON_OWN_BOARD | {"seeds": 1, "steps": 5, "rating_games": 4, "rating_points": 1}


def shrunk(words):
    """Of a flag given twice the last counts, and a loop stops at the first of its limits."""
    added = dict(SHRINKING.get(words[0], {}))
    if {"--game", "--board_size"} & {*words}:
        added.pop("board_size", None)
    if "--warm_start_from" in words:
        del added["blocks"], added["channels"]
    if "--max_steps" in words:
        added["max_steps"] = 5
    if words[0] == "experiment":
        plan = Path(words[1])
        plan.write_text(tomli_w.dumps(tomllib.loads(plan.read_text()) | QUICK_PLAN))
    return [*map(existing_in_place_of, words), *flags(added)]


def existing_in_place_of(word):
    """A tiny run never reaches the generations and steps that the pages name."""
    word = re.sub(r"(runs/\w+/models)/\d+$", r"\1/000001", word)
    return re.sub(r"model\.ckpt-\d+$", "model.ckpt-5", word)


@pytest.fixture
def desk(command_line, tmp_path, monkeypatch):
    """A directory with only the files that the pages name, or have a reader write."""
    for folder in ("examples", "benchmarks/games"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    Path("chomp.py").write_text(python_in(ROOT / "README.md"))
    for name in ("snort.py", "my_game.py"):
        Path(name).write_text(python_in(ROOT / "docs/games.md"))
    Path("twenty_one.py").write_text(python_in(ROOT / "docs/wider-games.md"))
    plan = re.search(r"```toml\n(.*?)```", (ROOT / "docs/experiments.md").read_text(), re.DOTALL)
    Path("plan.toml").write_text(plan[1])
    monkeypatch.setattr(Server, "serve_forever", lambda server: None)
    return tmp_path


def run_commands(page):
    commands = commands_in(page)
    assert commands
    for line in commands:
        if not any(word in line for word in NEEDS_THE_OUTSIDE + ON_LARGE_BOARDS):
            assert cli.main(shrunk(shlex.split(line, comments=True))) == 0, line


@pytest.mark.slow
def test_the_first_hour_runs(desk, capsys):
    run_commands(ROOT / "docs/first-hour.md")
    printed, shown = capsys.readouterr().out, (ROOT / "docs/first-hour.md").read_text()
    for phrase in ("Is it getting stronger?", "95% interval", "no_ownership:", "in a browser"):
        assert phrase in printed
        assert phrase in shown


@pytest.fixture(scope="module")
def earlier_work(build_once):
    """What the pages for look-up take a reader to have made already."""

    def make(root):
        for run in ("9x9", "other"):
            main.loop(root / "runs" / run, steps=10, **QUICK_LOOP)
        main.loop(root / "runs/gomoku", game=ROOT / "examples/gomoku.py", steps=5, **ON_OWN_BOARD)
        main.loop(root / "runs/c4", game="connect_four", steps=5, **ON_OWN_BOARD)
        model = main.bootstrap(root / "work", root / "first", **TINY).model
        places = {"holdout_dir": root / "data/holdout", "sgf_dir": root / "games"}
        main.selfplay(model, root / "data/selfplay", **places, **SHRINKING["selfplay"])
        main.train(root / "work", root / "data/selfplay", steps=5)
        shutil.copytree(root / "data/selfplay", root / "data/human")
        main.selfplay("pretrained", root / "9x9", games=2, readouts=2, sgf_dir=root / "9x9")
        shutil.make_archive(root / "games", "zip", root / "9x9")
        shutil.make_archive(root / "more-games", "gztar", root / "9x9")

    return build_once("earlier_work", make)


@pytest.mark.slow
@needs_gnugo
@pytest.mark.parametrize(
    "page",
    [
        page
        for page in PAGES
        if commands_in(page) and page.name not in ("first-hour.md", "commands.md")
    ],
    ids=lambda page: page.name,
)
def test_the_other_pages_run(page, earlier_work, desk):
    shutil.copytree(earlier_work, desk, dirs_exist_ok=True)
    if any(line.startswith("loop runs/c4") for line in commands_in(page)):
        shutil.rmtree("runs/c4")
    if any(line.startswith("bootstrap work") for line in commands_in(page)):
        shutil.rmtree("work")
    run_commands(page)
