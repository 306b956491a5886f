"""Prints the samples a second of a training step alone, with a constant batch.

It uses public names only, so that it can measure any checkout: the one in the current directory.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time

import numpy as np

WARM_UP_STEPS = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("blocks", type=int)
    parser.add_argument("channels", type=int)
    parser.add_argument("--batch_size", type=int, default=128)
    parser.add_argument("--threads", type=int, default=1, help="within each operation")
    parser.add_argument("--cores", type=int, default=1, help="of the fast trunk")
    parser.add_argument("--replicas", type=int, default=1, help="of MirroredStrategy, on CPUs")
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--precision", default="auto")
    options = parser.parse_args()
    sys.path.insert(0, os.getcwd())
    import dual_net

    make_estimator = dual_net.make_estimator  # This imports TensorFlow as Kosumi sets it up.
    import tensorflow as tf

    times, count = [], options.batch_size // options.replicas

    class Timer(tf.estimator.SessionRunHook):
        def after_run(self, *_: object) -> None:
            times.append(time.perf_counter())

    def input_fn() -> object:
        random = np.random.default_rng(0)
        planes = random.integers(0, 2, (count, 9, 9, 21), np.uint8)
        labels = {name: random.uniform(-1, 1, count) for name in ("outcome", "score")}
        labels["pi"] = random.dirichlet(np.ones(82), count)
        labels["ownership"] = random.uniform(-1, 1, (count, 81))
        if options.replicas > 1:  # A strategy takes only a Dataset.
            labels = {name: np.float32(label) for name, label in labels.items()}
            return tf.data.Dataset.from_tensors(({"x": planes}, labels)).repeat()
        # Variables, since TensorFlow would fold whatever follows from constants.
        held = {"trainable": False, "collections": [tf.compat.v1.GraphKeys.LOCAL_VARIABLES]}
        return {"x": tf.compat.v1.Variable(planes, **held)}, {
            name: tf.compat.v1.Variable(np.float32(label), **held) for name, label in labels.items()
        }

    threads = tf.compat.v1.ConfigProto(
        intra_op_parallelism_threads=options.threads,
        inter_op_parallelism_threads=options.replicas if options.replicas > 1 else -1,
        device_count={"CPU": options.replicas},
    )
    with tf.Graph().as_default():
        devices = [f"/cpu:{index}" for index in range(options.replicas)]
        strategy = tf.compat.v1.distribute.MirroredStrategy(devices) if devices[1:] else None
    config = tf.estimator.RunConfig(
        session_config=threads,
        train_distribute=strategy,
        save_checkpoints_secs=None,
        save_summary_steps=0,
    )
    with tempfile.TemporaryDirectory() as work:
        dual_net.bootstrap(work, blocks=options.blocks, channels=options.channels)
        steps = WARM_UP_STEPS + options.steps
        params = make_estimator(work).params | {
            "cores": lambda: options.cores,
            "precision": options.precision,
        }
        tf.estimator.Estimator(dual_net.model_fn, work, config, params).train(
            input_fn, [Timer()], steps
        )
    print(options.batch_size / statistics.median(np.diff(times[WARM_UP_STEPS:])))


if __name__ == "__main__":
    main()
