import json
import shutil

import pytest

import main
from rl_loop.ratings.loop_matches import LoopMatches
from rl_loop.reports.history import RunHistory, strength_curves
from rl_loop.run import rating_games
from rl_loop.run.directory import RunDir
from tests.helpers import metrics_of


def matches_of(learned, tmp_path, minutes, evaluations_a_second, game_length):
    """Of a run whose metrics say this of it, on one core."""
    run = RunDir(shutil.copytree(learned, tmp_path / "run"))
    lines = metrics_of(run.path)
    for line in lines:
        line["run_seconds"] = 60 * minutes * line["generation"] / 6
        line |= {"evaluations": evaluations_a_second, "game_length": game_length}
        line["seconds"]["selfplay"] = 1.0
    run.metrics.write_text("".join(json.dumps(line) + "\n" for line in lines))
    run.settings_file.write_text("workers = 1\n" + run.settings_file.read_text())
    history = RunHistory.of(run)
    return LoopMatches(run, history.game), history


@pytest.mark.parametrize(
    ("minutes", "speed", "length", "readouts", "games"),
    [
        (10, 30_000, 70, 32, 200),
        (10, 6000, 70, 16, 100),
        (10, 3000, 400, 2, 50),
        (0.1, 50, 9, 2, 8),
    ],
)
def test_the_closing_match_fits_its_time(
    learned, tmp_path, monkeypatch, minutes, speed, length, readouts, games
):
    played = []
    monkeypatch.setattr(LoopMatches, "_play_here", lambda _, match: played.append(match))
    monkeypatch.setattr(LoopMatches, "_play_on", lambda _, __, match, ___: played.append(match))
    matches_of(learned, tmp_path, minutes, speed, length)[0].rate_the_end()
    *chain, closing = played
    assert [player.model.name for player in closing.players] == ["000006", "000003"]
    assert (closing.settings.readouts, len(closing.numbers)) == (readouts, games)
    assert sum(len(match.numbers) for match in chain) * length * 3 / speed <= 15


@pytest.mark.slow
def test_the_end_is_rated_once_and_rate_adds_to_the_same_comparison(learned, tmp_path):
    matches, history = matches_of(learned, tmp_path, 0.4, 1200, 9)
    run = history.run.path
    matches.rate_the_end()
    matches.rate_the_end()
    (closing,) = rating_games.stored(run)
    assert (closing.readouts, closing.games) == (2, 132)

    def comparison():
        ((curve,),) = strength_curves([history]).values()
        half = curve.minutes.index(pytest.approx(0.2))
        return curve.minutes[-1], curve.evidence[half]

    assert comparison() == pytest.approx((0.4, 132), rel=0.01)
    main.rate(run, readouts=2, models=4, games=100, seed=1, workers=1)
    minute, evidence = comparison()
    assert minute == pytest.approx(0.4)
    assert evidence >= 132 + 39
