import numpy as np
import pytest

import main
from dual_net import UserError, growth, optimizer, variable_names
from dual_net.data.replay_buffer import window_size
from dual_net.settings import NetworkSettings, TrainSettings
from dual_net.training import checkpoints
from rl_loop.settings import RunSettings
from selfplay.games.go.spec import go_spec
from selfplay.settings import PlaySettings


def test_the_optimiser_can_change_and_keeps_the_weights_and_the_step(tiny, work):
    before = checkpoints.newest(work)[1]["average/stem/kernel"]
    assert main.train(work, tiny.games, steps=1, optimizer="sgd", learning_rate=0).step == 61
    after = checkpoints.newest(work)[1]
    assert variable_names.optimizer_in(after) == "sgd"
    assert np.array_equal(after["average/stem/kernel"], before)


def test_the_schedules_follow_their_settings():
    play = PlaySettings(readout_schedule="0:4, 1_000:100,2000:10")
    assert [play.readouts_after(n, go_spec(19)) for n in (999, 1000, 2000)] == [4, 100, 10]
    assert play.most_readouts == 100
    training = TrainSettings(growth_stages="1x8,2x99", growth_samples=10, growth_factor=2)
    sizes = [growth.scheduled(n, NetworkSettings(19, 4, 32), training) for n in (9, 19, 20)]
    assert [(size.blocks, size.channels) for size in sizes] == [(1, 8), (2, 32), (4, 32)]
    assert window_size(10**6, TrainSettings(window_slope=0)) == 6000
    assert window_size(10_000, TrainSettings(window_slope=0.5, window_power=1)) == 8000
    for steep in TrainSettings(window_slope=1), TrainSettings(window_power=0.01):
        assert [window_size(n, steep) for n in (1, 80, 6000)] == [1, 80, 6000]
    falling = TrainSettings(learning_rate=1, warm_up_steps=4, decay_samples=10, decay_power=1)
    assert float(optimizer.learning_rate(1, 50, falling)) == pytest.approx(0.1)


@pytest.mark.parametrize(
    "bad",
    [
        *({"readout_schedule": text} for text in ("", "8", "5:8", "0:8,0:9", "0:0", "0:8;9:9")),
        *({"growth_stages": text} for text in ("2x", "0x16", "2x1000", "2x16," * 100 + "2x16")),
        {"optimizer": "lion"},
        {"td_lambda": 1.5},
    ],
)
def test_a_bad_recipe_is_refused_by_name(bad):
    with pytest.raises(UserError, match=next(iter(bad))):
        RunSettings.of(bad)
