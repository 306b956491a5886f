"""A value target of your own: the n-step return, in place of Kosumi's λ-return.

PYTHONPATH=examples kosumi loop runs/n_step --targets n_step:five_steps --minutes 5
PYTHONPATH=examples kosumi experiment examples/n_step.toml runs/n_step_experiment
"""

import numpy as np


def n_step_targets(game, steps):
    """Each position learns the search's value of so many moves later, or else the outcome."""
    later = np.append(game.values, np.full(steps, game.outcome))
    return game.policies, later[steps:]


def five_steps(game):
    return n_step_targets(game, 5)


def twenty_steps(game):
    return n_step_targets(game, 20)
