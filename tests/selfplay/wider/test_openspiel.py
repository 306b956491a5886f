"""OpenSpiel's games, and the examples against OpenSpiel's rules for the same games."""

import contextlib
import math
import random

import numpy as np
import pyspiel
import pytest

import main
from dual_net import UserError, estimator
from dual_net.data import input_fn
from dual_net.settings import NetworkSettings
from kosumi_support.tf import new_session, tf, tf1
from selfplay import Predictor
from selfplay.actors.actor import Actor
from selfplay.actors.machine_share import MachineShare
from selfplay.actors.messages import Assignment
from selfplay.actors.warm_up import flat_model
from selfplay.game import choice
from selfplay.game.interface import Game
from selfplay.game.loading import game_files, spec_reader
from selfplay.games.openspiel.definition import reasons_to_refuse
from selfplay.settings import PlaySettings
from tests.selfplay.wider.games import KALAH, TILES


def unmeasured(name):
    return Game(spec_reader.spec_of(game_files.load(name), name, None))


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("kuhn_poker", "hidden information"),
        ("goofspiel", "do not move in turns"),
        ("pig(players=3)", "3 players"),
        ("stones_and_gems", "draws at random itself"),
        ("pentgo", "Did you mean pentago"),
        ("pig(goal=3)", "cannot load pig.*goal"),
        ("pig(winscore=x)", "cannot load"),
        ("pig(winscore", "cannot read"),
        ("", "no game called"),
    ],
)
def test_a_game_that_cannot_be_learned_is_refused_with_the_reason(name, complaint):
    with pytest.raises(UserError, match=complaint):
        choice.new_game(f"openspiel:{name}")


def test_parameters_may_come_in_any_order():
    names = "openspiel:mnk(n=4,m=5, k=3)", "openspiel:mnk(k=3,m=5,n=4)"
    assert choice.name_of(names[0]) == names[1]
    assert choice.name_of("openspiel:pig()") == "openspiel:pig"
    assert choice.new_game(names[0]).spec.moves == 20


@pytest.mark.parametrize(
    ("name", "grid", "moves_per_point"),
    [
        ("checkers", (8, 8), 8),
        ("pentago", (6, 6), 8),
        ("connect_four", (6, 7), 0),
        ("2048", (4, 4), 0),
        ("pig", (1, 1), 0),
    ],
)
def test_a_grid_gets_the_convolutions(name, grid, moves_per_point):
    spec = unmeasured(f"openspiel:{name}").spec
    assert ((spec.height, spec.width), spec.moves_per_point) == (grid, moves_per_point)


def train_on_a_game_of(name, path):
    game = unmeasured(name)
    network = NetworkSettings(blocks=1, channels=4, **choice.network_settings_for(game))
    assignment = Assignment(game, PlaySettings(readouts=2), 0.0, 1)
    (played,) = Actor(assignment, MachineShare(1), flat_model(network), [0]).play(math.inf)
    path.write_text(played.transcript)
    (transcript,) = game.read_transcripts(path)
    assert (len(transcript.moves), transcript.outcome) == (played.moves, played.outcome)
    with tf.Graph().as_default() as graph:
        batch = input_fn.batches_of(lambda: [played.rows[:8]] * 3, game.spec)
        spec = estimator.model_fn(*input_fn.split(batch), "train", network.as_dict())
        session = new_session(graph)
        session.run(tf1.global_variables_initializer())
        return [session.run([spec.loss, spec.train_op])[0] for _ in range(3)]


@pytest.mark.slow
def test_every_game_in_scope_plays_and_trains(tmp_path):
    names = []
    for kind in pyspiel.registered_games():
        with contextlib.suppress(pyspiel.SpielError):  # It needs a file, or another game.
            if kind.default_loadable and not reasons_to_refuse(pyspiel.load_game(kind.short_name)):
                names.append(kind.short_name)
    assert len(names) >= 40
    for name in names:
        losses = train_on_a_game_of(f"openspiel:{name}", tmp_path / "game.txt")
        assert np.isfinite(losses).all(), name
        assert losses[-1] != losses[0], name


@pytest.mark.slow
def test_a_run_needs_its_game_named_only_once(tmp_path):
    small = {"blocks": 1, "channels": 8, "min_window": 400, "generation_steps": 5, "workers": 1}
    name = "openspiel:pig(winscore=10)"
    main.loop(tmp_path, game=name, generations=1, batch_size=16, report=False, **small)
    assert main.evaluate(tmp_path, "random", games=2, readouts=2, workers=1).game == name
    assert Predictor(tmp_path).predict().best_move in ("roll", "stop")
    assert "Turn total" in main.inspect(tmp_path / "data/selfplay")["position"]
    with pytest.raises(UserError, match="Leave out --game"):
        Predictor(tmp_path, game="openspiel:pig")


@pytest.mark.slow
def test_the_kalah_example_is_openspiels_mancala():
    game, draw = choice.new_game(KALAH), random.Random(0)
    for _ in range(200):
        ours, theirs = game.start(), pyspiel.load_game("mancala").new_initial_state()
        while not game.is_over(ours):
            first = 1 if ours.to_play == 1 else 8
            assert [first + move for move in game.legal_moves(ours)] == sorted(
                theirs.legal_actions()
            )
            game.play(ours, move := game.random_move(ours, draw))
            theirs.apply_action(first + move)
        assert theirs.is_terminal()
        assert theirs.returns()[0] == game.result(ours)


@pytest.mark.slow
def test_the_2048_example_is_openspiels():
    game, draw = choice.new_game(TILES), random.Random(0)
    for _ in range(30):
        ours, theirs = game.start(), pyspiel.load_game("2048").new_initial_state()
        while not game.is_over(ours):
            if game.is_chance(ours):
                outcomes, probabilities = zip(*sorted(theirs.chance_outcomes()), strict=True)
                assert game.outcomes(ours) == (list(outcomes), pytest.approx(probabilities))
            else:
                assert game.pieces(ours).ravel().tolist() == theirs.observation_tensor(0)
            game.play(ours, move := game.random_move(ours, draw))
            theirs.apply_action(move)
        assert theirs.is_terminal()
        assert theirs.returns()[0] == game.result(ours)
