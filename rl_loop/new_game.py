"""Gives a new network its game. `dual_net` cannot, since it knows no game's rules."""

from collections.abc import Mapping
from typing import Any

from dual_net.support import files
from selfplay import game_choice
from selfplay.game import Game


def choose(asked: Mapping[str, Any], warm_start_from: files.PathLike | None) -> Game:
    inherited = None
    if warm_start_from is not None:
        from dual_net.steps import stored_weights  # It needs TensorFlow, which --help does not.

        inherited = stored_weights.read(warm_start_from).snapshot.network
    return game_choice.for_new_network(asked, inherited)
