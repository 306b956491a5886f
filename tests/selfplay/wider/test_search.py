"""The search and self-play under chance and for one player, against brute force."""

import functools
import math
from collections import Counter

import numpy as np
import pytest

from dual_net.settings import NetworkSettings
from selfplay.actors.actor import Actor
from selfplay.actors.machine_share import MachineShare
from selfplay.actors.messages import Assignment
from selfplay.actors.warm_up import flat_model
from selfplay.game import choice
from selfplay.search.variations import variations
from selfplay.settings import PlaySettings
from tests.selfplay.wider.games import COMPILED, game_of, searched
from tests.small_games import TIC_TAC_TOE, solved, written


@functools.cache
def race_values(own, other, falls):
    """Of each move, for the player who makes it."""

    def after(steps, falls):
        return 1 if own + steps >= 5 else -max(race_values(other, own + steps, falls))

    step = after(1, falls)
    return (step, 0.7 * after(0, falls + 1) + 0.3 * after(4, falls)) if falls < 3 else (step,)


def self_play(game, games, **settings):
    model = flat_model(NetworkSettings(**choice.network_settings_for(game)))
    assignment = Assignment(game, PlaySettings(**{"readouts": 8} | settings), 0.0, 1)
    return list(Actor(assignment, MachineShare(8), model, range(games)).play(math.inf))


@pytest.mark.parametrize(
    ("moves", "position"),
    [
        ("step step step step step step leap 0 leap 0", (3, 3, 2)),
        ("step step leap 0 step leap 0 step", (1, 3, 2)),
        ("step leap 0 step leap 0 step", (0, 3, 2)),
        ("step leap 4", (1, 4, 0)),
    ],
)
def test_the_search_finds_the_expectation(tmp_path, moves, position):
    game = game_of(tmp_path, "race")
    searches, wanted = searched(game, moves, 400), race_values(*position)
    values = {line.moves[0]: line.value for line in variations(searches.tree(0))}
    best = searches.chosen_move(0)
    assert wanted[best] == pytest.approx(max(wanted))
    assert values[best] == pytest.approx(max(wanted), abs=0.03)


def test_a_few_visits_weigh_outcomes_exactly_whatever_the_seed(tmp_path):
    game = game_of(tmp_path, "race")
    for seed in range(10):
        (leap, *_) = variations(searched(game, "step leap 4", 6, seed).tree(0))
        assert (leap.moves[0], leap.value) == (1, pytest.approx(0.3 - 0.7))


@pytest.mark.parametrize("unit", [1e-4, 1.0, 1e6])
def test_a_lone_player_gives_up_the_largest_purse_for_a_larger_sum(tmp_path, unit):
    game = game_of(tmp_path, "purses", ("UNIT = 1.0", f"UNIT = {unit}"))
    searches = searched(game, "", 3000)
    (best, *_) = variations(searches.tree(0))
    assert searches.chosen_move(0) in (0, 2, 4)
    assert best.value == pytest.approx(13 * unit, rel=0.05)


def test_plain_python_never_allows_a_win_in_one_that_it_could_stop(tmp_path):
    game = choice.new_game(written(tmp_path, "plain", TIC_TAC_TOE + "COMPILE = False"))
    for line, options in list(solved(TIC_TAC_TOE).items())[::40]:
        texts = " ".join(f"{'abc'[move % 3]}{move // 3 + 1}" for move in line)
        outcome = options[searched(game, texts, 1).chosen_move(0)]
        assert outcome == (1, 1) or (1, 1) not in options.values()
        assert outcome != (-1, 2) or set(options.values()) == {(-1, 2)}


def test_self_play_rolls_fairly_and_its_transcripts_replay(tmp_path):
    game = game_of(tmp_path, "race")
    played, outcomes = self_play(game, 300, decided_value=1.0), Counter()
    (tmp_path / "games.txt").write_text("".join(each.transcript for each in played))
    for each, transcript in zip(played, game.read_transcripts(tmp_path / "games.txt"), strict=True):
        state = game.start()
        for row, text in zip(each.rows, transcript.moves, strict=True):
            move = game.read_move(state, text)
            assert np.array_equal(row["x"], game.planes(state))
            assert row["pi"].sum() == (not game.is_chance(state))
            outcomes.update([move] * game.is_chance(state))
            game.play(state, move)
        assert game.is_over(state)
        assert game.result(state) == transcript.outcome == each.outcome
    rolls = outcomes.total()
    assert outcomes[4] / rolls == pytest.approx(0.3, abs=3 * math.sqrt(0.21 / rolls))


def test_taking_the_luck_out_keeps_the_mean_and_lessens_the_spread(tmp_path):
    played = self_play(game_of(tmp_path, "race"), 300, td_lambda=1.0, readouts=16)
    first = np.concatenate([each.rows[:1] for each in played])
    luck = first["outcome"] - first["search_value"]
    assert abs(luck.mean()) < 3 * luck.std() / math.sqrt(len(luck))
    assert first["search_value"].std() < 0.9 * first["outcome"].std()


def test_a_lone_players_targets_are_the_return_that_is_still_to_come(tmp_path):
    for each in self_play(game_of(tmp_path, "purses"), 10, td_lambda=1.0):
        earned = each.rows["x"][:, 0, 0, 1:7] @ (5, 9, 6, 1, 2, -3)
        assert each.rows["outcome"] == pytest.approx(each.outcome - earned)
        assert each.rows["search_value"] == pytest.approx(each.rows["outcome"])
        assert f"return: {each.outcome:g}\n" in each.transcript


def test_a_long_game_gets_more_room_for_its_notes(tmp_path):
    edits = ('"fuel": 9.5', '"fuel": 599.5'), (" or state.board[0, 0] or state.board[0, 4]", "")
    (played,) = self_play(game_of(tmp_path, "tug", *edits), 1, readouts=1, decided_value=1.0)
    assert played.rows["x"][:, 0, 0, 2].tolist() == np.arange(599.5, 0, -1).tolist()
    assert played.rows["pi"].sum() == 600


@pytest.mark.slow
def test_a_game_plays_the_same_compiled_or_not(tmp_path):
    plain, compiled = (self_play(game_of(tmp_path, "race", *e), 20) for e in ([], [COMPILED]))
    assert [each.records for each in plain] == [each.records for each in compiled]
