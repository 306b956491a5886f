"""No game is stored twice, and no game is lost for looking like another."""

import itertools
import random
import signal
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import dual_net
import main
from kosumi_support import files
from selfplay.actors import game_writer
from selfplay.conversion import stored_games
from tests.helpers import ROOT, contents, plain_examples, write_minigo_records

MODEL = ROOT / "tests/fixtures/steps_format_1/models/000001"  # Its planes show the komi.
GAMES = [
    f"(;SZ[5]KM[7]RE[B+R];B[{column}{row}];W[ee])"
    for column, row in itertools.product("abcd", "abcde")
]
SPLIT = {"holdout_dir": "held", "holdout_pct": 0.3}


@pytest.fixture
def convert(tmp_path, monkeypatch):
    """Converts games, and returns how many were stored and how many were duplicates."""
    monkeypatch.chdir(tmp_path)

    def convert(games, out="out", **flags):
        Path("games.sgf").write_text("".join(games))
        result = main.convert(MODEL, out, "games.sgf", **flags)
        return result.games, result.duplicates

    return convert


@pytest.mark.parametrize("scheme", ["", "ram://"])
def test_only_the_games_of_a_new_source_are_added(convert, tmp_path, scheme):
    out = files.path_of(f"{scheme}{tmp_path.name}/out")
    assert convert(GAMES[:12], out) == (12, 0)
    assert convert(GAMES, out) == (8, 12)
    assert main.inspect(out)["examples"] == 2 * len(GAMES)


@pytest.mark.parametrize("change", [{}, {"seed": 1}, {"holdout_pct": 0.9}])
def test_a_stored_game_stays_on_its_side_and_off_the_other(convert, change):
    convert(GAMES, **SPLIT)
    before = contents("out"), contents("held")
    assert all(before)
    assert convert(GAMES, **SPLIT | change) == (0, 20)
    assert (contents("out"), contents("held")) == before


def test_a_game_that_may_have_been_trained_on_is_not_held_out_later(convert):
    convert(GAMES)
    assert convert(GAMES, **SPLIT) == (0, 20)
    assert not Path("held").exists()


def test_copies_are_stored_once_however_they_are_written(convert):
    annotated = GAMES[0].replace("RE[B+R]", "RE[B+3.5]PB[Shusaku]C[A fine game.]\n")
    assert convert([GAMES[0], GAMES[1], GAMES[0], annotated]) == (2, 2)


def test_the_same_moves_with_another_winner_or_komi_or_an_earlier_end_are_another_game(convert):
    edits = [("", ""), ("B+R", "W+R"), ("B+R", "0"), ("B+R", "?"), ("[7]", "[5]"), (";W[ee]", "")]
    games = [GAMES[0].replace(*edit) for edit in edits]
    games.insert(0, games.pop(4))  # Each now stands beside one that differs in one thing alone.
    assert convert(games) == (6, 0)
    assert convert(games) == (0, 6)


def test_neighbouring_copies_that_an_earlier_release_stored_are_recognised(convert, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(stored_games.StoredGames, "add", lambda self, fingerprint: None)
        assert convert([GAMES[0]] * 3) == (3, 0)
    assert convert([GAMES[0]]) == (0, 1)


def test_an_interrupted_conversion_ends_as_a_whole_one_does(convert, monkeypatch):
    def interrupt(writer):
        if writer.games == 7:
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch:
        patch.setattr(game_writer.GameWriter, "flush_if_due", interrupt)
        with pytest.raises(KeyboardInterrupt):
            convert(GAMES, **SPLIT)
    assert convert(GAMES, **SPLIT) == (13, 7)
    convert(GAMES, "whole-out", **SPLIT | {"holdout_dir": "whole-held"})
    for side in ("out", "held"):
        assert plain_examples(side) == plain_examples(f"whole-{side}")


def test_the_games_of_a_damaged_record_file_are_stored_again(convert, caplog):
    convert(GAMES)
    [path] = Path("out").iterdir()
    path.write_bytes(path.read_bytes()[:-2])
    assert convert(GAMES) == (20, 0)
    assert path.name in caplog.text


def test_other_records_in_the_directory_do_no_harm(convert):
    write_minigo_records(Path("out/minigo.tfrecord.zz"), 3)
    dual_net.write_records("out/arrays.tfrecord.zz", {"game": np.arange(3)})
    assert convert(GAMES) == (20, 0)


def test_a_stored_game_costs_a_few_bytes_of_memory():
    rng, stored, count = random.Random(0), stored_games.StoredGames(), 50_000
    tracemalloc.start()
    for _ in range(count):
        stored.add(last := rng.getrandbits(64))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 12 * count
    assert last in stored
    assert last ^ 1 << 63 not in stored
