"""Chess and Ataxx in headless Chromium, and fingers, double clicks and the keyboard's focus."""

import io
import random

import chess.pgn
import pytest
from playwright.sync_api import expect

from dual_net.loading.load import load_model
from kosumi_support.errors import Interrupted
from rl_loop.web import server as web_server
from rl_loop.web.browser_game import BrowserGame
from selfplay.game import choice
from tests.rl_loop.web.conftest import PHONE
from tests.rl_loop.web.helpers import browser_game, serving, set_up
from tests.rl_loop.web.test_playing import click, open_board, settled
from tests.selfplay.wider.games import KALAH
from tests.small_games import written

# A piece splits to a neighbour or jumps by two, and turns the enemies beside its target.
ATAXX = """
import numpy as np

COMPILE = False
BOARD_SHAPE, PLANES, MOVES_PER_POINT = (4, 4), 1, 25
def start(height, width):
    return {"board": np.array([[1, 0, 0, -1], [0, 0, -1, 0], [0] * 4, [-1, 0, 0, 1]])}
def ends(move):
    row, column = divmod(move // 25, 4)
    return (row, column), (row + move % 25 // 5 - 2, column + move % 5 - 2)
def is_legal(state, move):
    origin, target = ends(move)
    is_free = 0 <= min(target) <= max(target) < 4 and not state.board[target]
    return is_free and state.board[origin] == state.to_play
def play(state, move):
    origin, (row, column) = ends(move)
    state.board[origin] *= max(abs(row - origin[0]), abs(column - origin[1])) == 1
    around = state.board[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
    around[around != 0] = state.board[row, column] = state.to_play
    state.to_play = -state.to_play
def is_over(state): return not any(is_legal(state, move) for move in range(400))
def result(state): return np.sign(state.board.sum())
def move_limit(height, width): return 8
def encode(state, planes): planes[..., 0] = state.board == state.to_play
def write_move(state, move): return str(move)
"""


def square(name):
    return chess.square_mirror(chess.parse_square(name))


def test_each_move_of_ataxx_goes_where_it_is_clicked(page, tmp_path):
    game = browser_game(written(tmp_path, "ataxx", ATAXX))
    with serving(game) as server:
        legal = open_board(page, server)["legal_moves"]
        for move in legal:
            ends = game.game.definition.ends(move["move"])
            assert move["points"] == [4 * row + column for row, column in ends]
        click(page, 0)
        click(page, 5)
        assert (settled(page)["to_play"], game.current.moves[0].points) == (1, [0, 5])
        page.click("#list summary")
        expect(page.locator("#all-moves button")).to_have_count(len(settled(page)["legal_moves"]))


def test_castling_promotion_and_blacks_side_of_the_board(page):
    game = browser_game("chess", colour=-1)
    game.current._begin(game.game.read_state("4k2r/8/8/8/8/7P/p6K/8 b k - 0 1"))
    with serving(game) as server:
        open_board(page, server)
        first, last = (page.get_by_role("gridcell").nth(index) for index in (0, 63))
        assert first.get_attribute("aria-label").startswith("h1, empty")
        assert first.bounding_box()["y"] < last.bounding_box()["y"]
        for name in "e8", "g8":
            click(page, square(name))
        settled(page)
        expect(page.get_by_role("gridcell", name="f8, Black, ♜")).to_have_count(1)
        for name in "a2", "a1":
            click(page, square(name))
        expect(page.locator("#choices button")).to_have_count(4)
        page.get_by_role("button", name="♞").click()
        settled(page)
        expect(page.get_by_role("gridcell", name="a1, Black, ♞")).to_have_count(1)


@pytest.mark.slow
def test_a_whole_game_of_chess_is_saved_as_pgn(page):
    game, draw = browser_game("chess"), random.Random(0)
    with serving(game) as server:
        state = open_board(page, server)
        while not state["result"]:
            move = draw.choice(state["legal_moves"])
            for point in move["points"]:
                click(page, point)
            if len(move["text"]) == 5:
                page.get_by_role("button", name=move["text"]).click()
            state = settled(page)
    saved = chess.pgn.read_game(io.StringIO(game.transcript()))
    assert (saved.end().board().fen(), saved.headers["Result"]) == (state["text"], state["result"])
    assert " by " in state["verdict"]


def test_a_double_click_plays_one_move_against_an_instant_engine(page):
    game = browser_game("connect_four")
    with serving(game) as server:
        open_board(page, server)
        page.evaluate("Object.defineProperty(Event.prototype, 'timeStamp', { get: () => 0 })")
        page.get_by_role("gridcell").first.hover()
        for count in 1, 2:
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
            settled(page)
        assert len(game.current.moves) == 2


def test_undo_stays_in_its_place_across_a_forced_pass(page):
    game = set_up(browser_game("othello"), "d3 c3 b3 b2 f5 a3 a1 c1")
    with serving(game) as server:
        assert open_board(page, server)["legal_moves"][0]["text"] == "pass"
        page.locator("#undo").hover()
        while settled(page)["can_undo"]:
            before = len(game.current.moves)
            page.mouse.down()
            page.mouse.up()
            assert not settled(page)["result"]
            assert len(game.current.moves) < before


def test_on_a_phone_a_stone_is_shown_first_and_the_labels_are_legible(browser):
    game = browser_game("go", 19)
    with browser.new_context(viewport=PHONE, has_touch=True) as context, serving(game) as server:
        open_board(page := context.new_page(), server)
        expect(page.locator(".star")).to_have_count(9)
        assert page.locator(".coordinate").first.bounding_box()["height"] >= 10
        for name in "D5, empty", "D4, empty":
            page.get_by_role("gridcell", name=name).tap()
            expect(page.locator(".preview")).to_have_count(1)
        assert not game.current.moves
        page.get_by_role("gridcell", name="D4, empty").tap()
        settled(page)
        assert game.current.moves[0].text == "D4"


def test_the_focus_the_overlays_and_the_words_at_the_end(page):
    game = set_up(browser_game("go", 5), "C3 pass")
    with serving(game) as server:
        open_board(page, server)
        expect(page.locator("#status")).to_contain_text("If you pass, the game ends.")
        page.check("#ownership")
        page.reload()
        expect(page.locator("#ownership")).to_be_checked()
        for button, status in (
            ("Pass", "You win"),
            ("Start", "Your move"),
            ("Resign", "Kosumi wins"),
        ):
            settled(page)
            page.get_by_role("button", name=button).press("Enter")
            expect(page.locator("#status")).to_contain_text(status)
            expect(page.locator("#start")).to_be_focused()
        page.emulate_media(color_scheme="dark")
        expect(page.locator("body")).to_have_css("background-color", "rgb(24, 27, 30)")


@pytest.mark.parametrize("size", [5, 7])
def test_the_page_says_when_the_model_has_not_learned_the_size(page, tiny, size):
    model = choice.on_board(load_model(tiny.second), size)
    with serving(BrowserGame(model, seed=1)) as server:
        open_board(page, server)
        expect(page.get_by_text("hints are rough")).to_be_visible(visible=size != 5)


def test_an_interrupt_prints_the_game_with_its_rules(monkeypatch, capsys):
    def interrupt(server):
        raise KeyboardInterrupt

    monkeypatch.setattr(web_server.Server, "serve_forever", interrupt)
    with pytest.raises(Interrupted) as raised:
        web_server.serve(set_up(browser_game(KALAH), "3 6"), 0)
    assert "the record above" in raised.value.note
    assert "rules: seeds=4\nSouth: You" in capsys.readouterr().out
