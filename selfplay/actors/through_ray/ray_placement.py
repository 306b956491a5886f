"""Decides how many actors a Ray cluster has room for, and whether they play on GPUs or cores."""

import logging
import math
from typing import Any

import ray

from dual_net import gpus
from kosumi_support.errors import UserError
from selfplay.actors import machine_share
from selfplay.actors.machine_share import MachineShare
from selfplay.settings import WorkerSettings

log = logging.getLogger("kosumi")

CPU, GPU = "CPU", "GPU"  # Ray's names for the resources.
NODE_LABEL = "ray.io/node-id"


class Placement:
    """An actor for each GPU that can play or, if the cluster has none, for each core."""

    def __init__(self, worker_settings: WorkerSettings, device: str, board_size: int) -> None:
        self._worker_settings, self._device, self._board_size = worker_settings, device, board_size
        self._avoided_nodes: set[str] = set()  # ONNX Runtime cannot use their GPUs.
        cards = 0 if device == "cpu" else self._count(GPU)
        if device == "gpu" and not cards:
            raise UserError("The Ray cluster has no GPU. Add one, or pass --device cpu.")
        self.resource = GPU if cards else CPU
        self._cores_per_gpu = self._count(CPU) // max(cards, 1)

    @property
    def share(self) -> MachineShare:
        # Ray shows each actor its own GPU alone, as number 0.
        gpu = 0 if self.resource == GPU else None
        return machine_share.for_one_worker(
            self._worker_settings, self._board_size, gpu, self._cores_per_gpu
        )

    @property
    def needs(self) -> dict[str, Any]:
        """Ray's options for a new actor."""
        if self.resource == CPU:
            return {"num_cpus": 1}
        needs: dict[str, Any] = {"num_cpus": 0, "num_gpus": 1}
        if self._avoided_nodes:
            needs["label_selector"] = {NODE_LABEL: f"!in({','.join(sorted(self._avoided_nodes))})"}
        return needs

    def room(self) -> int:
        """How many actors to have now. Turns to the cores once only unusable GPUs are left."""
        if self.resource == GPU and self._avoided_nodes and not self._count(GPU):
            log.warning("The Ray cluster has no usable GPU, so self-play runs on the CPU.")
            self.resource = CPU
        return int(min(self._worker_settings.workers or math.inf, self._count(self.resource)))

    def avoid_gpus_of(self, node: str, reason: str) -> None:
        """Leaves out a node's GPUs with a warning, or refuses if the user asked for GPUs."""
        if node in self._avoided_nodes:
            return
        address = next(n["NodeManagerAddress"] for n in ray.nodes() if n["NodeID"] == node)
        problem = f"ONNX Runtime cannot use the GPU of the Ray node {address} ({reason})"
        if self._device == "gpu":
            raise UserError(f"{problem}. {gpus.INSTALL}, or pass --device cpu.")
        log.warning("%s. %s.", problem, gpus.INSTALL)
        self._avoided_nodes.add(node)

    def _count(self, resource: str) -> int:
        """The cluster's cores or usable GPUs, including those that other jobs hold for now."""
        left_out = self._avoided_nodes if resource == GPU else set()
        nodes = (node for node in ray.nodes() if node["Alive"] and node["NodeID"] not in left_out)
        return int(sum(node["Resources"].get(resource, 0) for node in nodes))
