"""Connect Four shares nothing with Go but the interface, and so proves it."""

import json
import random

import numpy as np
import pytest

import main
from dual_net import UserError
from selfplay import Predictor
from selfplay.game import choice
from tests.helpers import plain_examples

GO_WORDS = ("komi", "ownership", "score_", "kosumi1")


def after(columns):
    game = choice.new_game("connect_four")
    state = game.start()
    for column in columns:
        assert not game.is_over(state)
        game.play(state, game.read_move(state, column))
    return game, state


@pytest.mark.parametrize(
    ("columns", "result"),
    [
        ("1122334", 1),
        ("71212121", -1),
        ("12233434464", 1),
        ("76655454424", 1),
        ("121212212121343434434343565656656565777777", 0),
    ],
)
def test_lines_win_and_a_full_board_is_a_draw(columns, result):
    game, state = after(columns)
    assert (game.is_over(state), game.result(state)) == (True, result)


def test_the_mirror_turns_planes_and_moves_together():
    (game, state), (_, mirrored) = after("4431"), after("4457")
    assert np.array_equal(game.planes(state)[:, ::-1], game.planes(mirrored))
    image = game.spec.move_permutations[1]
    assert sorted(image[game.legal_moves(state)]) == game.legal_moves(mirrored)
    with pytest.raises(ValueError, match="no legal move"):
        after("1111111")


def completes_four(board, row, column, player):
    """By trying each line of four points that includes this one."""
    own = {*map(tuple, np.argwhere(board == player).tolist()), (row, column)}
    return any(
        all((row + step * down, column + step * right) in own for step in range(first, first + 4))
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1))
        for first in range(-3, 1)
    )


def test_the_planes_show_each_empty_point_that_would_complete_a_line():
    draw, found = random.Random(0), 0
    for _ in range(12):
        game, state = after("")
        while not game.is_over(state):
            planes, board = game.planes(state), state.board
            for plane, player in ((3, state.to_play), (4, -state.to_play)):
                empty = np.argwhere(board == 0).tolist()
                wanted = [point for point in empty if completes_four(board, *point, player)]
                assert np.argwhere(planes[..., plane]).tolist() == wanted
                found += len(wanted)
            game.play(state, game.random_move(state, draw))
    assert found > 100


def test_the_loop_learns_to_beat_random(connect_four):
    def wins(model):
        """Without the solver, which would take every win in one for any network."""
        how = {"games": 100, "readouts": 1, "seed": 1, "workers": 1, "solver": False}
        return main.evaluate(model, "random", **how).wins

    assert wins(connect_four) >= 85
    assert wins(connect_four / "models" / "000000-bootstrap") < 70
    assert Predictor(connect_four).predict("1 7 1 7 1 2").best_move == "1"


def test_its_own_defaults_hold_unless_the_user_gives_a_size(connect_four):
    stored = main.inspect(connect_four)["settings"]
    assert (stored["random_moves"], stored["growth_samples"]) == (12, 0)


def test_nothing_that_it_stores_speaks_of_go(connect_four):
    header = json.loads((connect_four / "models" / "000001.json").read_text())
    spec = json.loads(header.pop("game_spec"))
    assert (spec["height"], spec["width"], header["game"]) == (6, 7, "connect_four")
    stored = [json.dumps(header), (connect_four / "metrics.jsonl").read_text()]
    stored.append(" ".join(main.inspect(connect_four)["settings"]))
    stored.append(" ".join(plain_examples(connect_four / "data" / "holdout")[0]))
    assert [word for word in GO_WORDS if word in " ".join(stored)] == []
    text = next(connect_four.glob("games/*/*.txt")).read_text()
    assert text.startswith("game: connect_four\n")
    assert "\nresult: " in text


def test_the_other_commands_take_its_game_from_the_model(connect_four, tmp_path):
    played = main.selfplay(connect_four, tmp_path / "games", games=3, readouts=2, workers=1)
    assert main.validate(connect_four, tmp_path / "games").examples == played.positions
    assert main.inspect(tmp_path / "games")["boards"] == {"7x6 connect_four": played.positions}
    main.report(connect_four, output=tmp_path / "report.html")
    assert "<figure" in (tmp_path / "report.html").read_text()


def test_games_do_not_mix(connect_four, tiny, tmp_path):
    for refused, names in (
        (lambda: main.evaluate(connect_four, tiny.first), "connect_four, but .* go"),
        (lambda: main.validate(connect_four, tiny.games), "of go, but .* connect_four"),
        (lambda: main.validate(tiny.first, connect_four / "data"), "connect_four, but .* go"),
        (lambda: main.bootstrap(tmp_path / "m", game="go", warm_start_from=connect_four), "for go"),
        (lambda: main.loop(tmp_path / "run", game="connect_four", komi=2), "no use .* komi"),
        (lambda: main.loop(tmp_path / "run", game="connect_four", board_size=9), "always .* 7x6"),
        (lambda: main.convert(connect_four, tmp_path / "out", tiny.sgf), "convert is for Go"),
    ):
        with pytest.raises(UserError, match=names):
            refused()
    assert not list(tmp_path.iterdir())
