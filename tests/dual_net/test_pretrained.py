import main
from dual_net.inference.model import PRETRAINED_PREFIX
from dual_net.loading.load import load_model
from tests.helpers import planned


def test_the_pretrained_model_is_small_and_plays_well(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pretrained").mkdir()  # The name wins over a path.
    assert sum(path.stat().st_size for path in PRETRAINED_PREFIX.parent.iterdir()) < 5_000_000
    assert main.inspect("pretrained").items() >= {"board_size": 9, "int8": True}.items()
    assert main.evaluate("pretrained", "random", games=6, readouts=1, seed=1, workers=1).wins == 6


def test_it_starts_a_larger_board():
    heir, source = planned("pretrained", board_size=13).network, load_model("pretrained").network
    assert (heir.board_size, heir.channels) == (13, source.channels)
    assert heir.blocks > source.blocks  # It grows on, as a new network for that board would.
