"""Trains OpenSpiel's AlphaZero on Connect Four, and prints its move in each position.

This runs in a Python of its own, which has the packages of requirements.txt and no Kosumi.
"""

import argparse
import json
import signal
from pathlib import Path

import jax
import numpy as np
import pyspiel
from open_spiel.python.algorithms.alpha_zero import alpha_zero, model_linen

PLANES, ROWS, COLUMNS = 3, 6, 7

# The defaults of OpenSpiel's own example, but for a network and a buffer that suit one core, and
# for the learning rate, which did best in five short trials.
SETTINGS = {
    "game": "connect_four",
    "nn_api_version": "linen",
    "nn_model": "resnet",
    "nn_width": 32,
    "nn_depth": 2,
    "learning_rate": 3e-3,
    "weight_decay": 1e-4,
    "decouple_weight_decay": False,
    "train_batch_size": 128,
    "replay_buffer_size": 2**13,
    "replay_buffer_reuse": 4,
    "max_simulations": 40,
    "uct_c": 1.41,
    "policy_alpha": 1.0,
    "policy_epsilon": 0.25,
    "temperature": 1,
    "temperature_drop": 10,
    "actors": 1,
    "evaluators": 0,
    "evaluation_window": 50,
    "eval_levels": 7,
    "checkpoint_freq": 1,
    "max_steps": 0,
    "observation_shape": None,
    "output_size": None,
    "verbose": False,
    "quiet": True,
}


def compiled_inference(model, observation, legal):
    """The same answer as the library's own method, which runs uncompiled and is far slower."""
    state = model._state
    if not hasattr(model, "compiled"):
        model.compiled = jax.jit(lambda weights, x: state.apply_fn(weights, x, training=False))
    weights = {"params": state.params, "batch_stats": state.batch_stats}
    logits, value = map(np.asarray, model.compiled(weights, observation.astype(np.float32)))
    policy = np.where(legal, np.exp(logits - logits.max()), 0)
    return value, policy / policy.sum()


class PlanesLast(model_linen.AlphaZeroModel):
    """Moves the planes last, since the library's network takes the last axis for its channels."""

    def __post_init__(self):
        self.input_shape = ROWS, COLUMNS, PLANES
        super().__post_init__()

    def __call__(self, observations, training):
        planes = observations.reshape(PLANES, ROWS, COLUMNS)
        return super().__call__(planes.transpose(1, 2, 0), training)


# Its actors import this file anew, and so get these too. A new model would compile again.
model_linen.AlphaZeroModel = PlanesLast
model_linen.Model.inference = compiled_inference
jax.clear_caches = lambda: None


def train(config: alpha_zero.Config, minutes: float) -> None:
    signal.signal(signal.SIGALRM, signal.default_int_handler)  # It has no budget, but ends on ^C.
    signal.alarm(round(60 * minutes))
    alpha_zero.alpha_zero(config)


def chosen_columns(config: alpha_zero.Config, games: list[str]) -> list[int]:
    game = pyspiel.load_game(config.game)
    shapes = {"observation_shape": game.observation_tensor_shape(), "output_size": COLUMNS}
    model = alpha_zero._init_model_from_config(config.replace(**shapes))
    last_line = (Path(config.path) / "learner.jsonl").read_text().splitlines()[-1]
    model.load_checkpoint(json.loads(last_line)["step"])
    columns = []
    for moves in games:
        state = game.new_initial_state()
        for column in moves:
            state.apply_action(int(column) - 1)
        _, policy = model.inference(
            np.array(state.observation_tensor()), state.legal_actions_mask()
        )
        columns.append(int(policy.argmax()) + 1)
    return columns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("positions", type=Path)
    parser.add_argument("run_dir", type=Path, help="it is trained, unless it exists")
    parser.add_argument("minutes", type=float)
    parser.add_argument("changes", type=json.loads, help="to the settings, as JSON")
    options = parser.parse_args()
    config = alpha_zero.Config(**SETTINGS | options.changes, path=str(options.run_dir.resolve()))
    if not options.run_dir.exists():
        train(config, options.minutes)
    games = [json.loads(line)["moves"] for line in options.positions.read_text().splitlines()]
    print(json.dumps(chosen_columns(config, games)))


if __name__ == "__main__":
    main()
