"""The event files that TensorBoard reads."""

import contextlib
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import psutil
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from dual_net.training.curves import Curves

RELEASED_WORK = Path(__file__).parents[2] / "fixtures/run_format_1/work"


def steps_of_loss(directory):
    """Reads the directory as TensorBoard's server does."""
    events = EventAccumulator(str(directory)).Reload()
    assert events.SummaryMetadata("loss").plugin_data.plugin_name == "scalars"
    return [event.step for event in events.Tensors("loss")]


def test_new_points_continue_the_curve_of_a_released_run(tmp_path):
    (released,) = RELEASED_WORK.glob("events.*")
    # Event files are read in the order of the times in their names, whatever today's date is.
    shutil.copy(released, tmp_path / "events.out.tfevents.1000000000.released")
    before = steps_of_loss(tmp_path)
    with contextlib.closing(Curves(tmp_path)) as curves:
        curves.add({"loss": 1.0}, before[-1] + 50)
        assert steps_of_loss(tmp_path) == [*before, before[-1] + 50]


def test_many_points_share_a_thread_and_a_file_until_closed(tmp_path):
    directory, threads = tmp_path / "é [1]*?", set(threading.enumerate())
    with contextlib.closing(Curves(directory)) as curves:
        for step in range(100):
            curves.add({"loss": 1.0}, step)
        assert len(set(threading.enumerate()) - threads) == 1
    (written,) = directory.iterdir()
    assert set(threading.enumerate()) <= threads
    assert str(written) not in [file.path for file in psutil.Process().open_files()]


def test_a_full_disk_raises_its_cause_and_prints_nothing(tmp_path):
    """The disk fills as the file is opened, between two points, and within the writer's thread."""
    script = """if True:
        import contextlib, pathlib, resource, sys
        from dual_net.training.curves import Curves
        from kosumi_support.errors import RunError
        for limit, name in [(0, "loss"), (1000, "loss"), (1000, "long" * 10_000)]:
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
            try:
                with contextlib.closing(Curves(pathlib.Path(sys.argv[1]))) as curves:
                    for step in range(100):
                        curves.add({f"{name}{number}": 1.0 for number in range(30)}, step)
            except RunError as error:
                print(error)"""
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("File too large") == 3
    assert "Traceback" not in done.stderr
