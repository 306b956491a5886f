"""Each name that the second release documented for a game's file still has its effect.

The tests share one model of `every_name.py`, whose search has to be compiled first.
"""

import http.client
import json
import re
import subprocess
import tomllib

import pytest

import main
import selfplay
from tests.helpers import MAIN
from tests.released.helpers import FIXTURES

pytestmark = pytest.mark.slow

GAME = FIXTURES / "release_2" / "every_name.py"
PASS = 2 * 4 * 4
LOOK = {
    "style": "hexagons",
    "board_colour": "#3c9160",
    "piece_colours": ["#ffcc00", "#223344"],
    "players": ["Sun", "Moon"],
    "columns": ["p", "q", "r", "s"],
    "rows": ["4", "3", "2", "1"],
    "edge_owners": [-1, 1],
}


@pytest.fixture(scope="module")
def made(build_once):
    def make(root):
        main.bootstrap(root / "work", root / "model", game=GAME, board_size=4, blocks=1, channels=4)

    return build_once("every_name", make)


def test_the_shapes_symmetries_targets_and_defaults_are_stored(made):
    spec = json.loads(json.loads((made / "model.json").read_text())["game_spec"])
    wanted = {"height": 4, "width": 4, "planes": 2 + 2, "moves_per_point": 2, "extra_moves": 1}
    assert spec.items() >= (wanted | {"has_score": True, "has_ownership": True}).items()
    assert dict(spec["symmetries"]).keys() == {"identity", "mirror_left_right", "half_turn"}
    assert tomllib.loads((made / "work/estimator.toml").read_text())["batch_size"] == 24


def test_the_move_limit_ends_a_game_and_the_players_have_their_names():
    checked = main.check_game(GAME, games=20, seed=1)
    assert checked.longest_game == 6
    assert checked.results.keys() >= {"Sun", "Moon"}


def test_moves_are_read_by_the_file_and_pointless_ones_are_not_searched(made):
    answer = selfplay.Predictor(made / "model", game=GAME).predict("m3 skip", readouts=400)
    assert answer.planes[0, 1, 0] == 2
    assert answer.policy[PASS] == 0
    assert answer.best_move.startswith("m")


@pytest.fixture
def ask(made):
    """Sends a request to `play`, and returns the status and the text of the answer."""
    command = [*MAIN, "play", made / "model", "--game", GAME, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r"http://127\.0\.0\.1:(\d+)/", server.stdout.readline())[1])

            def ask(route, body=None):
                connection = http.client.HTTPConnection("127.0.0.1", port)
                if body is None:
                    connection.request("GET", route)
                else:
                    headers = {"Content-Type": "application/json"}
                    connection.request("POST", route, json.dumps(body), headers)
                response = connection.getresponse()
                return response.status, response.read().decode()

            yield ask
        finally:
            server.kill()


def test_the_browser_gets_the_hints_and_a_stale_request_does_nothing(ask):
    assert ask("/")[0] == 200
    status, text = ask("/new", {"readouts": 1})
    first = json.loads(text)
    assert status == 200
    assert first["look"].items() >= LOOK.items()

    status, text = ask("/play", {"point": 3, "position": first["position"]})
    second = json.loads(text)
    assert (status, second["stones"][:2]) == (200, [0, 2])
    status, text = ask("/undo", {"position": first["position"]})
    assert (status, json.loads(text)["state"]) == (409, second)
    assert "m3" in ask("/download")[1]
    status, text = ask("/undo", {})
    assert (status, json.loads(text)["stones"]) == (200, first["stones"])
