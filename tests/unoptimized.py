"""Importing this turns TensorFlow's graph optimiser off. As a program, it is then `main.py`.

Training the built-in network does without it anyway. In the other sessions, it would take much of a
short test's time. `make wheel` and the test of a full disk have the usual sessions.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from kosumi_support import machine

machine.collect_garbage_seldom()

import kosumi_support.tf  # noqa: E402 - the line above makes this import quicker


def session_config(threads, on_gpu=False, usual=kosumi_support.tf.session_config):
    config = usual(threads, on_gpu)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    return config


kosumi_support.tf.session_config = session_config

if __name__ == "__main__":
    from rl_loop import cli

    sys.exit(cli.main())
