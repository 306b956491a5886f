import logging
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import main
from dual_net import UserError
from dual_net.settings import NetworkSettings
from selfplay.conversion import sgf_to_rows
from selfplay.games.go.sgf import parser, reader, writer
from selfplay.games.go.sgf.parser import BadGame
from selfplay.games.go.sgf.reader import Move, Setup, SgfGame
from tests.helpers import plain_examples, run_json

CLEAN = "(;GM[1]FF[4]SZ[5]KM[6.5]PB[Shusaku]RE[W+R]\nAB[aa][ba];W[cc]C[ok];B[bd]\n;W[];B[ee])\n"
MEANING = SgfGame(
    6.5, -1, [Setup(((0, 1), (1, 1))), Move(-1, 12), Move(1, 16), Move(-1, 25), Move(1, 24)]
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("sgf") / "game.sgf"

    def read(data, size=5):
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return list(reader.read(path, size))

    return read


@pytest.mark.parametrize(
    ("clean", "saved"),
    [
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("(;GM", "\ufeff(;GM"),
        ("(;GM", "From: a friend (;-)\n\n( ;GM"),
        ("SZ[5]KM[6.5]", "SiZe[5:5]KoMi[6,5]"),
        ("AB[aa][ba];W[cc]", "AddBlack [aa:ba] ; White[cc]"),
        ("W[]", "W[tt]"),
        ("6.5", "325"),
        ("6.5", "650"),
        ("6.5", " 6.50 "),
        ("W+R", "White wins by resignation"),
        ("W+R", "w+0.5"),
        ("C[ok]", r"C[(;B[aa\]) \\]"),
        (";W[];B[ee])", "(;W[](;B[ee])(;B[dd]))(;W[ab];B[ac]))"),
        (";B[bd]", ";C[a note];B[bd]"),
    ],
)
def test_forms_that_people_save(read, clean, saved):
    [game] = read(CLEAN.replace(clean, saved))
    assert game._replace(assumptions=()) == MEANING


@pytest.mark.parametrize("declared", ["", "CA[UTF-8]", "CA[{}]", "CA[nonsense]"])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *(
            ("shift_jis", "発表"),
            ("shift_jis", "望ゾ江"),
            ("gbk", "乗"),
            ("gbk", "乚"),
            ("big5", "成功"),
        ),
        *(
            ("big5", "也"),
            ("latin-1", "é"),
            ("latin-1", "é\\]"),
            ("euc-kr", "바둑"),
            ("utf-8", "段"),
        ),
        *(("utf-16", "段"), ("utf-16-be", "段"), ("utf-32", "段"), ("iso2022_jp", "歩表")),
    ],
)
def test_no_encoding_swallows_a_move(read, encoding, text, declared):
    game = CLEAN.replace("ok", text).replace("FF[4]", declared.format(encoding))
    game = game.replace("[ee]", f"[ee]C[{text}]")
    assert read((game * 2).encode(encoding)) == [MEANING] * 2


@pytest.mark.parametrize(("encoding", "text"), [("shift_jis", "表"), ("big5", "功")])
def test_a_game_that_a_wrong_guess_spoils_is_named(read, encoding, text):
    """Undeclared and alone, such a character may pass for a sign of Latin-1 and a backslash."""
    (game,) = read(CLEAN.replace("ok", text).encode(encoding))
    assert isinstance(game, BadGame) or game == MEANING


@pytest.mark.parametrize(
    ("clean", "saved", "reason"),
    [
        ("SZ[5]", "SZ[19]", "board size is 19"),
        ("SZ[5]", "", "board size is 19"),
        ("SZ[5]", "SZ[5:7]", "board size"),
        ("GM[1]", "GM[2]", "not a game of Go"),
        ("6.5", "six", "komi"),
        ("6.5", "6目半", "komi"),
        ("6.5", "6.3", "komi"),
        ("C[ok]", "C[ok", "swallowed"),
        ("ok];B[bd]\n;W[];B[ee])", "cut off", "swallowed"),
        ("B[bd]", "B[zz]", "no point"),
        ("B[bd]", "b[bd]", "lower case"),
        ("B[bd]", "B[bd][be]", "two moves"),
        ("AB[aa][ba]", "HA[2]", "handicap"),
        ("AB[aa][ba]", "AB[aa]AW[aa]", "black and a white"),
        (";B[ee])", "(;B[ee])(;B[dd];W", "cut short"),
        (";B[bd]", "](;B[bd])(;B[ab])", "malformed"),
        ("(;GM", ";GM", "outside any game"),
        (";B[ee])", "(;C[x]" * 10_001 + ")" * 10_002, "nest deeper"),
        (";B[ee]", ";B[]" * 5000, "more than 5000"),
        ("ok", "x" * parser.MAX_GAME_BYTES, "larger than 2 MB"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_game_is_named_and_its_neighbours_are_kept(read, clean, saved, reason):
    before, bad, after = read(CLEAN + CLEAN.replace(clean, saved) + CLEAN)
    assert before == after == MEANING
    assert reason in str(bad)


@pytest.mark.parametrize(("result", "outcome"), [("B+T", 1), ("Draw", 0), ("0", 0), ("Jigo", 0)])
def test_results(read, result, outcome):
    assert read(CLEAN.replace("W+R", result))[0].outcome == outcome


@pytest.mark.parametrize("result", ["", "?", "Void", "Both lose", "Black resigns", "White lost"])
def test_an_unknown_result_is_no_draw(read, result):
    assert math.isnan(read(CLEAN.replace("W+R", result))[0].outcome)


@pytest.mark.parametrize(
    ("nodes", "to_play"),
    [("", None), ("PL[W]", -1), (";B[cc];PL[b];C[x]", 1), ("PL[2]", -1), ("PL[W];W[cc]", None)],
)
def test_pl_counts_unless_a_move_follows_it(read, nodes, to_play):
    assert read(f"(;SZ[5]AB[aa]{nodes})")[0].to_play == to_play


@pytest.mark.parametrize(
    ("declared", "stones"), [("", 0), ("HA[0]", 0), ("HA[1]", 0), ("HA[2]", 2)]
)
def test_handicap(read, declared, stones):
    assert read(CLEAN.replace("FF[4]", declared))[0].handicap == stones


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.sgf").open("wb") as file:
        file.truncate(100 << 30)
    assert "limit of 64 MB" in str(next(reader.read(tmp_path / "big.sgf", 5)))


@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.binary(max_size=3), st.integers(0, 3))))
def test_damage_gives_a_game_or_a_reason(read, edits):
    data = CLEAN.encode()
    for position, inserted, removed in edits:
        data = data[:position] + inserted + data[position + removed :]
    games = read(data)
    assert games
    for game in (game for game in games if not isinstance(game, BadGame)):
        try:
            rows = sgf_to_rows.rows_of(game, NetworkSettings(board_size=5))
        except BadGame:
            continue
        assert (rows["pi"].sum(axis=1) == 1).all()


@given(st.text())
def test_a_name_stays_text(read, name):
    text = writer.write(5, 0.5, [(1, 3), (-1, 25)], {"PB": name + "];B[aa]\\", "RE": "B+R"})
    assert read(text) == [SgfGame(0.5, 1, [Move(1, 3), Move(-1, 25)])]


def test_convert_writes_what_was_played(agz, tmp_path, caplog):
    games = tmp_path / "games"
    (games / "deep").mkdir(parents=True)
    (games / "A.SGF").write_text(CLEAN)
    (games / "deep" / "no extension").write_text("(;SZ[5];B[aa];B[bb];AW[cc]AE[aa];W[dd])")
    (games / "illegal.sgf").write_text("(;SZ[5];B[aa];W[aa])(;SZ[5])")
    (games / "ko.sgf").write_text("(;SZ[5]AB[ba][ab][bc]AW[ca][bb][db][cc];B[cb];W[bb])")
    (games / "notes.txt").write_text("Not a game.")
    with caplog.at_level(logging.WARNING, "kosumi"):
        result = main.convert(agz.model, tmp_path / "out", games)
    assert (result.games, result.positions, result.skipped, result.without_winner) == (2, 7, 3, 1)
    assert "illegal.sgf: at move 2, a stone is played on another" in caplog.text

    examples = plain_examples(tmp_path / "out")
    x = np.array([np.frombuffer(e["x"].bytes_list.value[0], np.uint8) for e in examples])
    x = x.reshape(7, 25, 17)
    moves = [np.frombuffer(e["pi"].bytes_list.value[0], np.float32).argmax() for e in examples]
    assert moves == [12, 16, 25, 24, 0, 6, 18]
    assert x[:, 0, 16].tolist() == [0, 1, 0, 1, 1, 1, 0]
    assert np.flatnonzero(x[0, :, 15]).tolist() == [0, 1]
    assert [np.flatnonzero(x[6, :, plane]).tolist() for plane in (0, 1)] == [[12], [6]]
    assert ["outcome" in example for example in examples] == [True] * 4 + [False] * 3


def test_the_holdout_is_split_by_game_and_copies_are_stored_once(tiny, tmp_path):
    copies = tmp_path / "copies.sgf"
    copies.write_text("".join(path.read_text() for path in tiny.sgf.iterdir()))
    out, held = tmp_path / "out", tmp_path / "held"
    result = run_json(
        "convert", tiny.first, out, tiny.sgf, copies, "--holdout-dir", held, "--holdout_pct=0.3"
    )
    ids = [{e["game"].int64_list.value[0] for e in plain_examples(d)} for d in (out, held)]
    assert (result["games"], result["duplicates"], result["skipped"]) == (40, 40, 0)
    assert len(ids[0] | ids[1]) == 40
    assert result["holdout_games"] == len(ids[1] - ids[0]) == len(ids[1]) > 0


def test_the_planes_of_self_play_can_be_rebuilt_from_its_sgfs(tiny, tmp_path):
    main.convert(tiny.first, tmp_path, tiny.sgf)
    rebuilt, played = (
        {e["x"].bytes_list.value[0] for e in plain_examples(d)} for d in (tmp_path, tiny.games)
    )
    assert played <= rebuilt


def test_sources_without_games_are_a_mistake(tiny, tmp_path):
    with pytest.raises(UserError, match="no SGF files"):
        main.convert(tiny.first, tmp_path / "out", tmp_path)
    assert not list(tmp_path.iterdir())
