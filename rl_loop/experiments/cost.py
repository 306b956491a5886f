"""A rough forecast of an experiment's time, from the arithmetic of its networks."""

import math
from collections.abc import Sequence

from dual_net import growth
from dual_net.settings import NetworkSettings, TrainSettings
from rl_loop.experiments.arms import Arm
from rl_loop.experiments.plan import Plan
from rl_loop.experiments.trials import Trial

# For one core with AVX-512. One with AVX2 alone takes about three times as long.
MULTIPLY_ADDS_A_SECOND = 150e9
EVALUATION_OVERHEAD_SECONDS = 25e-6
EVALUATIONS_TO_A_SAMPLE = 5
START_MINUTES = 0.2
SLICE_GROWTH = 1.05


def _evaluation_seconds(network: NetworkSettings) -> float:
    multiply_adds = network.spec.points * 9 * network.channels**2 * (2 * network.blocks + 1)
    return EVALUATION_OVERHEAD_SECONDS + multiply_adds / MULTIPLY_ADDS_A_SECOND


def _samples_allowed(arm: Arm, training: TrainSettings) -> float:
    steps, budget = arm.budget.steps or math.inf, arm.budget
    if budget.generations:
        step, loop = 0, arm.settings.loop
        for _ in range(min(budget.generations, 1000)):
            step += loop.steps_in_generation(step * training.batch_size, training.batch_size)
        steps = min(steps, step)
    positions = (budget.games or math.inf) * arm.game.spec.game_length
    return min(steps * training.batch_size, positions * training.reuse)


def run_of(arm: Arm) -> tuple[float, NetworkSettings]:
    """The processor's minutes for one run, and the network that it should end with."""
    full, training = arm.settings.network, arm.settings.training
    play, budget = arm.settings.play, arm.budget
    most_minutes = min(budget.cpu_minutes or math.inf, arm.cores * (budget.minutes or math.inf))
    most_samples, samples, minutes = _samples_allowed(arm, training), 0, START_MINUTES
    network = growth.scheduled(0, full, training)
    network = growth.larger(network, arm.inherited_network or network)
    while samples < most_samples and minutes < most_minutes:
        network = growth.larger(network, growth.scheduled(samples, full, training))
        readouts = play.readouts_after(training.inherited_samples + samples, full.spec)
        evaluations = readouts / training.reuse
        more = int((SLICE_GROWTH - 1) * samples) + training.batch_size
        seconds = more * (evaluations + EVALUATIONS_TO_A_SAMPLE) * _evaluation_seconds(network)
        samples, minutes = samples + more, minutes + seconds / 60
    return min(minutes, most_minutes), network


def minutes_for(plan: Plan, due: Sequence[Trial], at_once: int, cores: int) -> tuple[float, float]:
    """By the clock: for training the trials that are due, and for rating them."""
    runs, lanes = {arm.name: run_of(arm) for arm in plan.arms}, [0.0] * at_once
    settings, rating_seconds = plan.settings, 0.0
    games = settings.rating_games * (1 + (settings.rating_points - 1) / 4)
    for trial in due:
        minutes, network = runs[trial.arm.name]
        lanes[lanes.index(min(lanes))] += minutes / trial.arm.cores + START_MINUTES / 2
        own_moves = games * network.spec.game_length / 2
        rating_seconds += own_moves * settings.rating_readouts * _evaluation_seconds(network)
    return max(lanes), rating_seconds / 60 / cores
