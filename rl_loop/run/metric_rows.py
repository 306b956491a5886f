"""A run's metrics as the rows of a table."""

from collections.abc import Mapping
from typing import Any

from kosumi_support import files
from kosumi_support.public import public
from rl_loop.run import metrics
from rl_loop.run.directory import RunDir


@public
def read_metrics(run_dir: files.PathLike) -> list[dict[str, Any]]:
    """A row for each generation, as `pandas.DataFrame` takes them.

    All rows have the same keys, and hold None for what was not measured. A nested key of
    metrics.jsonl is joined to its parent's, as in `train_loss` and `seconds_wait`.
    """
    run = RunDir.open(files.local_run_dir(run_dir))
    rows = [_flat(line) for line in metrics.read(run.metrics)]
    columns = dict.fromkeys(key for row in rows for key in row)
    return [{column: row.get(column) for column in columns} for row in rows]


def _flat(line: Mapping[str, Any]) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for key, value in line.items():
        if isinstance(value, Mapping):
            row |= {f"{key}_{part}": each for part, each in value.items()}
        elif value is not None:
            row[key] = value
    return row
