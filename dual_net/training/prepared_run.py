"""Spares each training step the work of taking its fetches apart again.

The Estimator hands the same nest of fetches to `Session.run` in every step, which checks and
flattens it anew. A small network's step is short enough for that to matter.
"""

from collections.abc import Callable
from typing import Any


def prepare_steps(session: Any, hook: Any) -> None:
    """Has `session` plan a run once, for as long as its fetches, which include `hook`'s, repeat."""
    run = session.run
    planned_fetches: Any = None
    planned_run: Callable[[], Any]

    def run_as_planned(
        fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None
    ) -> Any:
        nonlocal planned_fetches, planned_run
        is_step = isinstance(fetches, dict) and hook in fetches
        if not is_step or feed_dict or (options and options.ListFields()):
            return run(fetches, feed_dict, options, run_metadata)
        if fetches != planned_fetches:
            planned_fetches, planned_run = fetches, session.make_callable(fetches)
        return planned_run()

    session.run = run_as_planned
