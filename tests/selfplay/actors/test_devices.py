"""The GPU's paths, as far as a machine without one can follow them."""

import math

import numpy as np
import onnx
import pytest

import main
from dual_net import RunError, UserError, gpus
from dual_net.inference import evaluator, gpu_trial, onnx_runtime
from dual_net.inference.evaluator import Evaluator
from dual_net.loading.load import load_model
from dual_net.settings import ProcessSettings
from dual_net.training import gpu_trial as training_trial
from selfplay.actors import machine_share
from selfplay.actors.actor import Actor
from selfplay.actors.machine_share import MachineShare
from selfplay.actors.messages import Assignment
from selfplay.game.interface import Game
from selfplay.games.go.spec import go_spec
from selfplay.settings import PlaySettings, WorkerSettings
from tests.helpers import plain_examples

pytestmark = pytest.mark.skipif(gpus.cuda_devices() > 0, reason="this machine has a GPU")

GPU_BUILD = """
import os
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

class Session:
    def __init__(self, graph, options, providers, **_):
        self.providers, gpu = ["CUDAExecutionProvider"], providers[0][1]["device_id"]
        {start}

    def get_providers(self):
        return self.providers

    def run(self, *_):
        {run}

onnxruntime.InferenceSession = Session
onnxruntime.get_available_providers = lambda: ["CUDAExecutionProvider"]
onnxruntime.preload_dlls = lambda: None
"""


def test_an_absent_gpu_is_an_error_in_every_command(tiny, learned, tmp_path):
    for command, *arguments in [
        (main.loop, tmp_path / "run"),
        (main.bootstrap, tmp_path / "model"),
        (main.selfplay, tiny.first, tmp_path / "games"),
        (main.train, tiny.work, tiny.games),
        (main.validate, tiny.work, tiny.holdout),
        (main.evaluate, tiny.first, "random"),
        (main.rate, learned),
        (main.gtp, tiny.first),
    ]:
        with pytest.raises(UserError, match="none was found"):
            command(*arguments, device="gpu")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "ask", [gpus.for_play, pytest.param(gpus.for_training, marks=pytest.mark.slow)]
)
def test_a_gpu_that_the_library_cannot_use_is_never_passed_over_in_silence(
    ask, monkeypatch, caplog
):
    monkeypatch.setattr(gpus, "cuda_devices", lambda: 1)
    with pytest.raises(UserError, match="gpu extra"):
        ask("gpu")
    assert not ask("cpu")
    assert not caplog.text
    assert not ask("auto")
    assert "runs on the CPU" in caplog.text


@pytest.fixture(autouse=True)
def no_verdict_outlives_its_test():
    yield
    gpus.why_unplayable.cache_clear()
    gpus.why_untrainable.cache_clear()


@pytest.fixture
def gpu_build(monkeypatch, tmp_path):
    """Gives the trial an ONNX Runtime that lists CUDA, and whose sessions run the given code."""

    def install(on_start="pass", on_run="pass"):
        (tmp_path / "sitecustomize.py").write_text(GPU_BUILD.format(start=on_start, run=on_run))

    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(gpus, "cuda_devices", lambda: 2)
    return install


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"on_start": "print('no libcublas'); self.providers = []"}, "no libcublas"),
        ({"on_start": "assert gpu == 0, 'too old'"}, "GPU 1: too old"),
        ({"on_run": "raise Exception('no cuDNN')"}, "GPU 0: no cuDNN"),
        ({"on_run": "os.kill(os.getpid(), 9)"}, "crashed"),
    ],
)
def test_a_build_that_lists_cuda_is_not_taken_at_its_word(fault, reason, gpu_build, caplog, capfd):
    gpu_build(**fault)
    assert gpus.for_play("auto") == 0
    assert "runs on the CPU" in caplog.text
    assert reason in caplog.text
    with pytest.raises(UserError, match=reason):
        gpus.for_play("gpu")
    assert not capfd.readouterr().out


def test_gpus_that_pass_the_trial_are_used(gpu_build, caplog):
    gpu_build()
    assert gpus.for_play("auto") == 2
    assert not caplog.text


def test_the_trials_networks_run():
    gpu_trial.run_on(None)
    training_trial.take_a_step()


def test_a_gpu_that_cannot_train_still_plays(gpu_build, monkeypatch, tmp_path, caplog):
    """Importing TensorFlow never ends here, as if it were compiling for a new card."""
    gpu_build()
    (tmp_path / "tensorflow.py").write_text("import time; time.sleep(600)")
    assert gpus.for_play("auto") == 2
    monkeypatch.setattr(gpus, "TRIAL_SECONDS", 0.5)
    assert not gpus.for_training("auto")
    assert "cannot train on the GPU (A trial did not end within" in caplog.text
    assert gpus.for_play("auto") == 2


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_onnx_runtimes_own_fallback_is_an_error(tiny):
    with pytest.raises(RunError, match="could not start on GPU 0"):
        Evaluator(load_model(tiny.second), gpu=0)


def test_half_precision_and_padding_keep_the_answers(tiny, learned, monkeypatch):
    graphs = []

    def on_cpu(graph, gpu):
        graphs.append(graph)
        return onnx_runtime.open_session(graph)

    monkeypatch.setattr(evaluator, "open_session", on_cpu)
    stored = [example["x"].bytes_list.value[0] for example in plain_examples(tiny.holdout)[:50]]
    planes = np.frombuffer(b"".join(stored), np.uint8).reshape(50, 5, 5, -1)
    model = load_model(learned)
    halved, exact = Evaluator(model, gpu=0)(planes), Evaluator(model, int8=False)(planes)
    kernels = [t for t in onnx.load_from_string(graphs[0]).graph.initializer if len(t.dims) == 4]
    assert {kernel.data_type for kernel in kernels} == {onnx.TensorProto.FLOAT16}
    np.testing.assert_allclose(halved.policy, exact.policy, atol=0.01)
    np.testing.assert_allclose(halved.value, exact.value, atol=0.01)


def test_each_gpu_gets_a_worker_with_threads_and_large_batches(monkeypatch):
    worker_settings, process = WorkerSettings(), ProcessSettings(cores=12)
    assert machine_share.for_selfplay(worker_settings, process, 9) == [MachineShare(32)] * 12
    monkeypatch.setattr(gpus, "for_play", lambda _: 2)
    assert machine_share.for_selfplay(worker_settings, process, 9) == [
        MachineShare(256, 0, 6),
        MachineShare(256, 1, 6),
    ]
    assert (
        machine_share.for_matches(worker_settings, process, 19)
        == [MachineShare(57, 0), MachineShare(57, 1)] * 6
    )


def test_threads_play_the_same_games_as_one(tiny):
    def sgfs(share):
        actor = Actor(
            Assignment(Game(go_spec(5)), PlaySettings(readouts=4), 0, 1),
            share,
            load_model(tiny.second),
            range(12),
        )
        return sorted(game.transcript for game in actor.play(math.inf))

    alone = sgfs(MachineShare(1))
    assert len(set(alone)) == 12
    assert sgfs(MachineShare(1, threads=3)) == alone
