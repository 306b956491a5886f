"""The settings of the network and of its training."""

import functools
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from typing import Any

from dual_net.spec import GameSpec
from kosumi_support import checks, machine
from kosumi_support.errors import UserError
from kosumi_support.settings import schedules
from kosumi_support.settings.groups import Settings, setting
from kosumi_support.settings.resolved import Resolved

EXPORT_FORMATS = ("model", "saved_model", "frozen", "onnx")
LOSS_SETTINGS = (
    *("policy_weight", "value_weight", "ownership_weight", "score_weight"),
    *("l2_strength", "outcome_share", "extra_loss"),
)
# Stored files name Go by a size and a set of planes alone, where any other game has its spec
# spelled out. So this package has to know where Go's spec is, though it cannot import the games.
GO, GO_SPEC = "go", "selfplay.games.go.spec:go_spec"
GO_PLANE_SETS = ("kosumi1", "agz")
GO_SETTINGS = ("features", "komi_share", "area_count_samples")
BY_BOARD = "The default shown is for 9x9 Go, and is scaled for other boards."
BLOCKS_RANGE, CHANNELS_RANGE = (1, 64), (4, 512)
GROWTH_STAGES = "2x16,3x32,5x32,6x48,8x64,12x96,16x128"


@dataclass(frozen=True)
class NetworkSettings(Settings):
    """What a network is. Fixed when it is bootstrapped, and carried by its models."""

    fixed = True

    board_size: int = setting(
        9,
        "The number of points along one side of the board. Go allows 5 to 19, and each other game "
        "has sizes and a default of its own.",
        everyday=True,
    )
    blocks: int = setting(
        8,
        f"The number of residual blocks in the fully grown network. {BY_BOARD}",
        BLOCKS_RANGE,
        everyday=True,
    )
    channels: int = setting(
        48, "The number of channels in the fully grown network.", CHANNELS_RANGE, everyday=True
    )
    features: str = setting(
        GO_PLANE_SETS[0],
        "The set of input planes for Go. The set agz is Minigo's.",
        choices=GO_PLANE_SETS,
    )
    network: str | None = setting(
        None, "The function that builds a network of your own, as MODULE:FUNCTION."
    )
    game: str = setting(
        GO,
        "The game to learn: go, chess, connect_four, othello, hex, openspiel:NAME, or the Python "
        "file of your own game.",
        everyday=True,
    )
    extra_heads: bool = setting(
        True, "Also predict the final score and each point's owner, in a game that has them."
    )
    game_spec: str | None = setting(None, "The spec of a game other than Go.", internal=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.game == GO or self.game_spec) and self.spec.width != self.board_size:
            raise UserError(
                f"board_size is {self.board_size}, but the game is {self.spec.describe()}."
            )

    @property
    def has_convolutions(self) -> bool:
        """Whether it is the built-in network for a grid, which the fast trunk can compute."""
        return self.network is None and self.spec.has_grid

    def suits_fast_trunk(self, training: "TrainSettings", on_gpu: bool) -> bool:
        return self.has_convolutions and training.precision != "bfloat16" and not on_gpu

    @property
    def spec(self) -> GameSpec:
        if self.game_spec is not None:
            return _parsed(self.game_spec)
        if self.game != GO:
            raise UserError(
                f"dual_net knows no game's rules, and so cannot start a network for {self.game}. "
                "Use rl_loop.bootstrap."
            )
        return _go_spec(self.board_size, self.features)


def game_length_ratio(spec: GameSpec) -> float:
    """How many times as long a game is as one of 9x9 Go."""
    return spec.game_length / NetworkSettings().spec.game_length


def asks_for_one_size(values: Mapping[str, Any]) -> bool:
    """Blocks or channels without stages mean a network that has that size from the start."""
    return bool(values.keys() & {"blocks", "channels"}) and not values.get("growth_stages")


def unused_by(spec: GameSpec) -> set[str]:
    """The settings that mean nothing for this game."""
    is_used = {
        **dict.fromkeys(GO_SETTINGS, spec.name == GO),
        "score_weight": spec.has_score,
        "score_share": spec.has_score,
        "score_horizon": spec.has_score,
        "ownership_weight": spec.has_ownership,
        **dict.fromkeys(("solver", "decided_value", "decided_share"), not spec.has_one_player),
    }
    return {name for name, used in is_used.items() if not used}


def used_by(spec: GameSpec, values: Mapping[str, Any]) -> dict[str, Any]:
    unused = unused_by(spec)
    return {name: value for name, value in values.items() if name not in unused}


@functools.cache
def _go_spec(board_size: int, features: str) -> GameSpec:
    spec: GameSpec = pkgutil.resolve_name(GO_SPEC)(board_size, features)
    return spec


@functools.cache
def _parsed(game_spec: str) -> GameSpec:
    try:
        return GameSpec.from_json(game_spec)
    except (ValueError, KeyError, TypeError):
        raise UserError("game_spec is damaged. Put that line back as Kosumi wrote it.") from None


@dataclass(frozen=True)
class TrainSettings(Settings):
    """How the network learns."""

    batch_size: int = setting(
        128,
        "The number of positions in one training step. Unless you set it, loop lets it grow to "
        "max_batch_size.",
        (1, 65536),
        everyday=True,
    )
    optimizer: str = setting(
        "muon",
        "With muon, the convolutions are trained by Muon and the other layers by Adam. The choice "
        "sgd uses momentum, and needs a higher learning_rate, such as 0.02.",
        choices=["muon", "adam", "sgd"],
    )
    momentum: float = setting(
        0.9, "The momentum of Muon and SGD, which is also Adam's beta1.", (0, 0.9999)
    )
    learning_rate: float = setting(
        7e-3, "The learning rate at its highest, before it starts to fall.", (0, 10), everyday=True
    )
    warm_up_steps: int = setting(
        20,
        "The learning rate rises from zero over this many steps at the start. A warm start in loop "
        "takes more, up to 2,000.",
        (1, inf),
    )
    decay_samples: int = setting(
        600_000,
        f"The learning rate starts to fall after this many training samples. {BY_BOARD}",
        (1, inf),
    )
    decay_power: float = setting(
        0.7,
        "After decay_samples, the learning rate falls as this power of the samples so far. With 0 "
        "it stays constant.",
        (0, 10),
    )
    inherited_samples: int = setting(
        0,
        "The learning rate, the average, the window and the readouts go on as if this many samples "
        "had been trained on before the run. A warm start in loop takes the number from its model.",
        (0, 10**15),
    )
    area_count_samples: int = setting(
        0,
        "In Go, the run's models take their value and score from their ownership until this many "
        "samples have been trained on. A warm start in loop sets it if the board's size changes.",
        (0, 10**15),
    )
    growth_samples: int = setting(
        600_000,
        "The small first network starts to grow after this many training samples. With 0, the "
        "network has its full size from the start. It also does if you give blocks or channels "
        f"without this setting. {BY_BOARD}",
        (0, inf),
    )
    growth_factor: float = setting(
        3.0,
        "Each stage of growth ends at this many times the samples of the one before.",
        (1, 1000),
    )
    growth_stages: str | None = setting(
        None,
        "The sizes that the network grows through, as BLOCKSxCHANNELS with commas between them. "
        f"No stage is larger than blocks and channels. Default: {GROWTH_STAGES}, with more blocks "
        "on a board above 9x9.",
    )
    weight_decay: float = setting(
        0.03, "Each step shrinks the weights by this share of the learning rate.", (0, 10)
    )
    l2_strength: float = setting(1e-6, "The weight of the L2 penalty in the loss.", (0, 1))
    average_span: float = setting(
        0.02, "The weights that play are an average over this share of all samples so far.", (0, 1)
    )
    max_average_steps: int = setting(
        2000, "The weights that play are an average over at most this many steps.", (1, inf)
    )
    policy_weight: float = setting(1.0, "The weight of the policy's cost in the loss.", (0, inf))
    value_weight: float = setting(1.5, "The weight of the value's cost in the loss.", (0, inf))
    ownership_weight: float = setting(
        8.0, "The weight of the ownership's cost in the loss.", (0, inf)
    )
    score_weight: float = setting(0.5, "The weight of the score's cost in the loss.", (0, inf))
    outcome_share: float = setting(
        0.45,
        "The share of the game's outcome in the value target. The rest comes from the search's "
        "values.",
        (0, 1),
    )
    extra_loss: str | None = setting(
        None, "The function that computes a further loss of your own, as MODULE:FUNCTION."
    )
    reuse: float = setting(
        4.0,
        "The number of training samples that are drawn for each new position.",
        (0.01, 1000),
        everyday=True,
    )
    min_window: int = setting(
        6000,
        "The window keeps every position until it has this many. The loop starts to train once it "
        f"has a quarter of them. {BY_BOARD}",
        (1, inf),
    )
    max_window: int = setting(
        1_000_000,
        "The window never grows beyond this many positions. The default is halved above 13x13, "
        "and a new run lowers it further if it would not fit the memory.",
        (1, 10**9),
    )
    window_slope: float = setting(
        0.5,
        "At first, the window grows by this many positions for each one that is played.",
        (0, 1),
    )
    window_power: float = setting(
        0.75, "Later, the window grows as this power of the positions played.", (0.01, 1)
    )
    keep_checkpoints: int = setting(5, "This many of the newest checkpoints are kept.", (1, 10_000))
    precision: str = setting(
        "auto",
        "The number format of the convolutions in training. With auto, it is float32, in which a "
        "CPU uses Kosumi's own kernels. bfloat16 is for a GPU, or a CPU with matrix units.",
        choices=["auto", "float32", "bfloat16"],
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for blocks, channels in self.stage_sizes:
            checks.checked("The blocks in growth_stages", blocks, int, BLOCKS_RANGE)
            checks.checked("The channels in growth_stages", channels, int, CHANNELS_RANGE)

    @property
    def stage_sizes(self) -> tuple[tuple[int, int], ...]:
        text = GROWTH_STAGES if self.growth_stages is None else self.growth_stages
        return schedules.pairs_in("growth_stages", text, "x", "2x16,3x32")

    def loss_settings(self) -> dict[str, Any]:
        """Those that decide what the loss is. A model carries them, to be validated alike."""
        return {name: value for name, value in self.as_dict().items() if name in LOSS_SETTINGS}


@dataclass(frozen=True)
class ProcessSettings(Settings):
    """What a command may use. A run stores these too."""

    seed: int | None = setting(
        None,
        "The seed of every random choice. Default: a new one each time.",
        (0, 2**63 - 1),
        everyday=True,
    )
    cores: int | None = setting(
        None,
        "The number of cores to use. Default: all that this process may use.",
        (1, 4096),
        everyday=True,
    )
    device: str = setting(
        "auto",
        "Where the network runs. With auto, it takes a GPU if there is one that works.",
        choices=["auto", "cpu", "gpu"],
    )

    def core_count(self) -> int:
        return self.cores or machine.allowed_cores()

    def draw_seed(self) -> int:
        """The seed that was asked for, or else a new one at each call."""
        return machine.fresh_seed() if self.seed is None else self.seed


@dataclass(frozen=True)
class EstimatorSettings(Resolved):
    """Those that a working directory stores."""

    network: NetworkSettings
    training: TrainSettings


@dataclass(frozen=True)
class StepSettings(EstimatorSettings):
    """Those of `bootstrap`, `train` and `validate`."""

    process: ProcessSettings
