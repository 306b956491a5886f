"""The habits of servers and editors, and what `convert` says about them."""

import logging
import math

import numpy as np
import pytest

import main
from dual_net import UserError
from dual_net.settings import NetworkSettings
from selfplay.conversion import sgf_to_rows
from selfplay.games.go.sgf import reader, results
from selfplay.games.go.sgf.assumptions import Assumption
from selfplay.games.go.sgf.parser import BadGame
from selfplay.games.go.sgf.reader import Move
from tests.helpers import plain_examples, run

MOVES = ";B[cc];W[bb];B[dd];W[bd]"
STEPS = [Move(1, 12), Move(-1, 6), Move(1, 18), Move(-1, 16)]
FOX = "(;SZ[5]{}AP[GNU Go:3.8]RE[W+R]AP[foxwq]{})"
SUICIDE = "(;SZ[5]KM[7]RE[B+R];B[ba];W[aa];B[bb];W[ee];B[ac];W[ab];B[dd])"


def game_of(text, encoding="utf-8"):
    [game] = reader.parse(text.encode(encoding), 5)
    return game


def rows_of(text):
    return sgf_to_rows.rows_of(game_of(text), NetworkSettings(board_size=5))


@pytest.mark.parametrize(
    ("root", "moves", "komi"),
    [
        ("KM[0]HA[0]RU[Japanese]", MOVES, 6.5),
        ("KM[0]RU[Chinese]", MOVES, 7.5),
        ("KM[375]HA[0]RU[Chinese]", MOVES, 7.5),
        ("KM[0]HA[1]", MOVES, 0),
        ("KM[0]HA[2]", ";AB[bb][dd];W[cc]", 0),
        ("KM[0]", ";AB[bb][dd];W[cc]", 0),
        ("KM[0]", ";B[bb];B[dd];W[cc]", 0),
        ("KM[375]HA[2]", ";B[bb];B[dd];W[cc]", 0.5),
        ("KM[650]HA[2]", ";AB[bb];AB[dd];W[cc]", 0.5),
        ("KM[325]HA[2]", ";AB[bb][dd];W[cc]", 6.5),
    ],
)
def test_the_komi_of_fox(root, moves, komi):
    assert game_of(FOX.format(root, moves)).komi == komi


def test_a_komi_of_zero_from_elsewhere_is_zero():
    game = game_of(f"(;SZ[5]KM[0]RU[Japanese]{MOVES})")
    assert (game.komi, game.assumptions) == (0, ())


@pytest.mark.parametrize("opening", [";B[bd];B[db]", ";B[bd];W[];B[db]"])
def test_a_handicap_written_as_moves_gives_the_rows_of_one_that_is_set_up(opening):
    as_moves = rows_of(FOX.format("KM[375]HA[2]", opening + ";W[bb];B[dd]"))
    set_up = rows_of("(;SZ[5]KM[0.5]HA[2]RE[W+R]AB[bd][db];W[bb];B[dd])")
    assert as_moves["pi"].argmax(axis=1).tolist() == [6, 18]
    assert np.array_equal(as_moves["x"], set_up["x"])


def test_moves_are_no_handicap_unless_the_game_declares_one():
    assert len(rows_of("(;SZ[5];B[bd];B[db];W[cc])")) == 3
    assert len(rows_of(f"(;SZ[5]HA[2]{MOVES})")) == 4


@pytest.mark.parametrize(
    ("outcome", "texts"),
    [
        (1, "黑中盘胜|黑胜1又3/4子|黑棋超時勝|白超时负|白认输,黑胜|黑+R"),
        (-1, "白胜2.5目|白方胜|黑嘉嘉执白中盘胜|黑超时白胜|黑中盘负"),
        (1, "黒中押し勝ち|黒半目勝ち|先番中押し勝ち|黒中押し|白時間切れ負け"),
        (-1, "白\uff12目半勝ち|白2目半|白の不戦勝|黒反則負け"),
        (1, "흑 불계승|흑 3집반승|흑시간승|백 시간패"),
        (-1, "백 불계승|백 0.5집 승|백불계"),
        (0, "和棋|持碁|ジゴ|무승부"),
        (math.nan, "无胜负|黑白胜负未分|無勝負|打ち掛け|黑嘉嘉胜|백홍석 승|黑|中盘胜"),
    ],
)
def test_results_in_chinese_japanese_and_korean(outcome, texts):
    found = {result: results.outcome(result) for result in texts.split("|")}
    assert found == pytest.approx(dict.fromkeys(found, outcome), nan_ok=True)


@pytest.mark.parametrize("declared", ["", "CA[{}]", "CA[UTF-8]", "CA[UTF-16]"])
@pytest.mark.parametrize(
    ("encoding", "result"),
    [
        ("gbk", "黑中盘胜"),
        ("big5", "黑中盤勝"),
        ("shift_jis", "黒中押し勝ち"),
        ("euc-jp", "黒2目半勝ち"),
        ("euc-kr", "흑 불계승"),
        ("utf-16", "黑中盘胜"),
    ],
)
def test_a_result_is_read_in_its_own_encoding(encoding, result, declared):
    game = game_of(f"(;{declared.format(encoding)}SZ[5]RE[{result}]{MOVES})", encoding)
    assert (game.outcome, game.steps) == (1, STEPS)


def test_sina():
    text = f"(\r\nTE[练习]\r\nSZ[5]\r\nKO[7.5]\r\nRE[黑中盘胜]\r\nPB[甲]\r\n{MOVES})\r\n"
    games = list(reader.parse(text.encode("gbk") * 2, 5))
    assert [game[:3] for game in games] == [(7.5, 1, STEPS)] * 2


def test_ko_is_the_komi_only_in_place_of_km():
    assert game_of(f"(;SZ[5]KM[6.5]KO[7.5]{MOVES})").komi == 6.5
    assert game_of(f"(;SZ[5]KO[]{MOVES})").komi is None


@pytest.mark.parametrize(
    "moves",
    [
        ";B[cc];W[bb]\n---\n;B[dd];W[bd]",
        ";B[cc] page 2 ;W[bb]第二谱;B[dd];W[bd]\r\n--\r\n",
        ";B[cc];W[bb]?(;B[dd];W[bd]) or (;B[aa])",
    ],
)
def test_stray_text_between_nodes(moves):
    game = game_of(f"(;SZ[5]C[a\\] --- ;b]{moves})")
    assert (game.steps, game.assumptions) == (STEPS, (Assumption.STRAY_TEXT,))


@pytest.mark.parametrize("damaged", [";Wbb", ";W bb]", "-W[bb]", "C[a] b :) c];W[bb]"])
def test_a_damaged_move_is_not_stray_text(damaged):
    games = reader.parse(f"(;SZ[5];B[cc]{damaged};B[dd])".encode(), 5)
    assert all(isinstance(game, BadGame) for game in games)


def test_a_game_is_used_up_to_a_suicide():
    rows = rows_of(SUICIDE)
    assert rows["pi"].argmax(axis=1).tolist() == [1, 0, 6, 24, 10]
    assert (rows["outcome"] == 1).all()


@pytest.mark.parametrize(
    ("text", "seed", "game_id", "is_holdout"),
    [
        ("(;SZ[5]AB[aa][ba];W[cc];B[bd];W[];B[ee])", 0, 7882279913493591968, True),
        ("(;SZ[5];B[cc])", 7, 4204167961023915127, True),
        ("(;SZ[5]AB[aa];W[bb];AE[aa]AW[cc];B[dd])", 0, 2851519389612043392, False),
        (FOX.format("KM[375]HA[2]", ";B[bd];B[db];W[cc];B[bb]"), 0, 3200645889066199811, True),
        (FOX.format("KM[0]", ";B[cc];W[bb]"), 7, 3918591333162925416, False),
    ],
)
def test_a_game_keeps_its_released_id_and_side(agz, tmp_path, text, seed, game_id, is_holdout):
    (tmp_path / "game.sgf").write_text(text)
    out, held = tmp_path / "out", tmp_path / "held"
    main.convert(
        agz.model, out, tmp_path / "game.sgf", holdout_dir=held, holdout_pct=0.5, seed=seed
    )
    examples = plain_examples(held if is_holdout else out)
    assert {example["game"].int64_list.value[0] for example in examples} == {game_id}


def test_each_assumption_is_said_once(agz, tmp_path, caplog):
    games = FOX.format("KM[0]", MOVES) + SUICIDE + f"(;SZ[5]RE[Shusaku won]{MOVES})"
    variants = (
        games.replace("B[cc]", f"B[e{row}]").replace("B[ac]", f"B[ac];B[e{row}]") for row in "abc"
    )
    (tmp_path / "games.sgf").write_text("".join(variants))
    with caplog.at_level(logging.WARNING, "kosumi"):
        result = main.convert(agz.model, tmp_path / "out", tmp_path / "games.sgf")
    kinds = ("fox_even_komi", "suicide", "unreadable_result", "no_komi")
    assert result.assumptions == dict.fromkeys(kinds, 3)
    assert len(caplog.messages) == len(kinds)
    assert "KM[0]" in caplog.messages[0]
    assert f"game 1 of {tmp_path}/games.sgf" in caplog.messages[0]


def test_converting_nothing_is_a_mistake(agz, tmp_path):
    (tmp_path / "large.sgf").write_text("(;SZ[19];B[pd])")
    with pytest.raises(UserError, match="No game"):
        main.convert(agz.model, tmp_path / "out", tmp_path / "large.sgf")
    done = run("convert", agz.model, tmp_path / "out", tmp_path / "large.sgf", "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "its board size is 19" in done.stderr
    assert not (tmp_path / "out").exists()
