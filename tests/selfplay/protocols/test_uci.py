"""The chess engine, with python-chess as its client, and other chess engines as players."""

import io
import shlex
import sys

import chess
import chess.engine
import chess.pgn
import pytest
from chess.engine import Limit, Mate

import main
from dual_net import RunError, UserError
from dual_net.loading.load import load_model
from selfplay.protocols.serving import Requests
from selfplay.protocols.uci import messages
from selfplay.protocols.uci.server import Server
from selfplay.settings import UciSettings
from tests.helpers import MAIN, needs_stockfish

MATE_IN_ONE = "6k1/5ppp/8/8/8/8/8/R3K3 w - - 0 1"
MATE_IN_TWO = "k7/8/2K5/8/8/8/8/7R w - - 0 1"


@pytest.fixture(scope="module")
def engine(chess_model):
    command = [*MAIN, "uci", str(chess_model), "--cores=1", "--seed=1"]
    with chess.engine.SimpleEngine.popen_uci(command, timeout=300) as engine:
        yield engine


def answers(model, script):
    output, settings = io.BytesIO(), UciSettings.of({"readouts": 64, "cores": 1})
    requests = Requests(io.BytesIO(script.encode()), messages.parse)
    Server(load_model(model), settings, requests, output).serve()
    return output.getvalue().decode().splitlines()


def test_it_plays_legal_moves_under_every_kind_of_limit(engine):
    clocks = Limit(white_clock=1, black_clock=1, white_inc=0.1, black_inc=0.1)
    limits = [Limit(nodes=20), Limit(time=0.02), clocks, Limit(depth=2)]
    limits.append(Limit(white_clock=0.5, black_clock=0.001, remaining_moves=1))
    board = chess.Board()
    for limit in limits * 3:
        board.push(engine.play(board, limit, ponder=limit is clocks).move)
    assert board.ply() == 15


def test_it_reports_mates_and_several_lines(engine):
    for fen, moves in (MATE_IN_ONE, 1), (MATE_IN_TWO, 2):
        board = chess.Board(fen)
        info = engine.analyse(board, Limit(mate=moves))
        assert info["score"].relative == Mate(moves)
        assert info["pv"][0] in board.legal_moves
    lines = engine.analyse(chess.Board(), Limit(nodes=200), multipv=3)
    assert len({line["pv"][0] for line in lines}) == 3
    assert all(abs(line["score"].relative.score()) < 100 for line in lines)


def test_an_infinite_search_answers_only_when_it_is_stopped(engine):
    with engine.analysis(chess.Board(MATE_IN_ONE)) as analysis:
        assert [next(analysis)["pv"][0].uci() for _ in range(2)] == ["a1a8"] * 2
        analysis.stop()
        assert analysis.wait().move.uci() == "a1a8"


@pytest.mark.parametrize(("fen", "move"), [(chess.STARTING_FEN, "h2h3"), (MATE_IN_ONE, "e1e2")])
def test_searchmoves(engine, fen, move):
    only = [chess.Move.from_uci(move)]
    assert [engine.play(chess.Board(fen), Limit(nodes=30), root_moves=only).move] == only


def test_a_blitz_clock_is_never_used_up():
    for increment, lag in (100, 30), (0, 2):
        left = 1000
        for _ in range(150):
            limits = messages.limits_in(f"wtime {left:.0f} winc {increment} btime 1".split())
            left -= 1000 * limits.seconds(1) + lag
            assert left > 50
            left += increment
    assert messages.limits_in(["btime", "1000", "binc", "100"]).seconds(-1) > 0.08


def test_odd_input_is_ignored_or_named(chess_model):
    script = f"""\ufeffjoho   isready\r
        nonsense
        setoption name Nothing value 1
        setoption name multipv value 0
        position startpos moves e2e4 e2e4
        go nodes 1
        position fen 8/8 w
        position fen {MATE_IN_ONE} moves a1a8
        go wtime -5 btime x
        position startpos moves {"g1f3 g8f6 f3g1 f6g8 " * 3}
        go
    """
    lines = [line for line in answers(chess_model, script) if not line.startswith("info depth")]
    expected = ["readyok", "MultiPV takes", "Move 2, e2e4", "bestmove 0000", "six fields"]
    expected += ["bestmove 0000", "bestmove "]
    assert all(part in line for part, line in zip(expected, lines, strict=True))
    assert chess.Move.from_uci(lines[-1].split()[1]) in chess.Board().legal_moves


def test_uci_is_for_chess_alone(tiny):
    with pytest.raises(UserError, match="built-in chess alone"):
        main.uci(tiny.first)
    with pytest.raises(UserError, match="built-in chess alone"):
        main.evaluate(tiny.first, f"uci:{sys.executable}")


@needs_stockfish
def test_stockfish_is_a_player_whose_games_are_saved_as_pgn(tmp_path):
    flags = {"games": 2, "move_time": 0.005, "workers": 1}
    match = main.evaluate("stockfish:2800", "random", sgf_dir=tmp_path, **flags)
    assert (match.game, match.wins) == ("chess", 2)
    for path in tmp_path.glob("*.pgn"):
        read = chess.pgn.read_game(io.StringIO(path.read_text()))
        assert read.end().board().result() == read.headers["Result"]
    with pytest.raises(UserError, match=r"UCI_Elo from \d+ to \d+, and not 10"):
        main.evaluate("stockfish:10", "random", **flags)


def test_an_engines_illegal_move_ends_the_match():
    replies = {"uci": "uciok", "isready": "readyok", "go": "bestmove a1a1"}
    program = f"for line in open(0): print({replies}.get(line.split()[0], ''))"
    cheat = "uci:" + shlex.join([sys.executable, "-uc", program])
    with pytest.raises(RunError, match="played the illegal move a1a1"):
        main.evaluate(cheat, "random", games=2, workers=1)
