import contextlib
import itertools
import shlex
import shutil
import sys

import pytest
from sgfmill import sgf

import main
from dual_net import RunError, UserError
from selfplay.game import choice
from selfplay.game.interface import Game
from selfplay.games.go.rules import new_board
from selfplay.games.go.spec import go_spec
from selfplay.matches import player_spec
from selfplay.matches.engines import GtpPlayer
from selfplay.matches.openings import openings
from selfplay.protocols.gtp.client import GtpEngine
from tests.helpers import MAIN, needs_gnugo, run, run_json

MOCK = """
import sys, time
for line in sys.stdin:
    reply = ""
    if line.startswith("genmove"):
        print("thinking hard", file=sys.stderr, flush=True)
        {genmove}
    print("= " + reply + "\\r\\n", end="\\r\\n", flush=True)
"""


def mock(tmp_path, genmove):
    path = tmp_path / "an engine [$HOME];.py"
    path.write_text(MOCK.format(genmove=genmove))
    return "gtp:" + shlex.join([sys.executable, str(path)])


def games_in(directory):
    return [sgf.Sgf_game.from_bytes(path.read_bytes()) for path in sorted(directory.iterdir())]


def test_each_opening_is_played_with_both_colours(tiny, agz, tmp_path):
    result = main.evaluate(
        tiny.second, agz.model, games=12, readouts_a=8, readouts_b=2, komi=2, sgf_dir=tmp_path
    )
    games = games_in(tmp_path)
    moves = [tuple(node.get_move() for node in game.get_main_sequence()[1:]) for game in games]
    assert [m[:2] for m in moves[::2]] == [m[:2] for m in moves[1::2]]
    assert len({m[:2] for m in moves}) == 6
    assert [game.get_player_name("b") for game in games] == [str(tiny.second), str(agz.model)] * 6
    assert {(game.get_komi(), game.root.get("RU")) for game in games} == {(2, "Chinese")}
    winners = [game.get_winner() for game in games]
    assert result.as_black.wins == winners[::2].count("b")
    assert result.as_white.wins == winners[1::2].count("w")
    assert result.draws == winners.count(None)
    assert result.wins + result.losses + result.draws == result.games == 12


def test_a_match_of_one_player_against_itself_says_so(caplog):
    main.evaluate("random", "random", games=2, board_size=5, workers=1)
    assert "Both players are random" in caplog.text


def test_openings_never_repeat_even_on_a_small_board():
    images = go_spec(5).move_permutations
    positions = {
        frozenset((frozenset(i[list(moves[::2])]), frozenset(i[list(moves[1::2])])) for i in images)
        for moves in itertools.islice(openings(Game(go_spec(5)), 0), 500)
    }
    assert len(positions) == 500


def test_the_sprt_stops_once_it_knows(learned):
    result = run_json("evaluate", learned, "random", "--sprt", "-50,100", "--readouts=8")
    assert result["sprt"] == "H1"
    assert result["games"] < 100
    assert result["elo_low"] < result["elo"] < result["elo_high"]
    assert main.evaluate("random", learned, sprt=(0, 100), readouts=8).sprt == "H0"


def test_a_resignation_is_a_result(tmp_path):
    engine = mock(tmp_path, "reply = 'Resign'")
    result = main.evaluate("random", engine, games=2, board_size=5, sgf_dir=tmp_path / "sgf")
    games = games_in(tmp_path / "sgf")
    assert result.wins == 2
    assert [game.root.get("RE") for game in games] == ["B+R", "W+R"]
    assert games[0].get_player_name("w") == engine
    assert all(node.get_move()[1] for game in games for node in game.get_main_sequence()[1:])


@pytest.mark.parametrize(
    ("genmove", "complaint"),
    [
        ("sys.exit(3)", "exited with status 3"),
        ("time.sleep(600)", "did not answer"),
        ("reply = 'C3'", "illegal move C3: a stone is played on another"),
        ("reply = 'Z99'", "no point of the board"),
        ("print('? no\\n', flush=True)", "refused"),
        ("print('hello\\n', flush=True)", "not GTP"),
    ],
)
@pytest.mark.slow
def test_an_engine_that_misbehaves_is_reported_and_not_beaten(tmp_path, genmove, complaint):
    with pytest.raises(RunError, match=complaint) as error:
        main.evaluate("random", mock(tmp_path, genmove), board_size=5, move_timeout=3, workers=1)
    assert "thinking hard" in str(error.value)


def test_an_engine_may_load_for_longer_than_a_move_may_take(tmp_path):
    path = tmp_path / "slow.py"
    path.write_text("import time; time.sleep(0.5)" + MOCK.format(genmove="time.sleep(600)"))
    with contextlib.closing(
        GtpPlayer(Game(go_spec(5)), GtpEngine([sys.executable, str(path)], 0.1))
    ) as player:
        player.start(0, new_board(5, 0.5), seed=0)
        player.request(0)
        with pytest.raises(RunError, match=r"did not answer `genmove black` in 0\.1 s"):
            list(player.think())


def test_an_engine_that_never_loads_is_reported(monkeypatch):
    monkeypatch.setattr("selfplay.protocols.engine_process.LOAD_SECONDS", 0.2)
    silent = GtpEngine([sys.executable, "-c", "import sys; sys.stdin.read()"], 0.1)
    with (
        contextlib.closing(GtpPlayer(Game(go_spec(5)), silent)) as player,
        pytest.raises(RunError, match=r"0\.2 s"),
    ):
        player.start(0, new_board(5, 0.5), seed=0)


@pytest.mark.parametrize("is_forced", [True, False])
def test_an_engine_may_refuse_to_hear_of_a_pass_only_if_it_was_forced(is_forced):
    game = choice.new_game("othello", 6) if is_forced else Game(go_spec(5))
    state = game.start()
    if is_forced:
        state.board[:], state.board[0, :2], state.near_disc[:] = 0, (-1, 1), 1
    refusing = (
        "for line in open(0): print('?' if 'pass' in line else '=', end='\\n\\n', flush=True)"
    )
    engine = GtpEngine([sys.executable, "-c", refusing], 60)
    outcome = contextlib.nullcontext() if is_forced else pytest.raises(RunError, match="refused")
    with contextlib.closing(GtpPlayer(game, engine)) as player, outcome:
        player.start(0, state, seed=0)
        player.observe(0, game.spec.moves - 1)
    assert len(game.legal_moves(state)) == (1 if is_forced else 26)


def test_a_failed_engine_exits_with_1(tmp_path):
    done = run("evaluate", "random", mock(tmp_path, "sys.exit(3)"), "--workers=1")
    assert (done.returncode, done.stdout) == (1, "")
    assert "Traceback" not in done.stderr


def test_our_own_engine_plays_as_an_outside_one(learned):
    engine = "gtp:" + shlex.join([*MAIN, "gtp", str(learned), "--readouts=32"])
    assert main.evaluate(engine, "random", games=6, board_size=5, workers=1).wins >= 5


@needs_gnugo
def test_gnu_go_beats_random():
    assert main.evaluate("gnugo:1", "random", games=4, board_size=7, seed=1, workers=1).wins == 4


def test_a_missing_gnu_go_gets_the_install_command(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    with pytest.raises(UserError, match="apt-get install gnugo"):
        main.evaluate("gnugo", "random")


def test_names_win_over_paths(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for ending in (".json", ".onnx"):
        shutil.copy(f"{tiny.first}{ending}", f"random{ending}")
    assert player_spec.parse_player("random", 1).model is None
    assert player_spec.parse_player("./random", 1).model is not None


def test_board_sizes_that_differ_are_named(tiny, tmp_path):
    main.bootstrap(tmp_path / "seven", board_size=7, blocks=1, channels=4)
    with pytest.raises(UserError, match=r"second plays 5x5, but .*seven plays 7x7"):
        main.evaluate(tiny.second, tmp_path / "seven")
