"""What a new network starts with: the defaults for its board, and any warm start's weights."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from dual_net import go_spec, growth
from dual_net.directories import named_code
from dual_net.inference_graph import InferenceGraph
from dual_net.settings import NetworkSettings, TrainSettings, asks_for_one_size
from dual_net.spec import GameSpec
from dual_net.steps import stored_weights
from dual_net.training.checkpoints import Snapshot
from kosumi_support import files
from kosumi_support.errors import UserError

log = logging.getLogger("kosumi")

SIZES = ("blocks", "channels")
SET_BY_WARM_START = ("inherited_samples", "warm_up_steps", "area_count_samples")
# A warm start has few games at first, and at its full learning rate it would learn them by heart.
# So the rate rises over this share of the steps that it inherits. Without the limit, a long-trained
# source would spend hours on 19x19 in warming up.
WARM_UP_SHARE, MOST_WARM_UP_STEPS = 0.05, 2000
# On a new board, the value head needs about this many samples to judge as well as a count of the
# ownership does. The number is for games as long as those of 9x9.
AREA_COUNT_SAMPLES = 100_000


def board_defaults(spec: GameSpec) -> dict[str, int]:
    """What a new network for this game takes in place of the defaults, which are for 9x9 Go."""
    usual, nine_by_nine = TrainSettings(), NetworkSettings()
    # The schedules count positions, and are scaled so that they last as many games.
    length = _game_length_ratio(spec)
    schedules = ("decay_samples", "growth_samples", "min_window")
    side = max(spec.height, spec.width)
    return {name: round(length * getattr(usual, name)) for name in schedules} | {
        "blocks": round(nine_by_nine.blocks * side / nine_by_nine.board_size),
        "max_window": usual.max_window // (2 if side > 13 else 1),  # About 6 GB at most in Go.
    }


def initial_settings(
    values: Mapping[str, Any], warm_start_from: files.PathLike | None, *, continues_schedules: bool
) -> tuple[dict[str, Any], Snapshot | None]:
    """`values` completed for a new network, and the weights that it inherits.

    A warm start passes on its architecture and its board size, where `values` does not set them.
    With `continues_schedules` it also passes on its place in the schedules. That suits self-play,
    which has few games at first, but would make a short training on given records learn little.
    """
    chosen = ({"growth_samples": 0} if asks_for_one_size(values) else {}) | dict(values)
    if warm_start_from is None:
        return board_defaults(NetworkSettings.pick(values).spec) | chosen, None
    source = stored_weights.read(warm_start_from)
    old = source.snapshot.network
    if values.get("game", old.game) != old.game:
        raise UserError(
            f"{warm_start_from} plays {old.game}, and cannot start a network for {values['game']}. "
            "Give a model of that game, or leave out --warm_start_from."
        )
    defaults = board_defaults(NetworkSettings.pick({**old.as_dict(), **values}).spec)
    # A network that was growing goes on as a new one would. Any other keeps its size.
    grows_on = _is_a_stage(old) and not values.keys() & {*SIZES, "network"}
    full = growth.larger(old, NetworkSettings.pick(defaults)) if grows_on else old
    chosen = defaults | full.as_dict() | chosen
    network = NetworkSettings.pick(chosen)
    unfit = [name for name in SIZES if getattr(network, name) < getattr(old, name)]
    unfit += [n for n in ("features", "extra_heads") if getattr(network, n) != getattr(old, n)]
    if unfit:
        has, asked = (" ".join(f"--{n} {getattr(s, n)}" for n in unfit) for s in (old, network))
        raise UserError(
            f"{warm_start_from} has {has}, and cannot start a network with {asked}. "
            "Leave those flags out to take its architecture."
        )
    if network.network == old.network:  # Otherwise the source gives weights only, and no code.
        named = {"network": values.get("network")}
        named_code.require(source.prefix.parent, network.as_dict(), named)
    _list_inheritance(source, network)
    if continues_schedules:
        chosen = _continued_schedules(source, chosen) | _first_count(old, network) | chosen
    return chosen, replace(source.snapshot, step=0, samples=0, recent_planes=None)


def _continued_schedules(
    source: stored_weights.StoredWeights, values: Mapping[str, Any]
) -> dict[str, int]:
    """The settings with which the schedules go on from where the source stopped."""
    old, new = source.snapshot.network.spec, NetworkSettings.pick(values).spec
    samples = source.inherited_samples + source.snapshot.samples
    # As in `board_defaults`, the samples are scaled so that they stand for as many games.
    inherited = {"inherited_samples": round(samples * new.game_length / old.game_length)}
    training = TrainSettings.pick({**inherited, **values})
    inherited_steps = training.inherited_samples / training.batch_size
    warm_up_steps = min(round(WARM_UP_SHARE * inherited_steps), MOST_WARM_UP_STEPS)
    return inherited | {"warm_up_steps": max(training.warm_up_steps, warm_up_steps)}


def _first_count(old: NetworkSettings, new: NetworkSettings) -> dict[str, int]:
    """On another Go board, self-play counts by ownership until the value head has caught up."""
    if new.game != go_spec.NAME or new.board_size == old.board_size:
        return {}
    return {"area_count_samples": round(AREA_COUNT_SAMPLES * _game_length_ratio(new.spec))}


def _game_length_ratio(spec: GameSpec) -> float:
    """How many times as long a game is as one of 9x9 Go."""
    return spec.game_length / NetworkSettings().spec.game_length


def _is_a_stage(network: NetworkSettings) -> bool:
    blocks, channels = board_defaults(network.spec)["blocks"], NetworkSettings().channels
    full = replace(network, blocks=blocks, channels=channels, network=None)
    return network in growth.stages(full, TrainSettings())


def _list_inheritance(source: stored_weights.StoredWeights, network: NetworkSettings) -> None:
    weights = source.snapshot.weights
    shapes = {name: weight.shape for name, weight in weights.items()}
    wanted = InferenceGraph(growth.size_of(shapes, network)).weights
    taken = [n for n, v in wanted.items() if growth.can_inherit(weights.get(n), v.shape, network)]
    if not taken:
        raise UserError(
            f"No variable of {source.prefix} fits the network {network.network}. "
            "Leave out --warm_start_from, or give a model of that network."
        )
    layers = dict.fromkeys(name.rpartition("/")[0] or name for name in taken)
    log.info(
        "The warm start takes %d of %d variables from %s, in: %s.",
        *(len(taken), len(wanted), source.prefix, ", ".join(layers)),
    )
