"""Kosumi's commands: `python main.py --help`, or `import main` for the same as functions."""

import sys

import rl_loop
from rl_loop import cli

__all__ = rl_loop.__all__
__getattr__ = rl_loop.__getattr__

if __name__ == "__main__":
    sys.exit(cli.main())
