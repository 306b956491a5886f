"""Trains OpenSpiel's AlphaZero on Connect Four, and prints a line of JSON for each checkpoint.

The line has its age and its move in each position. This runs in a Python of its own, which has the
packages of requirements.txt and no Kosumi.
"""

import argparse
import functools
import json
import signal
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pyspiel
from open_spiel.python.algorithms.alpha_zero import alpha_zero, model_linen

PLANES, ROWS, COLUMNS = 3, 6, 7

# These are the defaults of OpenSpiel's own example, with three changes. The width and the processes
# suit one core, moves are sampled for longer than in its tic-tac-toe, and the learning rate did
# best in trials.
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


def weights_of(model):
    return {"params": model._state.params, "batch_stats": model._state.batch_stats}


def compiled_inference(model, observation, legal):
    """The same answer as the library's own method, which runs uncompiled and is far slower."""
    if not hasattr(model, "compiled"):
        model.compiled = jax.jit(functools.partial(model._state.apply_fn, training=False))
    outputs = model.compiled(weights_of(model), observation.astype(np.float32))
    logits, value = map(np.asarray, outputs)
    policy = np.where(legal, np.exp(logits - logits.max()), 0)
    return value, policy / policy.sum()


class MoversView(model_linen.AlphaZeroModel):
    """Shows the network the board as the player to move sees it, which is how Kosumi's sees it.

    The library's planes and value are the first player's, so its network would have to count the
    discs to know whose turn it is. It also takes the last axis for its channels, not the first.
    """

    def __post_init__(self):
        self.input_shape = ROWS, COLUMNS, PLANES
        super().__post_init__()

    def __call__(self, observations, training):
        first, second, empty = observations.reshape(PLANES, ROWS, COLUMNS)
        first_to_move = first.sum() == second.sum()
        own, other = (
            jnp.where(first_to_move, first, second),
            jnp.where(first_to_move, second, first),
        )
        logits, value = super().__call__(jnp.stack([own, other, empty], -1), training)
        return logits, jnp.where(first_to_move, value, -value)


# Its actors import this file anew, and so get these too. A new model would compile again.
model_linen.AlphaZeroModel = MoversView
model_linen.Model.inference = compiled_inference
jax.clear_caches = lambda: None


def train(config: alpha_zero.Config, minutes: float) -> None:
    signal.signal(signal.SIGALRM, signal.default_int_handler)  # It has no budget, but ends on ^C.
    signal.alarm(round(60 * minutes))
    alpha_zero.alpha_zero(config)


def inputs_after(game: pyspiel.Game, moves: str) -> tuple[np.ndarray, list[int]]:
    state = game.new_initial_state()
    for column in moves:
        state.apply_action(int(column) - 1)
    return np.array(state.observation_tensor()), state.legal_actions_mask()


def print_chosen_columns(config: alpha_zero.Config, games: list[str]) -> None:
    game = pyspiel.load_game(config.game)
    shapes = {"observation_shape": game.observation_tensor_shape(), "output_size": COLUMNS}
    model = alpha_zero._init_model_from_config(config.replace(**shapes))
    inputs = (inputs_after(game, moves) for moves in games)
    observations, legal = map(np.array, zip(*inputs, strict=True))
    apply = functools.partial(model._state.apply_fn, training=False)
    apply_to_all = jax.jit(jax.vmap(apply, in_axes=(None, 0)))
    for line in map(json.loads, (Path(config.path) / "learner.jsonl").read_text().splitlines()):
        model.load_checkpoint(line["step"])
        logits, _ = apply_to_all(weights_of(model), observations)
        columns = np.where(legal, logits, -np.inf).argmax(1) + 1
        print(json.dumps({"seconds": line["time_rel"], "columns": columns.tolist()}))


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
    print_chosen_columns(config, games)


if __name__ == "__main__":
    main()
