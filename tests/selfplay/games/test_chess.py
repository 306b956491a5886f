"""Chess, against the published perft counts and against python-chess."""

import io
import random
import shutil
from collections import Counter

import chess
import chess.pgn
import numpy as np
import pytest

from benchmarks.games import chess_rules
from dual_net import UserError
from dual_net.data.schema import row_type
from selfplay import load_game
from selfplay.game import choice, contract
from selfplay.game.transcripts import Transcript
from tests.helpers import ROOT

KIWIPETE = "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq - 0 1"
PROMOTIONS = "r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq - 0 1"
THREE_QUEENS = "6k1/8/8/8/Q2Q4/8/8/Q3K3 w - - 0 1"


@pytest.fixture(scope="module")
def game():
    return choice.new_game("chess")


@pytest.fixture(scope="module")
def rules():
    return load_game("chess")


def perft(game, state, depth):
    if depth == 1:
        return len(game.legal_moves(state))
    count = 0
    for move in game.legal_moves(state):
        game.play(after := game.copy(state), move)
        count += perft(game, after, depth - 1)
    return count


@pytest.mark.parametrize(
    ("fen", "depth", "count"),
    [  # From the Chess Programming Wiki's page "Perft Results".
        (chess.STARTING_FEN, 4, 197_281),
        (KIWIPETE, 3, 97_862),
        ("8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - - 0 1", 5, 674_624),
        (PROMOTIONS, 4, 422_333),
        (chess.Board(PROMOTIONS).mirror().fen(), 4, 422_333),
        ("rnbq1k1r/pp1Pbppp/2p5/8/2B5/8/PPP1NnPP/RNBQK2R w KQ - 1 8", 3, 62_379),
        ("r4rk1/1pp1qppp/p1np1n2/2b1p1B1/2B1P1b1/P1NP1N2/1PP1QPPP/R4RK1 w - - 0 10", 3, 89_890),
    ],
)
def test_perft(game, fen, depth, count):
    assert perft(game, game.read_state(fen), depth) == count


def test_random_games_and_their_pgn_agree_with_python_chess(game):
    draw, seen = random.Random(0), Counter()
    for _ in range(25):
        chess_rules.compare(game, draw, seen)
    assert all(seen[each] for each in ("en passant", "castling", "promotion", "checkmate"))


@pytest.mark.parametrize(
    ("fen", "moves", "ending"),
    [
        (chess.STARTING_FEN, "Nf3 Nf6 Ng1 Ng8 " * 2, "threefold repetition"),
        # The first position of the three had a right to castle, or a capture en passant.
        (KIWIPETE, "Rb1 Rb8 Ra1 Ra8 " * 2 + "Rb1 Rb8", "threefold repetition"),
        ("4k3/8/8/8/1p6/8/P7/4K3 w - - 0 1", "a4" + " Kd8 Kd1 Ke8 Ke1" * 2 + " Kd8", "threefold"),
        # Here that capture is illegal, so the first position counts.
        ("1k6/8/8/8/1p6/8/P7/1R2K3 w - - 0 1", "a4" + " Kb7 Kd1 Kb8 Ke1" * 2, "threefold"),
        ("4k3/8/8/8/8/8/8/R3K3 w - - 98 80", "Ra2 Kd8", "fifty"),
        ("6k1/5ppp/8/8/8/8/8/R3K3 w - - 99 80", "Ra8", "checkmate"),
        ("7k/8/6K1/8/8/8/8/5Q2 w - - 0 1", "Qf7", "stalemate"),
        ("4k3/8/8/2b5/8/8/3r4/2B1K3 w - - 0 1", "Bxd2", "insufficient"),
        ("4k3/P7/8/8/8/8/8/4K3 w - - 0 1", "a8=N", "insufficient"),
    ],
)
def test_a_game_ends_just_when_python_chess_says(rules, fen, moves, ending):
    position, board = rules.position(fen), chess.Board(fen)
    for move in moves.split():
        assert not position.is_over()
        position = position.play(move)
        board.push_san(move)
    assert position.is_over()
    assert ending in position.game.why_over(position.state) == chess_rules.ending_of(board)


@pytest.mark.parametrize("fen", [KIWIPETE, PROMOTIONS, THREE_QUEENS])
def test_every_move_reads_in_both_notations(rules, fen):
    for board in chess.Board(fen), chess.Board(fen).mirror():
        position = rules.position(board.fen())
        for move in board.legal_moves:
            for text in move.uci(), move.uci().upper(), board.san(move), board.lan(move):
                assert position.play([text]).moves == [move.uci()]


def test_moves_read_as_a_book_prints_them(rules):
    position = rules.start().play("1. e4 e5 2.Nf3 Nc6!? 3. Bb5 $1 {the Spanish} 3…a6 4.0-0 *")
    assert position.moves[-3:] == ["f1b5", "a7a6", "e1g1"]
    pgn = position.game.write_transcript(Transcript(position.move_numbers, 1, ('a "b"', "c]")))
    assert rules.start().play(pgn).moves == position.moves
    with pytest.raises(UserError, match="Give it as the position"):
        rules.start().play(KIWIPETE)
    with pytest.raises(UserError, match="over, as a win for Black by checkmate"):
        rules.start().play("f3 e5 g4 Qh4 a3")


def test_an_annotated_game_gives_the_main_line_that_python_chess_reads(rules):
    text = (
        '\ufeff[Event "A study (draft)"]\r\n\r\n'
        "1. e4 { [%clk 0:03:00] :) } 1... e5 (1... c5 2. Nf3 (2. c3 {Alapin}) 2... d6)\r\n"
        "2. Nf3 ( 2. f4 $5 ) 2... Nc6 1/2-1/2\r\n"
    )
    expected = [move.uci() for move in chess.pgn.read_game(io.StringIO(text)).mainline_moves()]
    assert len(expected) == 4
    assert rules.start().play(text).moves == expected
    with pytest.raises(UserError, match="lacks its closing parenthesis"):
        rules.start().play("1. e4 (1. d4 e5")
    with pytest.raises(UserError, match=r"Move 2, \), cannot be played"):
        rules.start().play("1. e4) e5")


@pytest.mark.parametrize(
    ("fen", "move", "fault"),
    [
        (chess.STARTING_FEN, "e5", "no pawn may go to e5"),
        (chess.STARTING_FEN, "e7e5", "has no piece on e7"),
        (chess.STARTING_FEN, "O-O", "castling is not allowed"),
        (chess.STARTING_FEN, "e2e4q", "only a pawn that reaches the last rank"),
        (chess.STARTING_FEN, "hello", "neither like g1f3 nor like Nf3"),
        (PROMOTIONS, "Nf5", "the king is in check"),
        (THREE_QUEENS, "Qd1", "could mean Qa4d1 or Qdd1 or Q1d1"),
        ("4k3/P7/8/8/8/8/8/4K3 w - - 0 1", "a7a8", "what the pawn becomes, as in a7a8q"),
    ],
)
def test_a_bad_move_is_told_its_fault(rules, fen, move, fault):
    with pytest.raises(UserError, match=f"Move 1, {move}, cannot be played: .*{fault}"):
        rules.position(fen).play(move)


@pytest.mark.parametrize(
    ("fen", "fault"),
    [
        ("", "six fields"),
        ("4k3/8/8/8/8/8/4K3 w - - 0 1", "7 ranks"),
        ("4k4/8/8/8/8/8/8/4K3 w - - 0 1", "rank 8 has 9 squares"),
        ("4k3/8/8/3x4/8/8/8/4K3 w - - 0 1", "'x' on rank 5 is no piece"),
        ("4k3/8/8/8/8/8/8/8 w - - 0 1", "White has 0 kings"),
        ("4k2P/8/8/8/8/8/8/4K3 w - - 0 1", "pawn cannot stand on rank 8"),
        ("4k3/8/8/8/8/8/8/4K3 x - - 0 1", "w or b"),
        ("4k3/8/8/8/8/8/8/4K3 w K - 0 1", "a rook on h1"),
        ("4k3/8/8/8/8/8/8/4K3 w - e6 0 1", "no pawn can just have passed e6"),
        ("4k3/8/8/8/8/8/8/4K3 w - - -1 1", "halfmove clock"),
        ("4k3/4R3/8/8/8/8/8/4K3 w - - 0 1", "not to move is in check"),
    ],
)
def test_a_bad_fen_is_told_its_fault(rules, fen, fault):
    with pytest.raises(UserError, match=fault):
        rules.position(fen)


def test_a_name_stays_text_in_pgn_and_games_read_back(game, rules, tmp_path):
    moves, name = rules.start().play("f3 e5 g4 Qh4").move_numbers, 'a"]\n[Result "1-0\\'
    text = game.write_transcript(Transcript(moves, -1, (name, "b"), opening=2))
    read = chess.pgn.read_game(io.StringIO(text))
    assert (read.headers["Result"], read.headers["Black"]) == ("0-1", "b")
    assert read.end().board().is_checkmate()
    (tmp_path / "games.pgn").write_text(2 * text)
    expected = ["f3", "e5", "g4", "Qh4#"], -1, 2
    assert list(game.read_transcripts(tmp_path / "games.pgn")) == [expected] * 2


def test_both_sides_see_a_position_alike_and_it_takes_under_3_kb(game):
    white, black = (
        game.read_state(b.fen()) for b in (chess.Board(KIWIPETE), chess.Board(KIWIPETE).mirror())
    )
    assert np.array_equal(game.planes(white)[..., :-1], game.planes(black)[..., :-1])
    places = game.spec.views.move_places[:, 0]
    assert set(places[0, game.legal_moves(white)]) == set(places[1, game.legal_moves(black)])
    assert row_type(game.spec).itemsize < 3000


@pytest.mark.slow
def test_it_also_keeps_the_contract_as_a_users_file(tmp_path):
    copy = shutil.copy(ROOT / "selfplay/games/chess/definition.py", tmp_path / "chess.py")
    game = choice.new_game(copy)
    assert game.file
    assert contract.check(game, 1, 0, seed=1) == 1
