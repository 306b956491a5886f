"""Networks of odd shapes, with random weights."""

import dataclasses

import numpy as np
from hypothesis import strategies as st

from dual_net.settings import NetworkSettings
from dual_net.spec import GameSpec, NumberPlane
from kosumi_support.tf import tf


@dataclasses.dataclass(frozen=True)
class Case:
    height: int = 9
    width: int = 9
    planes: int = 5
    numbers: int = 0
    kinds: int = 1
    extra_moves: int = 1
    blocks: int = 2
    channels: int = 16
    batch: int = 5

    @property
    def spec(self):
        return GameSpec(
            *("odd", self.height, self.width, self.planes + self.numbers + 1, "odd", self.planes),
            moves_per_point=self.kinds,
            extra_moves=self.extra_moves,
            has_score=self.batch % 2 == 0,
            has_ownership=self.batch % 3 == 0,
            number_planes=tuple(NumberPlane(self.planes + n, 1, 2.0) for n in range(self.numbers)),
        )

    @property
    def settings(self):
        size = {"blocks": self.blocks, "channels": self.channels}
        return NetworkSettings(self.width, game="odd", game_spec=self.spec.to_json(), **size)

    def random_planes(self):
        shape = self.batch, *self.spec.input_shape
        return np.random.default_rng(self.batch).integers(0, 2, shape).astype(np.float32)


cases = st.builds(
    Case,
    height=st.integers(2, 11),
    width=st.integers(2, 11),
    planes=st.integers(1, 40),
    numbers=st.integers(0, 5),
    kinds=st.sampled_from([1, 2, 19]),
    extra_moves=st.sampled_from([0, 1, 20]),
    blocks=st.integers(1, 5),
    channels=st.integers(4, 70),
    batch=st.integers(1, 14),
)
EXTREMES = (
    Case(height=2, width=2, planes=1, blocks=1, channels=4, batch=1),
    Case(height=25, width=25, channels=5, batch=3),
    Case(height=2, width=25, channels=64, numbers=17, batch=6),
    Case(height=3, width=3, blocks=5, channels=48, batch=77),
)


def random_variables():
    """The same values for the same network, none of them 0 or 1 as at the start."""
    random = np.random.default_rng(0)

    def create(create_variable, initial_value, name, **how):
        shape = initial_value().shape
        if len(shape) > 1:
            value = random.normal(0, np.prod(shape[:-1]) ** -0.5, shape)
        else:
            value = random.uniform(-0.3, 0.3, shape) + name.endswith(("gamma", "variance"))
        return create_variable(initial_value=np.float32(value), name=name, **how)

    return tf.variable_creator_scope(create)
