"""Whole games in headless Chromium, of the kinds that have text, chance or one player."""

import pytest
from playwright.sync_api import expect

from tests.rl_loop.web.helpers import browser_game, serving
from tests.rl_loop.web.test_playing import open_board, settled
from tests.selfplay.wider.games import TILES, file_of


@pytest.mark.parametrize("name", ["race", "purses", "tug", "openspiel:pig(winscore=6)"])
@pytest.mark.slow
def test_a_whole_game_by_buttons(page, tmp_path, name):
    game = browser_game(name if ":" in name else file_of(tmp_path, name))
    with serving(game) as server:
        state = open_board(page, server)
        expect(page.locator("#board")).to_be_visible(visible=name == "tug")
        while not state["result"]:
            assert page.locator("#position").text_content() == game.game.write_state(
                game.current.state
            )
            page.locator("#extra-moves button").first.click()
            state = settled(page)
        expect(page.locator("#status")).to_contain_text(state["verdict"])
        assert ":" not in state["file_name"]
        (tmp_path / "saved.txt").write_text(game.transcript())
        (saved,) = game.game.read_transcripts(tmp_path / "saved.txt")
        assert saved.moves == [played.text for played in game.current.moves]

        page.click("#undo")
        assert settled(page)["legal_moves"]


def test_the_page_tells_what_chance_gave(page, tmp_path):
    with serving(browser_game(file_of(tmp_path, "race"))) as server:
        open_board(page, server)
        page.get_by_role("button", name="leap").click()
        expect(page.locator("#recent")).to_contain_text("Chance gave you")
        expect(page.locator("#recent")).to_contain_text("Kosumi played")


@pytest.mark.slow
def test_a_lone_player_has_the_arrow_keys_and_may_let_the_engine_move(page):
    game = browser_game(TILES)
    with serving(game) as server:
        first = open_board(page, server)["legal_moves"][0]["text"]
        expect(page.locator("#resign")).to_be_hidden()
        page.keyboard.press(f"Arrow{first.capitalize()}")
        settled(page)
        page.click("#delegate")
        settled(page)
        moves = [played.text for played in game.current.moves if played.player]
        assert (len(moves), moves[0]) == (2, first)
