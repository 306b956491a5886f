"""Whole games of every kind in headless Chromium, and what can go wrong on the way."""

import random
import re
import threading

import pytest
from playwright.sync_api import expect

from rl_loop.pages import rendering
from rl_loop.reports import sections
from rl_loop.reports.sample_games import SampleGame, _frames
from selfplay.game import contract, drawing
from selfplay.game.position import Position
from selfplay.game.transcripts import WrittenGame
from tests.rl_loop.web.helpers import BREAKTHROUGH, GOMOKU, TOKENS, browser_game, serving, set_up

GO_WORDS = re.compile("komi|handicap|sgf|area|dead|ko rule", re.IGNORECASE)


def settled(page):
    """Waits until the person is to move or the game is over, and returns the page's state."""
    page.wait_for_function("() => state && !isBusy && !isEnginesTurn(state)")
    return page.evaluate("state")


def open_board(page, server):
    page.goto(server.url)
    return settled(page)


def click(page, point):
    """With the mouse itself, which is much quicker than a locator's checks."""
    centre = """point => {
        board.svg.scrollIntoView();
        const { x, y, width, height } = board.targets[point].getBoundingClientRect();
        return [x + width / 2, y + height / 2];
    }"""
    page.mouse.click(*page.evaluate(centre, point))


def type_at(page, point):
    width, here = page.evaluate("[state.size, board.targets.indexOf(document.activeElement)]")
    down, right = point // width - here // width, point % width - here % width
    arrows = ["Down"] * down + ["Up"] * -down + ["Right"] * right + ["Left"] * -right
    for arrow in arrows:
        page.keyboard.press(f"Arrow{arrow}")
    page.keyboard.press("Enter")


@pytest.mark.parametrize(
    ("name", "size", "choose"),
    [
        ("go", 5, click),
        ("connect_four", None, click),
        pytest.param("othello", 6, click, marks=pytest.mark.slow),
        pytest.param("hex", 5, click, marks=pytest.mark.slow),
        pytest.param(GOMOKU, 7, click, marks=pytest.mark.slow),
        pytest.param(BREAKTHROUGH, 6, click, marks=pytest.mark.slow),
        pytest.param(BREAKTHROUGH, 6, type_at, marks=pytest.mark.slow),
    ],
)
def test_a_whole_game(page, name, size, choose):
    game, draw = browser_game(name, size), random.Random(1)
    with serving(game) as server:
        state = open_board(page, server)
        page.keyboard.press("Tab")
        while not state["result"]:
            move, before = game.game.random_move(game.current.state, draw), len(game.current.moves)
            legal = next(legal for legal in state["legal_moves"] if legal["move"] == move)
            for point in legal["points"]:
                choose(page, point)
            if not legal["points"]:
                page.get_by_role("button", name="Pass").click()
            state = settled(page)
            assert game.current.moves[before].move == move
        expect(page.locator("#status")).to_contain_text(state["verdict"])
        for side, pieces in (("first", 1), ("second", -1)):
            expect(page.locator(f".stone.{side}")).to_have_count(state["stones"].count(pieces))
        assert bool(GO_WORDS.search(page.inner_text("body"))) == (name == "go")
        with page.expect_download() as download:
            page.click("#download")
        assert download.value.suggested_filename == state["file_name"]
        (saved,) = game.game.read_transcripts(download.value.path())
        assert saved.moves == [played.text for played in game.current.moves]


def test_kinds_of_move_extra_moves_and_two_moves_to_a_turn(page):
    with serving(browser_game(TOKENS)) as server:
        open_board(page, server)
        click(page, 5)
        expect(page.locator("#choices button")).to_have_text(["1@5", "2@5"])
        page.click("text=2@5")
        expect(page.get_by_role("gridcell", name="b2, <b>Us</b>, kind 2")).to_be_focused()
        settled(page)
        click(page, 5)
        expect(page.locator("#problem")).to_have_text("That point is taken.")
        for _ in range(3):
            page.get_by_role("button", name="<i>wait").click()
            state = settled(page)
            assert len(state["engine_moves"]) in (0, 2)
        expect(page.locator("#status")).to_contain_text(", then ")
        assert state["result"]
        expect(page.locator("b, i, img")).to_have_count(0)


def test_a_screen_reader_hears_the_stones_and_the_engines_move(page):
    with serving(browser_game("go", 5)) as server:
        open_board(page, server)
        page.keyboard.press("Tab")
        type_at(page, 12)
        (reply,) = settled(page)["engine_moves"]
        expect(page.get_by_role("gridcell", name="C3, Black")).to_be_focused()
        expect(page.get_by_role("gridcell", name=f"{reply}, White, last move")).to_have_count(1)
        expect(page.get_by_role("status")).to_contain_text(f"Kosumi played {reply}.")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("There is a stone on C3 already.")


def test_a_click_on_an_old_position_is_not_played(page):
    game = browser_game("hex", 5)
    with serving(game) as server:
        page.add_init_script("window.setInterval = () => {}")  # So that it cannot catch up first.
        open_board(page, server)
        other = page.context.new_page()
        open_board(other, server)
        click(other, 0)
        settled(other)
        click(page, 24)
        expect(page.locator("#problem")).to_contain_text("changed in another tab")
        expect(page.locator(".stone")).to_have_count(2)
        assert len(game.current.moves) == 2
        page.click("#undo")
        expect(other.locator(".stone")).to_have_count(0)


def test_a_restart_is_said_to_lose_the_game(page):
    with serving(browser_game("hex", 5)) as server:
        open_board(page, server)
    game = browser_game("connect_four")
    with serving(game, server.server_address[1]):
        page.evaluate("play(0)")
        expect(page.locator("#problem")).to_contain_text("the earlier game is lost")
        expect(page.get_by_role("gridcell")).to_have_count(42)
        assert game.current.moves == []
        click(page, 3)  # Anywhere in the column.
        settled(page)
        assert game.current.moves[0].text == "4"


def test_during_a_search_the_controls_are_off_and_a_reload_shows_the_board(page, capfd):
    game, may_answer = browser_game("hex", 5), threading.Event()
    choose = game.current.choose
    game.current.choose = lambda *arguments: may_answer.wait(60) and choose(*arguments)
    with serving(game) as server:
        open_board(page, server)
        click(page, 0)
        expect(page.locator("#status")).to_contain_text("thinking")
        page.reload()
        expect(page.locator(".stone")).to_have_count(1)
        for control in ("#undo", "#start", "#resign"):
            expect(page.locator(control)).to_be_disabled()
        may_answer.set()
        settled(page)
        expect(page.locator(".stone")).to_have_count(2)
        expect(page.locator("#problem")).to_be_empty()
    assert "Traceback" not in capfd.readouterr().err


def test_the_form_shows_the_running_game_and_asks_before_it_is_lost(page):
    game = set_up(browser_game("go", 5, colour=-1, readouts=7, handicap=2), "A1 A5")
    with serving(game) as server:
        open_board(page, server)
        for name, value in {"colour": "-1", "readouts": "7", "handicap": "2"}.items():
            expect(page.locator(f"[name={name}]")).to_have_value(value)
        for answer, stones in (("#keep", 4), ("#abandon", 2)):
            page.click("#start")
            page.click(answer)
            expect(page.locator(".stone")).to_have_count(stones)


def test_the_count_adds_up_and_a_pass_that_is_best_is_shown(page):
    game = set_up(browser_game("go", 5), "C5 E5 C4 pass C3 pass C2 pass C1 pass D4 pass D5 pass")
    with serving(game) as server:
        open_board(page, server)
        page.check("#candidates")
        page.evaluate("state.candidates = [{ point: 25, wins: 1 }]; show()")
        expect(page.locator("#hints")).to_contain_text("pass (100%)")
        page.click("button.best")
        expect(page.locator("#status")).to_have_text("You win by 17.5 points.")
        expect(page.locator("#count td")).to_have_text(
            ["7", "0", "18", "0", "0", "7.5", "25", "7.5"]
        )
        expect(page.locator(".stone.dead")).to_have_count(1)
        expect(page.locator("#legend")).to_contain_text("A faded stone is dead")


@pytest.mark.parametrize(("name", "size"), [("hex", 5), ("connect_four", None), (BREAKTHROUGH, 6)])
def test_the_reports_replay(page, name, size):
    game = browser_game(name, size).game
    (_, moves), state = contract.random_game(game, random.Random(0)), game.start()
    texts = Position.first(game).write_line(moves)
    frames = _frames(game, texts)
    look = drawing.look_of(game)
    shown = sections._game(SampleGame("model", WrittenGame(texts, 1), frames), game, look)
    figure = rendering.render("replay.html", game=shown)
    style, *scripts = map(rendering.static, ("style.css", "board.js", "replay.js"))
    page.set_content(f"<style>{style}</style>{figure}<script>{''.join(scripts)}</script>")
    page.locator("input").fill(str(len(moves)))
    for move in moves:
        game.play(state, move)
    expect(page.locator(f".{look.style} .stone.first")).to_have_count(
        int((game.pieces(state) > 0).sum())
    )
    expect(page.locator("output")).to_contain_text(frames[-1].text)
