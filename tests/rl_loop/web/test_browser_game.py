from dual_net.settings import NetworkSettings
from rl_loop.web.browser_game import BrowserGame
from selfplay.games.go.rules import WHITE
from selfplay.precompile import flat_model


def test_a_handicap_is_compensated_in_the_result_and_not_in_the_komi():
    game = BrowserGame(flat_model(NetworkSettings(board_size=9)), seed=0)
    game.new(colour=WHITE, readouts=1, handicap=9)
    game.play(81)
    game.reply()
    state = game.state()
    assert (state["komi"], state["result"]) == (0.5, f"B+{81 - 9 - 0.5}")
    assert "KM[0.5]" in game.sgf()
