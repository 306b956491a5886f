"""Every command, for each kind of game."""

import csv
import json
import re
import shutil
import subprocess

import numpy as np
import pytest

import dual_net
import main
from dual_net import UserError
from dual_net.inference.evaluator import Evaluator
from dual_net.loading.load import load_model
from rl_loop.cli import summaries
from selfplay import Predictor
from selfplay.matches import statistics
from tests.helpers import ISOLATED, MAIN, metrics_of, needs_isolation, plain_examples
from tests.selfplay.wider.games import SOURCES, file_of

SMALL = {"blocks": 2, "channels": 16, "batch_size": 64, "min_window": 400, "workers": 1, "seed": 1}


@pytest.fixture(scope="module")
def trained(build_once):
    def of(name):
        def make(root):
            root.mkdir()
            more = {"gate": True, "gate_games": 4, "gate_score": 0.0} if name == "purses" else {}
            main.loop(
                root / "run",
                game=file_of(root, name),
                generations=2,
                holdout_pct=0.2,
                **SMALL,
                **more,
            )

        root = build_once(f"wider-{name}", make)
        return root / "run", root / f"{name}.py"

    return of


def test_a_pair_of_games_gets_the_same_dice(tmp_path):
    only_leaps = ("if move == 0 or state.falls < 3", "if move == 1 or state.falls == 0")
    file = file_of(tmp_path, "race", only_leaps)
    main.evaluate("random", "random", game=file, games=40, sgf_dir=tmp_path / "out", workers=1)
    rolls = []
    for path in sorted((tmp_path / "out").iterdir()):
        turns = re.findall(r"step|leap \(\d", re.search("moves: (.*)", path.read_text())[1])
        rolls.append([[t for t in turns[side::2] if t != "step"] for side in (0, 1)])
    for first, second in zip(rolls[::2], rolls[1::2], strict=True):
        for a, b in zip(first, second, strict=True):
            assert a[: len(b)] == b[: len(a)]
    assert len(set(map(str, rolls))) > 10


def test_a_lone_player_gets_a_mean_return(tmp_path):
    file = file_of(tmp_path, "purses")
    alone = main.evaluate("random", game=file, games=31, workers=1, seed=1)
    assert (alone.games, alone.player_b) == (31, None)
    assert alone.mean_return == pytest.approx(np.mean(alone.returns))
    margin = 2.042 * np.std(alone.returns, ddof=1) / 31**0.5  # From a table of Student's t.
    assert alone.mean_return_high - alone.mean_return == pytest.approx(margin, rel=1e-3)
    assert "mean return" in summaries.of("evaluate", vars(alone))


def test_what_has_no_meaning_for_a_kind_is_refused(tmp_path):
    purses, race = file_of(tmp_path, "purses"), file_of(tmp_path, "race")
    for command, complaint in (
        (lambda: main.evaluate("random", "random", game=purses, sprt="0,50"), "game for one"),
        (lambda: main.evaluate("random", game=purses, games=1), "games must be from 2"),
        (lambda: main.evaluate("random", game=race), "needs PLAYER_B"),
        (lambda: main.evaluate("random", "gtp:true", game=race), "no word for chance"),
        (lambda: main.loop(tmp_path / "run", game=purses, decided_value=0.5), "has no use"),
    ):
        with pytest.raises(UserError, match=complaint):
            command()


def test_the_gate_follows_the_mean_and_not_the_number_of_rounds():
    seldom_but_much = [0, 1] * 9 + [100, 1]
    assert statistics.share_by_returns(seldom_but_much) > 0.55
    assert [statistics.share_by_returns([a, 1] * 2) for a in (0, 1, 2)] == [0, 0.5, 1]


@pytest.mark.slow
@pytest.mark.parametrize("name", SOURCES)
def test_the_commands_work_on_a_run(trained, name, tmp_path):
    run, file = trained(name)
    run = shutil.copytree(run, tmp_path / "run")
    assert main.validate(run, run / "data/holdout").examples > 0
    assert main.inspect(run / "data/selfplay")["features"]["x"]["type"] == "float32"
    rated = main.rate(run, anchors="random", game=file, games=24, readouts=4, workers=1)
    assert all((rating.elo is None) == (name == "purses") for rating in rated.ratings)
    page = (run / "report.html").read_text() + str(main.report(run, game=file))
    assert ("Elo" in page.partition("<h2>Settings")[0]) == (name != "purses")

    # Plain TensorFlow reads the records, and its graph agrees with what plays.
    model, examples = load_model(run), plain_examples(run / "data/selfplay")[:50]
    x = np.array([np.frombuffer(each["x"].bytes_list.value[0], np.float32) for each in examples])
    x = x.reshape(-1, *model.network.spec.input_shape)
    estimator = dual_net.make_estimator(run / "work")
    wanted = next(estimator.predict(lambda: {"x": x}, yield_single_examples=False))
    for fast_trunk in (False, True):
        evaluator = Evaluator(model, int8=False, fast_trunk=fast_trunk)
        assert (evaluator._player is not None) == (fast_trunk and name == "tug")
        policy, value, _ = evaluator(x)
        assert policy == pytest.approx(wanted["policy_output"], abs=1e-4)
        assert (2 * x[:, 0, 0, -1] - 1) * value == pytest.approx(wanted["value_output"], abs=1e-3)

    arrays = {"x": x, "pi": policy, "outcome": value}
    dual_net.write_records(tmp_path / "own.tfrecord.zz", arrays, x_type="float32")
    assert main.train(run / "work", tmp_path / "own.tfrecord.zz", steps=2, cores=1).step > 0


@pytest.mark.slow
def test_a_lone_player_learns_and_is_measured_by_returns(trained):
    run, file = trained("purses")
    records = main.inspect(run / "data/selfplay")
    assert re.fullmatch(r" *[xo]{6}", records["position"])
    assert "outcomes" not in records
    last = metrics_of(run)[-1]
    assert {"mean_return", "gate_score"} <= last.keys()
    assert "black_win_rate" not in last
    match = main.evaluate(run, "random", game=file, games=20, readouts=32, workers=1)
    assert match.mean_return == 13
    assert 0 < match.lead_low < match.lead == pytest.approx(13 - match.mean_return_b)
    assert Predictor(run, game=file).predict("a c").value == pytest.approx(13, abs=1.5)


@pytest.mark.slow
def test_the_predictor_says_when_chance_is_to_move(trained):
    run, file = trained("race")
    predictor = Predictor(run, game=file)
    assert predictor.predict("step leap 4", readouts=50).best_move == "leap"
    for moves in ("leap", "leap step"):
        with pytest.raises(UserError, match=r"outcome of chance comes next, such as \(0\) or"):
            predictor.predict(moves)


@pytest.mark.slow
def test_a_sweep_for_one_player_compares_returns(tmp_path):
    plan = SMALL | {"game": str(file_of(tmp_path, "purses")), "steps": 20, "runs": 2, "seeds": 1}
    plan |= {"rating_games": 8, "rating_readouts": 1, "rating_points": 1}
    result = main.experiment(plan | {"vary": {"learning_rate": [1e-6, 0.01]}}, tmp_path / "out")
    assert result.measure == "mean_return"
    with (tmp_path / "out/effects.csv").open() as table:
        assert [list(row)[2] for row in csv.DictReader(table)] == ["return_gain"] * 2
    assert "Elo" not in (tmp_path / "out/report.html").read_text()


@pytest.mark.slow
@needs_isolation
def test_plain_python_with_chance_plays_through_ray(trained, tmp_path):
    run, file = trained("race")
    flags = "--game", file, "--games=6", "--ray=local", "--cores=1", "--json"
    output = subprocess.check_output(
        [*ISOLATED, *MAIN, "selfplay", run, tmp_path / "games", *flags]
    )
    assert json.loads(output)["games"] == 6
