"""A program that connects to Ray itself, takes its only core, and then calls Kosumi.

Its arguments are the head's address and a model. It prints the error that each call ends with.
"""

import sys
import tempfile
from pathlib import Path

import ray

import main
from dual_net import RunError, UserError
from kosumi_support import source
from selfplay.actors.through_ray import ray_pool


@ray.remote(num_cpus=1)
class OtherJob:
    def is_running(self):
        return True


def print_error_of_selfplay(model, address, device):
    try:
        with tempfile.TemporaryDirectory() as output_dir:
            main.selfplay(model, output_dir, games=1, ray=address, device=device)
    except (RunError, UserError) as error:
        print(f"{type(error).__name__}: {error}")


def print_error_of_experiment(address):
    try:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "plan.toml").write_text("seeds = 1\nsteps = 1\n[arms.base]")
            main.experiment(f"{folder}/plan.toml", f"{folder}/out", ray=address)
    except RunError as error:
        print(f"RunError: {error}")


if __name__ == "__main__":
    address, model = sys.argv[1:]
    ray.init(address, log_to_driver=False)
    other_job = OtherJob.remote()
    assert ray.get(other_job.is_running.remote())

    limits = ray_pool.SLOW_START_SECONDS, ray_pool.NO_WORKER_SECONDS
    ray_pool.SLOW_START_SECONDS, ray_pool.NO_WORKER_SECONDS = 0.1, 0.5
    print_error_of_selfplay(model, address, "cpu")
    print_error_of_experiment(address)
    ray_pool.SLOW_START_SECONDS, ray_pool.NO_WORKER_SECONDS = limits
    print_error_of_selfplay(model, address, "gpu")

    ray.kill(other_job)
    source.digest = lambda: "edited"
    print_error_of_selfplay(model, address, "cpu")
    print_error_of_experiment(address)
