"""The GTP engine for games other than Go."""

import io
import shlex

import pytest

import main
from dual_net import UserError
from selfplay import load_game
from selfplay.protocols.gtp import framing
from selfplay.protocols.gtp.game_commands import GameCommands
from selfplay.protocols.gtp.server import Server
from selfplay.protocols.serving import Requests
from selfplay.settings import EngineSettings
from tests.helpers import MAIN
from tests.rl_loop.web.helpers import model_for
from tests.selfplay.wider.games import KALAH, file_of


def replies(game, *commands):
    output = io.BytesIO()
    engine = GameCommands(model_for(game), game, EngineSettings(readouts=16), seed=0)
    requests = Requests(io.BytesIO("\n".join(commands).encode()), framing.parse)
    Server(engine, requests, output).serve()
    return [reply.strip() for reply in output.getvalue().decode().split("\n\n")[:-1]]


def test_it_takes_a_win_and_refuses_what_is_illegal():
    moves = [f"play {colour} {move}" for colour, move in zip("bwbwbw", "121212", strict=True)]
    asked = "play w 3", "play b 9", "final_score", "genmove b", "final_score", "genmove w", "undo"
    assert replies("connect_four", "boardsize 7", *moves, *asked, "boardsize 9")[7:] == [
        *("? illegal move", "? illegal move", "? cannot score", "= 1", "= B+"),
        *("? the game is over", "=", "? unacceptable size"),
    ]


def test_a_forced_pass_need_not_be_sent():
    moves = load_game("othello").start().play("d3c3b3b2f5a3a1c1e3").moves
    told = [f"play {'bw'[index % 2]} {move}" for index, move in enumerate(moves) if move != "pass"]
    assert len(told) < len(moves)
    assert set(replies("othello", *told)) == {"="}


def test_a_rule_is_a_command_and_a_player_may_move_again():
    *_, refused, board = replies(KALAH, "seeds 3", "play b 4", "play b 1", "seeds x", "showboard")
    assert refused == "? unacceptable value"
    assert str(load_game(KALAH, rules={"seeds": 3}).start().play("41")) in board


def test_chance_is_refused(tmp_path):
    with pytest.raises(UserError, match="no word for chance"):
        replies(file_of(tmp_path, "race"))


def test_it_can_be_the_opponent_in_a_match(connect_four):
    served = "gtp:" + shlex.join([*MAIN, "gtp", str(connect_four), "--readouts=64", "--cores=1"])
    assert main.evaluate(served, "random", game="connect_four", games=6, workers=1, seed=1).wins > 4
