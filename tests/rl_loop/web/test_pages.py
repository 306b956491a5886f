"""The report and the board, in headless Chromium."""

import dataclasses
import http.client
import itertools
import json
import shutil
import threading

import pytest
from playwright.sync_api import expect
from sgfmill import sgf

import main
from dual_net import UserError
from dual_net.loading.load import load_model
from rl_loop.run import metrics
from rl_loop.web.browser_game import BrowserGame
from rl_loop.web.server import Server
from tests.helpers import ROOT, metrics_of

MARKUP = "<img src=x onerror=alert(1)>$x^$&\"'"


@pytest.fixture
def server(learned):
    model = load_model(learned)
    with Server(
        BrowserGame(dataclasses.replace(model, path=learned / MARKUP), seed=1), port=0
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def post(server, action, body="{}", **headers):
    connection = http.client.HTTPConnection(*server.server_address)
    connection.request("POST", f"/{action}", body, {"Content-Type": "application/json"} | headers)
    response = connection.getresponse()
    return response.status, json.load(response)


def test_a_game_in_the_browser(page, server):
    page.goto(server.url)
    expect(page.locator("#model")).to_contain_text(MARKUP)
    page.select_option("[name=handicap]", "2")
    page.select_option("[name=colour]", "-1")
    page.click("text=Start")
    expect(page.locator("#status")).to_have_text("Your move, as White.")
    expect(page.locator(".stone.first")).to_have_count(2)
    page.check("#candidates")
    page.check("#ownership")
    assert page.locator(".candidate").count() > 1
    assert page.locator(".owner").count() > 1

    page.get_by_role("gridcell", name="empty").first.click()
    expect(page.locator("#undo")).to_be_enabled()
    expect(page.locator("#status")).to_contain_text("Your move")
    page.click("#undo")
    expect(page.locator(".stone")).to_have_count(2)
    page.click("#resign")
    expect(page.locator("#status")).to_have_text("Kosumi wins by resignation.")
    with page.expect_download() as download:
        page.click("#download")
    game = sgf.Sgf_game.from_bytes(download.value.path().read_bytes())
    assert (game.root.get("RE"), len(game.root.get("AB"))) == ("B+R", 2)
    assert game.get_player_name("b") == f"Kosumi {MARKUP}"


def test_other_origins_and_bad_requests_are_refused(server):
    before = post(server, "state")[1]["stones"]
    assert server.server_address[0] == "127.0.0.1"
    assert post(server, "play", '{"point": 0}', Origin="http://example.com")[0] == 403
    assert post(server, "play", '{"point": 0}', Host="example.com")[0] == 403
    assert post(server, "play", '{"point": 0}', **{"Content-Type": "text/plain"})[0] == 400
    for action, body in (
        *(("play", b) for b in ('{"point": 99}', '{"point": "a"}', "{}", "[]", "{")),
        *(("new", b) for b in ('{"colour": 2}', '{"handicap": 50}', '{"readouts": 1e9}')),
        ("sgf", "{}"),
    ):
        assert post(server, action, body)[0] == 400
    assert post(server, "state")[1]["stones"] == before
    with pytest.raises(UserError, match="Choose another --port"):
        main.play(server.shared.game._model.path.parent, port=server.server_address[1])


@pytest.mark.slow
def test_the_loop_writes_a_report_that_stands_alone(page, learned, tmp_path):
    run = shutil.copytree(learned, tmp_path / MARKUP)
    metrics.append(run / "metrics.jsonl", metrics_of(run)[-1] | {"run_seconds": 100})
    main.loop(run, generations=1, generation_steps=12, report=True)
    *chain, closing = metrics.read(run / "ratings.jsonl")
    assert chain[-1]["names"][0] == closing["names"][0] == str(run / "models/000007")
    assert len(chain) > 1
    assert all(a["players"][0] == b["players"][1] for a, b in itertools.pairwise(chain))
    assert sum(match["points"] for match in chain) > sum(match["games"] for match in chain) / 2

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((run / "report.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    expect(page.locator("h1")).to_have_text(f"Kosumi: {MARKUP}")
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") > 13
    figure = page.locator("figure").last
    figure.locator("input").fill("1")
    expect(figure.locator(".stone")).to_have_count(1)


def test_a_comparison_names_troubles_and_stays_small(learned, tmp_path):
    good, bad = (shutil.copytree(learned, tmp_path / name) for name in ("good", "bad"))
    last = metrics_of(learned)[-1] | {"games": 5000, "black_win_rate": 0.5}
    metrics.append(good / "metrics.jsonl", last)
    last |= {"black_win_rate": 0.02, "game_length": 6, "holdout": last["train"] | {"loss": 99}}
    for second in range(5000):
        metrics.append(bad / "metrics.jsonl", last | {"run_seconds": 100 + second})
    result = main.report(good, bad)
    text = (good / "comparison.html").read_text()
    assert [trouble[:4] for trouble in result.troubles] == ["bad:"] * 3
    for words in ("White wins 98%", "early passes", "overfitting. Lower"):
        assert words in text
    assert len(text) < 3e6


def test_the_released_routes_and_keys_stay(server):
    released = json.loads((ROOT / "tests/fixtures/surface_1.json").read_text())["page"]
    for route in released["get"]:
        connection = http.client.HTTPConnection(*server.server_address)
        connection.request("GET", route)
        assert connection.getresponse().status == 200
    bodies = {"new": '{"colour": 1, "readouts": 2, "handicap": 0}', "play": '{"point": 12}'}
    for action in ("state", "new", "play", "reply", "undo", "resign"):
        status, state = post(server, action, bodies.get(action, "{}"))
        assert status == 200
        assert state.keys() >= {key for key in released["state_keys"] if "." not in key}
