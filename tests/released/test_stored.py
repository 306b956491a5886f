"""What the second release stored opens whole, and goes on."""

import csv
import json
import tomllib
from pathlib import Path

import numpy as np
import pytest

import selfplay
from tests.helpers import contents, metrics_of, plain_examples
from tests.released.helpers import RELEASED, keys_of

RUNS = RELEASED["runs"]
# The flags that each run was started with, as far as a resumed run has to be given them again.
NAMED_AGAIN = {"c4": "", "snort": "--game snort.py", "warm": "--warm_start_from runs/5x5"}


def settings_in(run):
    return tomllib.loads((run / "settings.toml").read_text())


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.parametrize("name", RUNS)
def test_a_model_gives_the_same_answers(kosumi, name):
    stored = RUNS[name]
    answer = selfplay.Predictor(f"runs/{name}", game=stored["game"]).predict(stored["moves"])
    for field, wanted in stored["predict"].items():
        found = getattr(answer, field)  # What a game lacks was 0, as the changelog says.
        assert (0 if found is None else found) == pytest.approx(wanted, rel=1e-4, abs=5e-6)


@pytest.mark.parametrize("name", RUNS)
def test_a_checkpoint_gives_the_same_costs_on_the_holdout(kosumi, name):
    wanted = RUNS[name]["validate"]
    found = kosumi(f"validate runs/{name} runs/{name}/data/holdout --precision float32")
    assert {key: found[key] for key in wanted} == pytest.approx(wanted, rel=1e-4)
    assert not found["skipped_files"]


def first_convolution(model):
    import tensorflow as tf

    return tf.train.load_variable(str(model), "average/stem/kernel")


def resume(kosumi, name, more_flags=""):
    """Trains one more generation, checks that the run went on, and returns its new metrics."""
    run = Path("runs", name)
    settings, lines = settings_in(run), metrics_of(run)
    kept = {folder: contents(run / folder) for folder in ("models", "data")}
    kosumi(f"loop {run} --generations 1 {NAMED_AGAIN[name]} {more_flags}")
    *earlier, newest = metrics_of(run)
    assert earlier == lines
    assert newest["generation"] == lines[-1]["generation"] + 1
    assert newest["step"] == lines[-1]["step"] + settings["generation_steps"]
    assert newest["samples"] == newest["step"] * settings["batch_size"]
    assert newest["games"] >= lines[-1]["games"]
    assert newest["readouts"] == settings["readouts"]
    now = settings_in(run)
    changed = {key for key in settings if now[key] != settings[key]} - {"format_version"}
    assert all(f"--{key}" in more_flags for key in changed), changed
    for folder, files in kept.items():
        assert contents(run / folder).items() >= files.items()
    old, new = (first_convolution(run / "models" / line["model"]) for line in (lines[-1], newest))
    new = new[..., : old.shape[-1]]  # A network that grows puts its new channels last.
    assert 0 < np.linalg.norm(new - old) < 0.2 * np.linalg.norm(old)
    return newest


def test_a_run_of_connect_four_goes_on_and_its_network_grows_when_it_is_due(kosumi):
    newest = resume(kosumi, "c4", "--report=false")
    assert (newest["blocks"], newest["channels"]) == (1, 8)


def test_a_warm_start_goes_on_with_the_schedules_that_it_inherited(kosumi):
    newest = resume(kosumi, "warm")
    # These two wait for the first game that this call finishes.
    assert keys_of(newest) | {"black_win_rate", "game_length"} >= set(RELEASED["metrics_keys"])
    header = json.loads(Path("runs/warm/models/000002.json").read_text())
    assert (header["inherited_samples"], header["counts_area"]) == (230, True)


@pytest.mark.slow
def test_a_run_of_a_users_game_goes_on_with_its_own_optimizer_and_a_gate(kosumi):
    newest = resume(kosumi, "snort", "--gate --gate_games 2 --gate_readouts 2")
    assert 0 <= newest["gate_score"] <= 1
    assert settings_in(Path("runs/snort"))["optimizer"] == "adam"
    report = kosumi("report runs/snort --game snort.py")["report"]
    assert "snort" in Path(report).read_text()


@pytest.mark.parametrize(
    ("name", "flags"), [("c4", "--anchors random"), ("snort", "--game snort.py")]
)
def test_rating_games_still_count(kosumi, name, flags):
    wanted = RUNS[name]["ratings"]
    found = kosumi(f"rate runs/{name} --games 0 --readouts 2 {flags}")
    assert (found["games"], found["new_games"]) == (wanted["games"], 0)
    ratings = {rating["player"]: rating for rating in found["ratings"]}
    for player, stored in wanted["players"].items():
        rating = ratings[player]
        assert rating["games"] == stored["games"]
        assert rating["elo"] == pytest.approx(stored["elo"], abs=1)


def test_new_rating_games_add_to_the_stored_ones(kosumi):
    found = kosumi("rate runs/c4 --anchors random --games 2 --readouts 2 --workers 1")
    assert (found["games"], found["new_games"]) == (RUNS["c4"]["ratings"]["games"] + 2, 2)


def test_an_experiment_that_is_run_again_trains_and_plays_nothing(kosumi):
    out, released = Path("runs/experiment"), RELEASED["experiment"]
    runs, matches = contents(out / "runs"), (out / "ratings.jsonl").read_text()
    stored_elos = [float(row["elo"]) for row in rows_of(out / "results.csv")]
    for name in ("results.csv", "points.csv"):
        (out / name).unlink()
    result = kosumi(f"experiment plan.toml {out}")
    assert (result["runs"], result["new_runs"]) == (2, 0)
    assert contents(out / "runs") == runs
    assert (out / "ratings.jsonl").read_text() == matches
    assert [arm["elo"] for arm in result["arms"]] == pytest.approx(stored_elos, abs=1)
    assert [arm["verdict"] for arm in result["arms"]] == ["baseline", "cannot tell"]
    assert keys_of(result) >= set(released["json_keys"])
    assert {path.name for path in out.iterdir()} >= set(released["files"])
    for name in ("results.csv", "points.csv"):
        assert rows_of(out / name)[0].keys() >= set(released[name])


@pytest.mark.slow
def test_an_experiment_trains_only_the_seed_that_is_added(kosumi):
    out, plan = Path("runs/experiment"), Path("plan.toml")
    runs, matches = contents(out / "runs"), (out / "ratings.jsonl").read_text()
    plan.write_text(plan.read_text().replace("seeds = 1", "seeds = 2"))
    result = kosumi(f"experiment {plan} {out}")
    assert (result["runs"], result["new_runs"]) == (4, 2)
    assert contents(out / "runs").items() >= runs.items()
    assert (out / "ratings.jsonl").read_text().startswith(matches)
    for name in ("trial.json", "log.txt"):
        assert len(list(out.glob(f"runs/*/seed-2/{name}"))) == 2
    for first in out.glob("runs/*/seed-1"):  # Its defaults are still those of that release.
        old, new = settings_in(first), settings_in(first.with_name("seed-2"))
        assert all(new[name] == old[name] for name in ("c_scale", "learning_rate", "window_slope"))
    adam = result["arms"][1]
    assert adam["elo_low"] < adam["elo"] < adam["elo_high"]


def test_converted_games_are_known_again_and_keep_their_side_of_the_split(kosumi):
    line = "convert runs/5x5 {0}/train games.sgf --holdout_dir {0}/holdout --holdout_pct 0.4"
    before = contents("converted")
    for seed in (3, 4):
        result = kosumi(f"{line.format('converted')} --seed {seed}")
        assert (result["games"], result["duplicates"]) == (0, 8)
    assert contents("converted") == before
    kosumi(f"{line.format('anew')} --seed 3")
    for side in ("train", "holdout"):
        assert plain_examples(f"anew/{side}") == plain_examples(f"converted/{side}")
