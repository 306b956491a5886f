"""A run's window fits the memory, with everything else counted."""

import shutil
from types import SimpleNamespace

import pytest

import main
from dual_net import RunError, UserError, memory
from dual_net.settings import NetworkSettings, ProcessSettings
from dual_net.spec import GameSpec
from dual_net.steps.new_network import board_defaults
from rl_loop.learner.call import Budget, Call
from rl_loop.learner.memory import RunMemory
from rl_loop.run import creation
from rl_loop.run.directory import RunDir
from rl_loop.settings import RunSettings
from selfplay.actors import machine_share
from selfplay.game import choice
from selfplay.search import tree_size
from selfplay.search.batch import SearchBatch
from selfplay.settings import WorkerSettings
from tests.helpers import QUICK_LOOP, ROOT, read_plan

GB = 10**9
CHESS = GameSpec("chess", 8, 8, 119, "chess", 119, moves_per_point=73)
OF_CHESS = {"game": "chess", "board_size": 8, "game_spec": CHESS.to_json()}


@pytest.fixture
def with_memory(monkeypatch):
    return lambda size: monkeypatch.setattr(memory, "limit", lambda: int(size))


@pytest.fixture
def window_of(monkeypatch, tmp_path):
    """The `max_window` that a new run of 9x9 Go would store."""

    def stop(run, new, *_):
        raise KeyboardInterrupt(new.settings.training.max_window)

    monkeypatch.setattr(creation, "create", stop)

    def stored(name="run", **flags):
        with pytest.raises(KeyboardInterrupt) as stopped:
            main.loop(tmp_path / name, cores=2, **flags)
        return stopped.value.args[0]

    return stored


@pytest.mark.parametrize(("size", "cores"), [(8 * GB, 2), (25 * GB, 2), (32 * GB, 16)])
def test_the_default_window_for_chess_fits_beside_all_else(with_memory, size, cores):
    with_memory(size)
    values = board_defaults(CHESS) | OF_CHESS | {"cores": cores, "device": "cpu"}
    settings, game = RunSettings.of({}, values), SimpleNamespace(default_settings={})
    fitted = RunMemory.of(settings, Call(Budget()), False).with_window_that_fits(settings, game)
    window = memory.window_bytes(fitted.network, fitted.training.max_window)
    # Each worker has 32 trees, with up to 218 moves and their priors at three nodes a readout.
    trees = cores * 32 * 3 * 8 * 64 * 8 * 218
    assert size / 2 < GB + trees + window < 0.95 * size


@pytest.mark.parametrize(("size", "is_lowered"), [(8 * GB, False), (3 * GB, True)])
def test_go_keeps_its_window_where_that_fits(window_of, with_memory, caplog, size, is_lowered):
    with_memory(size)
    window = window_of()
    assert 100_000 < window < 600_000 if is_lowered else window == 1_000_000
    assert "will stop" not in caplog.text


def test_a_window_that_the_user_set_is_never_changed(window_of, with_memory, tmp_path, caplog):
    with_memory(3 * GB)
    with pytest.raises(UserError, match="Lower --max_window"):
        window_of(max_window=1_000_000)
    (tmp_path / "run").mkdir()
    (tmp_path / "run/settings.toml").write_text("max_window = 1_000_000")
    assert window_of() == 1_000_000
    assert "will stop when the memory is full" in caplog.text


def test_the_default_never_undercuts_the_users_smallest_window(window_of, with_memory):
    with_memory(3 * GB)
    assert window_of(min_window=650_000) == 650_000


def test_a_deterministic_run_has_one_window_for_any_number_of_workers(window_of, with_memory):
    with_memory(3 * GB)
    few, many = (window_of(str(n), workers=n, deterministic=True, seed=1, steps=1) for n in (1, 3))
    assert few == many < 1_000_000


def test_an_arm_has_the_same_fingerprint_on_every_machine(with_memory, tmp_path):
    (plan := tmp_path / "plan.toml").write_text("steps = 1\ncores = 1\n[arms.base]")
    fingerprints = set()
    for size in (2 * GB, 200 * GB):
        with_memory(size)
        fingerprints.add(read_plan(plan).arms[0].fingerprint)
    assert len(fingerprints) == 1


@pytest.mark.slow
def test_a_stored_run_keeps_its_window_and_stops_before_it_outgrows_the_memory(
    tmp_path, monkeypatch
):
    run = RunDir(shutil.copytree(ROOT / "tests/fixtures/run_format_1", tmp_path / "run"))
    stored = run.settings().training.max_window
    monkeypatch.setattr(RunMemory, "room", lambda _: 2100)  # The run has 2,002 positions.
    quick = {name: QUICK_LOOP[name] for name in ("readouts", "parallel_games", "workers", "report")}
    with pytest.raises(RunError, match=r"saved its work.* resume with --max_window 1575"):
        main.loop(run.path, min_window=4000, **quick)
    assert run.settings().training.max_window == stored
    assert sum(file.rows for file in run.record_files(holdout=False)) > 2100


@pytest.mark.parametrize(("size", "readouts"), [(5, 8), (9, 64), (19, 10_000)])
def test_the_size_of_the_trees_is_what_a_search_allocates(size, readouts):
    game = choice.new_game("go", size)
    searches, moves = SearchBatch(game, 32, readouts), game.spec.moves
    allocated = sum(getattr(searches.trees, n).nbytes for n in ("nodes", "options", "untried"))
    assert tree_size.slots_for(32, readouts, moves) == searches.slots
    assert allocated <= tree_size.bytes_for(searches.slots, readouts, moves) < 1.25 * allocated


def test_the_trees_of_both_players_count_in_a_match():
    players = WorkerSettings(workers=3), ProcessSettings(device="cpu"), NetworkSettings(**OF_CHESS)
    without, with_trees = (machine_share.memory_for(*players, *r) for r in ([], [100_000] * 2))
    assert with_trees.bytes - without.bytes == 3 * 2 * tree_size.bytes_for(1, 100_000, CHESS.moves)


@pytest.mark.parametrize("line", ["selfplay pretrained games", "evaluate pretrained pretrained"])
def test_trees_that_do_not_fit_are_refused(command_line, with_memory, line):
    with_memory(GB)
    status, _, errors = command_line(f"{line} --workers 6 --readouts 100000")
    assert (status, "Lower --workers or --readouts" in errors) == (2, True)
