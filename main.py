"""Kosumi's commands: `python main.py --help`, or `import main` for the same as functions."""

import sys

from rl_loop import *  # noqa: F403
from rl_loop import cli

if __name__ == "__main__":
    sys.exit(cli.main())
