"""Targets that cover only the legal moves, from the mover's view, or by a user's own function."""

import shutil

import numpy as np
import pytest
import tensorflow as tf

import main
from dual_net import UserError, losses
from dual_net.data import input_fn, schema
from kosumi_support import plugins
from selfplay.game import choice
from selfplay.game.position import Position
from tests.helpers import QUICK_LOOP, ROOT, plain_examples
from tests.selfplay.wider.test_search import self_play
from tests.small_games import written

# Each side hops a token down or up a strip, by up to two rows and into any column. The first to
# reach the far end wins. A move is its target, of which few are legal.
HOP = """
import numpy as np

COMPILE = False
BOARD_SHAPE, PLANES = (22, 3), 2
SYMMETRIES = ["mirror_left_right"]
SECOND_PLAYERS_VIEW = "mirror_top_bottom"

def start(height, width):
    board = np.zeros((height, width), np.int8)
    board[-1, 1], board[0, 1] = 1, -1
    return {"board": board}
def row_of(state, side): return int(np.nonzero(state.board == side)[0][0])
def legal_moves(state):
    rows = [row_of(state, state.to_play) - state.to_play * step for step in (1, 2)]
    return [3 * r + c for r in rows if 0 <= r < 22 for c in range(3) if not state.board[r, c]]
def play(state, move):
    state.board[state.board == state.to_play] = 0
    state.board.flat[move] = state.to_play
    state.to_play = -state.to_play
def is_over(state): return row_of(state, 1) == 0 or row_of(state, -1) == 21
def result(state): return -state.to_play
def score(state):
    return 21 - row_of(state, 1) - row_of(state, -1) + 50 * is_over(state) * result(state)
def ownership(state): return state.board
def encode(state, planes):
    planes[..., 0], planes[..., 1] = state.board == state.to_play, state.board == -state.to_play
def write_move(state, move): return str(move)
"""


@pytest.fixture(scope="module")
def hop(tmp_path_factory):
    return choice.new_game(written(tmp_path_factory.mktemp("hop"), "hop", HOP))


def positions_of(game, played):
    moves = played.transcript.partition("moves: ")[2].splitlines()[0]
    return list(Position.first(game).play(moves).back_to_start())[::-1]


def test_rows_keep_the_legal_moves_in_the_movers_view_under_every_symmetry(hop):
    (played,) = self_play(hop, 1, decided_share=1.0)
    *positions, last = positions_of(hop, played)
    assert played.rows["pi"].shape[1] == hop.spec.most_legal_moves == 32
    for symmetry in 0, 1:
        batch = input_fn.transform(
            schema.columns(played.rows), tf.fill([len(positions)], symmetry), hop.spec
        )
        x, pi, moves, owners = (np.asarray(batch[n]) for n in ("x", "pi", "pi_moves", "ownership"))
        for row, position in enumerate(positions):
            own_row, own = x[row, ..., 0].any(axis=1).argmax(), moves[row] >= 0
            assert own.sum() == len(position.legal_moves())
            assert set(own_row - moves[row, own] // 3) <= {1, 2}  # Both sides go up.
            assert not x[row, ..., 1].ravel()[moves[row, own]].any()
            assert pi[row, own].sum() == 1
            seen = last.board[:: position.to_play, :: 1 - 2 * symmetry]
            assert np.array_equal(owners[row], seen.ravel())


def test_the_loss_ignores_the_illegal_moves(hop):
    rows = self_play(hop, 1)[0].rows
    logits = np.random.default_rng(0).normal(size=(len(rows), hop.spec.moves)).astype(np.float32)
    outputs = {"policy_logits": tf.constant(logits), "value_logit": tf.zeros(len(rows))}
    labels = {name: tf.constant(column) for name, column in schema.columns(rows).items()}
    costs = losses.measure(outputs, labels, tf.ones(len(rows)), 0.5, hop.spec)["policy_cost"].values
    for row, of_all, cost in zip(rows, logits, costs, strict=True):
        legal = of_all[row["pi_moves"][row["pi_moves"] >= 0]]
        expected = np.log(np.exp(legal).sum()) - row["pi"][: len(legal)] @ legal
        assert float(cost) == pytest.approx(expected, abs=1e-4)


def test_with_a_horizon_the_score_target_looks_so_far_ahead(hop):
    (played,) = self_play(hop, 1, score_horizon=2, decided_share=1.0)
    scores = [hop.score(position.state) for position in positions_of(hop, played)]
    for number, target in enumerate(played.rows["score"]):
        *later, final = scores[number:]
        expected = sum(s / 2 ** (k + 1) for k, s in enumerate(later)) + final / 2 ** len(later)
        assert target == pytest.approx(expected, abs=1e-4)


def test_a_users_targets_replace_both(hop):
    def by_number(game):
        assert list(game.players[:2]) in ([1, -1], [-1, 1])
        return game.options == game.moves[:, None], np.linspace(0, game.outcome, len(game.moves))

    for played in self_play(hop, 3, targets=plugins.name_of(by_number), random_moves=3):
        rows = played.rows
        assert (rows["pi"].max(axis=1) == 1).all()
        assert (rows["custom_value"][0], rows["outcome"][0]) == (0, played.outcome)
    labels = {name: tf.constant(column) for name, column in schema.columns(rows[:1]).items()}
    outputs = {"policy_logits": tf.zeros([1, hop.spec.moves]), "value_logit": tf.constant([3.0])}
    cost = losses.measure(outputs, labels, tf.ones(1), 1.0, hop.spec)["value_cost"].values[0]
    assert float(cost) == pytest.approx(np.log(1 + np.exp(3)) - 1.5)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda game: game.values, "must return two arrays"),
        (lambda game: (game.policies, game.values + 5), "from -1 to 1"),
        (lambda game: (-game.policies, game.values), "no policy below 0"),
        (lambda game: game.nothing, r"test_targets.py, line \d+: AttributeError"),
    ],
)
def test_bad_targets_are_refused(hop, function, message):
    with pytest.raises(UserError, match=message):
        self_play(hop, 1, targets=plugins.name_of(function))


def test_what_a_function_prints_in_a_worker_is_seen_on_stderr(tiny, tmp_path, capfd):
    def talkative(game):
        print("a game has ended")
        return game.policies, game.values

    main.selfplay(tiny.first, tmp_path, games=2, readouts=2, workers=1, targets=talkative)
    printed = capfd.readouterr()
    assert (printed.out, printed.err.count("a game has ended")) == ("", 2)


def test_the_example_reaches_the_workers_and_a_copied_run_has_to_name_it(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    main.loop(tmp_path / "run", targets="n_step:five_steps", steps=5, **QUICK_LOOP)
    examples = plain_examples(tmp_path / "run/data/holdout")
    last = examples[-1]
    assert last["custom_value"].float_list.value == last["outcome"].float_list.value
    assert all("custom_value" in example for example in examples)
    copy = shutil.copytree(tmp_path / "run", tmp_path / "copy")
    with pytest.raises(UserError, match=r"trust .* --targets=n_step:five_steps"):
        main.loop(copy, steps=10)
