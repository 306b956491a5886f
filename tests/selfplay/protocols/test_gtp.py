import itertools
import re
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dual_net.loading.load import load_model
from selfplay.games.go import handicap
from selfplay.games.go.rules import BLACK
from selfplay.games.go.vertices import from_vertex, to_vertex
from selfplay.matches.player_spec import gnugo_command
from selfplay.protocols.clock import Clock, JapaneseClock
from selfplay.protocols.gtp import analysis
from selfplay.protocols.gtp.client import GtpEngine
from selfplay.protocols.gtp.framing import MAX_LINE_BYTES
from tests.helpers import MAIN, needs_gnugo, run, stones_of
from tests.selfplay.protocols.gtp_client import Client

KO = ".XO.. XO.O. .XO.. ..... ....."


def test_the_required_commands_are_known():
    client = Client()
    listed = client("list_commands").split()
    required = """protocol_version name version known_command list_commands quit boardsize komi play
        clear_board genmove undo loadsgf fixed_handicap place_free_handicap set_free_handicap
        showboard final_score final_status_list time_settings time_left lz-analyze"""
    assert set(required.split()) <= set(listed)
    assert {client(f"known_command {name}") for name in listed} == {"true"}
    assert [client(c) for c in ("known_command run", "protocol_version")] == ["false", "2"]


def test_framing_follows_the_specification():
    text = b"# hello\r\n\r\n \t \n7 NAME # why\r\n\t08\tPlay\tB\te5\r\n"
    text += b"9 what\n10\nna\x01me\nquit\nname\n"
    wanted = "=7 Kosumi|=08 |?9 unknown command|?10 unknown command|= Kosumi|= |"
    assert Client().raw(text) == wanted.replace("|", "\n\n")


@pytest.mark.parametrize(
    "command",
    [
        *("play", "play b", "play red e5", "play b i5", "play b e5 e6", "play b e-1", "genmove"),
        *("komi", "komi x", "komi nan", "komi inf", "boardsize nine", "boardsize 9.0", "loadsgf"),
        *("final_status_list asleep", "time_settings 1 2", "time_left b x 0", "lz-analyze b c"),
        *("lz-analyze avoid b e5", "lz-analyze avoid b z9 1", "lz-analyze allow e5 1 1"),
        *("lz-analyze minmoves", "lz-analyze interval -1", "lz-analyze avoid b a1:pass 1"),
        *("kgs-time_settings", "kgs-time_settings byoyomi 1 2", "kgs-time_settings absolute -1"),
    ],
)
def test_bad_syntax(command):
    assert Client()(command) == "? syntax error"


def test_a_line_past_the_limit_is_refused_and_the_next_is_read():
    reply = Client().raw(b"1 name " + b"x" * 5 * MAX_LINE_BYTES + b"\n2 name\n")
    assert re.fullmatch(r"\?1 line longer than .*\n\n=2 Kosumi\n\n", reply)


WORDS = """play genmove undo komi boardsize clear_board fixed_handicap set_free_handicap time_left
    place_free_handicap final_score time_settings loadsgf b w pass a1 b2 c3 z9 0 1 2 5 24 -3
    1e9 ²"""


@given(
    st.lists(
        st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=4).map(" ".join)
        | st.text(max_size=20),
        max_size=25,
    )
)
def test_any_input_gets_well_formed_answers(lines):
    reply = Client(5, readouts=2).raw("\n".join([*lines, "99 name"]).encode(errors="replace"))
    assert re.fullmatch(r"([=?]\d* [^\n]*\n\n)*=99 Kosumi\n\n", reply)


def test_a_colour_may_move_twice():
    client = Client()
    client("play b c3", "play B g7", "genmove black", "genmove b", "play w a1", "genmove WHITE")
    assert (client.stones.count(1), client.stones.count(-1)) == (4, 2)


def test_an_illegal_move_changes_nothing():
    client = Client(5).set_up(KO)
    client("play b c4")
    before = client.engine.board.tobytes()
    for move in ("w c4", "b c4", "w b4", "w a5", "b f1", "b a6", "b a0"):
        assert client(f"play {move}") == "? illegal move"
        assert client.engine.board.tobytes() == before


def test_undo_restores_captures_and_ko():
    client = Client(5).set_up(KO)
    before = client.stones
    client("play b c4", "play w a1", "play b e1", "play w b4", "undo", "undo", "undo")
    assert client("play w b4") == "? illegal move"
    assert client("undo") == ""
    assert client.stones == before
    assert client("play b c4") == ""
    assert client("clear_board", "undo") == "? cannot undo"


def test_superko_counts_a_position_made_by_setup_stones(tmp_path):
    path = tmp_path / "a ko.sgf"
    path.write_text("(;SZ[5]KM[2]AB[ba][ab][bc]AW[ca][bb][db][cc];B[cb];W[ee])")
    client = Client(5)
    assert client(f"loadsgf {path} 2", "play w b4") == "? illegal move"
    assert client(f"loadsgf {path} 1") == ""
    assert (client.stones, client.engine.board.komi) == (stones_of(KO).tolist(), 2)
    assert client(f"loadsgf {path}", "play w e1") == "? illegal move"
    path.write_text("(;SZ[5];B[cb])")
    assert client("komi 3", f"loadsgf {path}", "clear_board", "final_score") == "W+3"
    before = client.stones
    assert client(f"loadsgf {tmp_path}/none.sgf") == client("loadsgf /") == "? cannot load file"
    assert client.stones == before


def test_komi_changes_score_and_play_and_survives_clear_board():
    client = Client(5, readouts=100)
    client("komi 0.5", "boardsize 5", "clear_board")
    client.set_up(".X.O. XX.OO .XXO. XXXOO .XXO.")
    assert client("final_score") == "B+2.5"
    assert client("play w pass", "genmove b") == "pass"
    assert client("undo", "komi 3.5", "final_score") == "W+0.5"
    assert client("genmove b") in ("C4", "C5")


def test_komi_reaches_the_network_and_drops_the_tree():
    client, seen = Client(), []
    evaluate = client.engine._searcher.evaluator
    client.engine._searcher.evaluator = lambda planes: (
        seen.extend(planes[:, 0, 0, 19]) or evaluate(planes)
    )
    client("genmove b", "komi -10")
    assert set(seen) == {143}
    seen.clear()
    client("genmove w")
    assert seen == [108] * 33


def test_the_engine_follows_the_board_size_of_a_command_or_a_file(tmp_path):
    client = Client(model=load_model("pretrained"), readouts=2)
    client("komi 0.5", "boardsize 19", "play b q16", "genmove w")
    assert (len(client.stones), sum(map(abs, client.stones)), client.engine.komi) == (361, 2, 0.5)
    for name, moves in (("bad", ";B[mm];W[mm]"), ("good", ";B[mm]")):
        (tmp_path / name).write_text(f"(;SZ[13]{moves})")
    assert client(f"loadsgf {tmp_path}/bad") == "? cannot load file"
    assert len(client.stones) == 361
    client(f"loadsgf {tmp_path}/good")
    assert client.stones == [0] * 168 + [1]


def test_sizes_that_go_does_not_have_are_unacceptable():
    client = Client()
    assert {client(f"boardsize {size}") for size in (20, 4, 0, -9, 500)} == {"? unacceptable size"}
    assert client("play b e5", "boardsize 9") == ""
    assert not any(client.stones)


def test_handicaps():
    client = Client()
    assert client("fixed_handicap 10") == client("fixed_handicap 1") == "? invalid number of stones"
    for bad in ("a1", "a1 a1", "a1 pass", "a1 z9"):
        assert client(f"set_free_handicap {bad}") == "? bad vertex list"
    assert client("set_free_handicap a1 b2", "fixed_handicap 2") == "? board not empty"
    assert client("undo") == "? cannot undo"
    assert len(set(client("clear_board", "place_free_handicap 12").split())) == 12
    assert (client.stones.count(1), client.engine.board.to_play) == (12, -1)
    assert len(Client(5)("place_free_handicap 2").split()) == 2


@needs_gnugo
def test_fixed_handicaps_are_gnu_gos():
    gnugo = GtpEngine(gnugo_command("1"), 60)
    for size in (8, 9, 13, 14, 19):
        for stones in range(2, handicap.most_stones(size) + 1):
            gnugo.ask(f"boardsize {size}")
            ours = {to_vertex(point, size) for point in handicap.fixed_points(size, stones)}
            assert ours == set(gnugo.ask(f"fixed_handicap {stones}").split())
    gnugo.close()


def test_the_tree_is_reused(learned):
    client = Client(model=load_model(learned), readouts=200)
    client("genmove b")
    reply = client.engine.variations()[0]
    client(f"play w {to_vertex(reply.moves[0], 5)}")
    assert client.engine.searches.tree(0).nodes[0].visits == reply.visits > 1


def test_analysis_starts_with_the_move_that_would_be_played():
    engine = Client(size=5).engine
    engine.search(BLACK, 64)
    usual, better, *_ = (node for node in engine.searches.tree(0).nodes[1:] if node.parent == 0)
    usual.visits, usual.utility_sum = 100, 0
    better.visits, better.utility_sum = 80, -40
    assert [line.moves[0] for line in engine.variations()[:2]] == [better.move, usual.move]


def test_a_short_clock_cuts_the_search():
    client = Client(readouts=20_000)
    assert re.fullmatch(r"[A-J]\d", client("time_settings 60 0 0", "time_left b 0 0", "genmove b"))
    assert client.engine.searches.evaluations < 20


def test_the_clock_follows_canadian_byo_yomi():
    assert Clock().allowance(30) == Clock(300, 10, 0).allowance(30) == np.inf
    clock = Clock(10, 60, 2)
    clock.spend(20)
    assert 15 < clock.allowance(30) < 25
    clock.spend(45)
    assert clock.allowance(30) < 5
    clock.spend(1)
    assert 20 < clock.allowance(30) < 30


def test_analysis_streams_until_the_next_command(tiny):
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [*MAIN, "gtp", tiny.second], stdin=pipe, stdout=pipe, text=True
    ) as engine:
        print("3 lz-analyze b interval 2", file=engine.stdin, flush=True)
        assert engine.stdout.readline() == "=3\n"
        info = r"info move (\w+) visits \d+ winrate \d+ prior \d+ lcb \d+ order \d+ pv \1[ \w]*\n"
        for _ in range(3):
            assert re.fullmatch(info, engine.stdout.readline())
        rest, _ = engine.communicate("4 lz-genmove_analyze b 10\n5 name\n")
    assert re.fullmatch(r"(info .*\n)*\n=4\nplay \w+\n\n=5 Kosumi\n\n", rest)
    assert engine.returncode == 0


def test_stdout_is_protocol_alone(tiny):
    done = run("gtp", tiny.second, "--readouts=4", input="play b c3\nshowboard\nquit\n")
    rows = [" 5 . . . . .", " 4 . . . . .", " 3 . . X . .", " 2 . . . . .", " 1 . . . . ."]
    assert done.stdout == "\n".join(["= \n\n= ", "   A B C D E", *rows, "\n= \n\n"])


def analysed(client, arguments, steps=200):
    request = analysis.read_request(arguments.split(), BLACK, client.engine.size)
    list(itertools.islice(client.engine.analyze(request.colour, request.restrictions), steps))
    return client.engine.variations(request.min_moves)


def test_analysis_looks_only_at_the_moves_allowed():
    client = Client(5)
    lines = analysed(client, "10 allow b A1:B2 1 allow b e5,pass 1 avoid b B2 1")
    assert {to_vertex(v.moves[0], 5) for v in lines} == {"A1", "A2", "B1", "E5", "pass"}
    assert len(analysed(client, "10")) > 5
    assert client("lz-genmove_analyze b allow b c3 1") == "=\nplay C3"
    assert client("lz-genmove_analyze w allow w c3 1") == "=\nplay pass"


def test_a_restriction_holds_for_its_colour_and_so_many_moves():
    engine = (client := Client(5)).engine
    analysed(client, "allow b c3 1 allow w b2 2 avoid b a1:e4 3", steps=400)
    tree, moves_by_depth = engine.searches.tree(0), {}
    depths = [0]
    for node in tree.nodes[1 : tree.search.nodes]:
        depths.append(depths[node.parent] + 1)
        moves_by_depth.setdefault(depths[-1], set()).add(int(node.move))
    assert moves_by_depth[1] == {25}  # C3 is both the only move allowed, and avoided.
    assert moves_by_depth[2] == {from_vertex("b2", 5)}
    assert moves_by_depth[3] == {0, 1, 2, 3, 4, 25}
    assert len(moves_by_depth[4]) > 1


def test_minmoves_lists_moves_that_have_no_visit_yet():
    lines = analysed(Client(5), "b interval 10 minmoves 5", steps=3)
    assert [line.visits for line in lines] == [2, 0, 0, 0, 0]
    assert len({line.moves[0] for line in lines}) == 5
    assert re.search(r"visits 0 winrate 5000 prior \d+ lcb 0 order 4", analysis.report(lines, 5))


@pytest.mark.parametrize(
    ("settings", "seconds"),
    [("none", np.inf), ("absolute 400", 8.3), ("byoyomi 0 10 3", 8.3), ("canadian 0 50 5", 8.3)],
)
def test_kgs_time_settings(settings, seconds):
    client, allowed = Client(), []
    client.engine.choose = lambda _, seconds: allowed.append(seconds) or 0
    client("time_settings 1 0 0", f"kgs-time_settings {settings}", "genmove b")
    assert allowed == [pytest.approx(seconds)]


def test_japanese_periods_are_not_taken_for_stones():
    clock = JapaneseClock(60, 10, 1)
    clock.set_left(10, 3)
    assert clock.allowance(30) == pytest.approx(8.3)
    clock.spend(8)
    assert clock.allowance(30) == pytest.approx(8.3)
