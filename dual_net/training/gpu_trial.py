"""A program that takes a real training step on each GPU, to see whether TensorFlow can use them.

TensorFlow also lists a GPU that is newer than its kernels, and then fails or compiles for half an
hour. `python -m dual_net.training.gpu_trial` exits with status 0 if the step works. Otherwise the
first line that it prints says why not.
"""

import sys

import numpy as np

from dual_net import estimator
from dual_net.data import input_fn, schema
from dual_net.settings import NetworkSettings
from kosumi_support.errors import RunError
from kosumi_support.tf import plain_errors, session_config, tf, tf1

NETWORK = NetworkSettings(board_size=5, blocks=3, channels=8)  # It has every kind of layer.
BATCH_SIZE = 8


def take_a_step(gpu: int = 0) -> None:
    with tf.Graph().as_default(), tf.device(f"/gpu:{gpu}"), plain_errors():
        columns = schema.columns(schema.blank_rows(BATCH_SIZE, NETWORK.spec))
        features, labels = input_fn.split({name: tf.constant(c) for name, c in columns.items()})
        params = NETWORK.as_dict() | {"on_gpu": True}
        spec = estimator.model_fn(features, labels, tf.estimator.ModeKeys.TRAIN, params)
        with tf1.Session(config=session_config(threads=1, gpus=gpu + 1)) as session:
            session.run(tf1.global_variables_initializer())
            session.run(spec.train_op)
            if not np.isfinite(session.run(spec.loss)):
                raise RunError("The loss is not finite after one step")


if __name__ == "__main__":
    if not (count := len(tf.config.list_physical_devices("GPU"))):
        sys.exit("TensorFlow lists no GPU")
    try:
        for index in range(count):
            take_a_step(index)
    except RunError as error:
        sys.exit(str(error))
