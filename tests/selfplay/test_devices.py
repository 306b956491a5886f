"""The GPU's paths, as far as a machine without one can follow them."""

import math

import numpy as np
import onnx
import pytest

import main
from dual_net import RunError, UserError, gpus, inference, runtime
from dual_net.inference import Evaluator
from dual_net.model import load_model
from dual_net.settings import ProcessSettings
from selfplay import seats
from selfplay.crew import Crew
from selfplay.games import Order
from selfplay.seats import Seat
from selfplay.settings import PlaySettings, WorkerSettings
from tests.helpers import plain_examples

pytestmark = pytest.mark.skipif(gpus.cuda_devices() > 0, reason="this machine has a GPU")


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


@pytest.mark.parametrize("ask", [gpus.for_play, gpus.for_training])
def test_a_gpu_that_the_library_cannot_use_is_never_passed_over_in_silence(
    ask, monkeypatch, caplog
):
    monkeypatch.setattr(gpus, "cuda_devices", lambda: 1)
    monkeypatch.setattr(runtime, "has_cuda", lambda: False)
    with pytest.raises(UserError, match="gpu extra"):
        ask("gpu")
    assert not ask("cpu")
    assert not caplog.text
    assert not ask("auto")
    assert "runs on the CPU" in caplog.text


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_onnx_runtimes_own_fallback_is_an_error(tiny):
    with pytest.raises(RunError, match="could not start on GPU 0"):
        Evaluator(load_model(tiny.second), gpu=0)


def test_half_precision_and_padding_keep_the_answers(tiny, learned, monkeypatch):
    graphs = []

    def on_cpu(graph, gpu):
        graphs.append(graph)
        return runtime.open_session(graph)

    monkeypatch.setattr(inference, "open_session", on_cpu)
    stored = [example["x"].bytes_list.value[0] for example in plain_examples(tiny.holdout)[:50]]
    planes = np.frombuffer(b"".join(stored), np.uint8).reshape(50, 5, 5, -1)
    model = load_model(learned)
    halved, exact = Evaluator(model, gpu=0)(planes), Evaluator(model, int8=False)(planes)
    kernels = [t for t in onnx.load_from_string(graphs[0]).graph.initializer if len(t.dims) == 4]
    assert {kernel.data_type for kernel in kernels} == {onnx.TensorProto.FLOAT16}
    np.testing.assert_allclose(halved.policy, exact.policy, atol=0.01)
    np.testing.assert_allclose(halved.value, exact.value, atol=0.01)


def test_each_gpu_gets_a_worker_with_threads_and_large_batches(monkeypatch):
    spread, process = WorkerSettings(), ProcessSettings(cores=12)
    assert seats.for_selfplay(spread, process, 9) == [Seat(32)] * 12
    monkeypatch.setattr(gpus, "for_play", lambda _: 2)
    assert seats.for_selfplay(spread, process, 9) == [Seat(256, 0, 6), Seat(256, 1, 6)]
    assert seats.for_matches(spread, process, 19) == [Seat(57, 0), Seat(57, 1)] * 6


def test_threads_play_the_same_games_as_one(tiny):
    def sgfs(seat):
        crew = Crew(Order(PlaySettings(readouts=4), 0, 1), seat, load_model(tiny.second), range(12))
        return sorted(game.sgf for game in crew.play(math.inf))

    alone = sgfs(Seat(1))
    assert len(set(alone)) == 12
    assert sgfs(Seat(1, threads=3)) == alone
