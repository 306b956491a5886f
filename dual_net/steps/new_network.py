"""What a new network starts with: the defaults for its board, and any warm start's weights."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

from dual_net import growth
from dual_net.directories import named_code
from dual_net.inference_graph import InferenceGraph
from dual_net.settings import (
    EstimatorSettings,
    NetworkSettings,
    TrainSettings,
    asks_for_one_size,
    game_length_ratio,
    unused_by,
)
from dual_net.spec import GameSpec
from dual_net.steps.stored_weights import StoredWeights
from kosumi_support.errors import UserError

log = logging.getLogger("kosumi")

Kind = TypeVar("Kind", bound=EstimatorSettings)

SIZES = ("blocks", "channels")
# A warm start has few games at first, and at its full learning rate it would learn them by heart.
# So the rate rises over this share of the steps that it inherits. Without the limit, a long-trained
# source would spend hours on 19x19 in warming up.
WARM_UP_SHARE, MOST_WARM_UP_STEPS = 0.05, 2000
# On a new board, the value head needs about this many samples to judge as well as a count of the
# ownership does. The number is for games as long as those of 9x9.
AREA_COUNT_SAMPLES = 100_000
# Dense layers cost so little that a small start would save nothing, and that a step on a small
# batch would be mostly overhead.
WITHOUT_A_GRID = {"blocks": 3, "channels": 128, "growth_samples": 0, "batch_size": 256}


def board_defaults(spec: GameSpec) -> dict[str, int]:
    """What a new network for this game takes in place of the defaults, which are for 9x9 Go."""
    usual, nine_by_nine = TrainSettings(), NetworkSettings()
    # The schedules count positions, and are scaled so that they last as many games.
    length = game_length_ratio(spec)
    schedules = ("decay_samples", "growth_samples", "min_window")
    side = max(spec.height, spec.width)
    defaults = {name: round(length * getattr(usual, name)) for name in schedules} | {
        "blocks": round(nine_by_nine.blocks * side / nine_by_nine.board_size),
        "max_window": usual.max_window // (2 if side > 13 else 1),  # About 6 GB at most in Go.
    }
    return defaults if spec.has_grid else defaults | WITHOUT_A_GRID


def derive_settings(
    settings: Kind, source: StoredWeights | None, *, continues_schedules: bool
) -> Kind:
    """Adds what follows from the board and from a warm start's `source`, where nothing is set yet.

    A warm start passes on its architecture and its board size. With `continues_schedules` it also
    passes on its place in the schedules. That suits self-play, which has few games at first, but
    would make a short training on given records learn little.
    """
    already_set = {**settings.derived, **settings.given}

    def with_defaults(defaults: Mapping[str, Any]) -> Kind:
        return settings.with_derived({**defaults, **already_set})

    one_size = {"growth_samples": 0} if asks_for_one_size(already_set) else {}
    if source is None:
        return with_defaults(board_defaults(settings.network.spec) | one_size)

    old = source.snapshot.network
    if already_set.get("game", old.game) != old.game:
        raise UserError(
            f"{source.label} plays {old.game}, and cannot start a network for "
            f"{settings.network.game}. Give a model of that game, or leave out --warm_start_from."
        )
    defaults = board_defaults(with_defaults(old.as_dict()).network.spec)
    # A network that was growing goes on as a new one would. Any other keeps its size.
    grows_on = _is_a_stage(old) and not already_set.keys() & {*SIZES, "network"}
    full = growth.larger(old, NetworkSettings.pick(defaults)) if grows_on else old
    defaults |= full.as_dict() | one_size
    new = with_defaults(defaults)
    _check_warm_start(source, new)
    return with_defaults(defaults | _schedules_after(source, new)) if continues_schedules else new


def _check_warm_start(source: StoredWeights, settings: EstimatorSettings) -> None:
    old, network = source.snapshot.network, settings.network
    unfit = [name for name in SIZES if getattr(network, name) < getattr(old, name)]
    unfit += [n for n in ("features", "extra_heads") if getattr(network, n) != getattr(old, n)]
    if unfit:
        has, asked = (" ".join(f"--{n} {getattr(s, n)}" for n in unfit) for s in (old, network))
        raise UserError(
            f"{source.label} has {has}, and cannot start a network with {asked}. "
            "Leave those flags out to take its architecture."
        )
    if network.network == old.network:  # Otherwise the source gives weights only, and no code.
        named = {"network": settings.given.get("network")}
        named_code.require(source.prefix.parent, network.as_dict(), named)
    _list_inheritance(source, network)


def _schedules_after(source: StoredWeights, settings: EstimatorSettings) -> dict[str, int]:
    """The settings with which the schedules go on from where the source stopped."""
    old, new, training = source.snapshot.network.spec, settings.network.spec, settings.training
    # As in `board_defaults`, the samples are scaled so that they stand for as many games.
    samples = source.inherited_samples + source.snapshot.samples
    samples = round(samples * new.game_length / old.game_length)
    steps = settings.given.get("inherited_samples", samples) / training.batch_size
    warm_up_steps = max(
        training.warm_up_steps, min(round(WARM_UP_SHARE * steps), MOST_WARM_UP_STEPS)
    )
    schedules = {"inherited_samples": samples, "warm_up_steps": warm_up_steps}
    if new.width != old.width and "area_count_samples" not in unused_by(new):
        schedules["area_count_samples"] = round(AREA_COUNT_SAMPLES * game_length_ratio(new))
    return schedules


def _is_a_stage(network: NetworkSettings) -> bool:
    """Whether default growth passes this size, from random weights or from a network of 9x9."""
    blocks, channels = board_defaults(network.spec)["blocks"], NetworkSettings().channels
    full = replace(network, blocks=blocks, channels=channels, network=None)
    own, of_9x9 = (growth.stages(sized, TrainSettings()) for sized in (full, NetworkSettings()))
    return any(network == growth.larger(stage, start) for stage in own for start in of_9x9)


def _list_inheritance(source: StoredWeights, network: NetworkSettings) -> None:
    weights = source.snapshot.weights
    shapes = {name: weight.shape for name, weight in weights.items()}
    wanted = InferenceGraph(growth.size_of(shapes, network)).weights
    taken = [n for n, v in wanted.items() if growth.can_inherit(weights.get(n), v.shape, network)]
    if not taken:
        raise UserError(
            f"No variable of {source.label} fits the network {network.network}. "
            "Leave out --warm_start_from, or give a model of that network."
        )
    layers = dict.fromkeys(name.rpartition("/")[0] or name for name in taken)
    log.info(
        "The warm start takes %d of %d variables from %s, in: %s.",
        *(len(taken), len(wanted), source.label, ", ".join(layers)),
    )
