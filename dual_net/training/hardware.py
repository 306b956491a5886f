"""What training runs on, and how it spreads over that.

The fast trunk shares a batch out among a machine's cores by itself. Several GPUs and several
machines each hold a replica of a `tf.distribute` strategy.
"""

from dataclasses import dataclass
from typing import Any

from dual_net.settings import EstimatorSettings
from kosumi_support.tf import session_config, session_config_for_fast_trunk, tf, tf1

# With fewer points in its part of a batch, a GPU would mostly wait for the others. No real GPU has
# been measured: this is a part of 1,024 boards of 9x9.
POINTS_FOR_A_GPU = 1024 * 81


@dataclass
class Hardware:
    cores: int  # The fast trunk follows a change of this from one step to the next.
    gpus: int = 0
    draws_ahead: bool = False  # A thread prepares the next batch of a Dataset beside the step.

    def has_fast_trunk(self, settings: EstimatorSettings) -> bool:
        return settings.network.suits_fast_trunk(settings.training, self.gpus > 0)

    def devices_for(self, batch_size: int, points: int) -> list[str]:
        """The GPUs that can share a batch evenly, if more than one is worth its part."""
        most = min(self.gpus, batch_size * points // POINTS_FOR_A_GPU)
        count = max((n for n in range(2, most + 1) if batch_size % n == 0), default=0)
        return [f"/gpu:{index}" for index in range(count)]

    def session_config(self, settings: EstimatorSettings, is_alone: bool) -> Any:
        """`is_alone` says that one device has the whole graph."""
        if is_alone and self.has_fast_trunk(settings):
            return session_config_for_fast_trunk()
        return session_config(self.cores, self.gpus)


def mirrored_over(devices: list[str]) -> Any:
    # The gradients are small, so NCCL would gain little, and is one more library that can fail.
    return tf1.distribute.MirroredStrategy(devices, tf.distribute.ReductionToOneDevice())
