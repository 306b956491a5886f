"""The policy/value network: training, validation, export, records and inference.

TensorFlow is imported when a name that needs it is first used.
"""

from typing import TYPE_CHECKING

from dual_net import lazy
from dual_net.errors import RunError, UserError

if TYPE_CHECKING:
    from dual_net.arrays import read_records, write_records
    from dual_net.bootstrapping import bootstrap
    from dual_net.estimator import model_fn
    from dual_net.exporting import export_model
    from dual_net.fitting import make_estimator
    from dual_net.input_fn import make_input_fn
    from dual_net.training import train
    from dual_net.validation import validate

__all__ = [
    "RunError",
    "UserError",
    "bootstrap",
    "export_model",
    "make_estimator",
    "make_input_fn",
    "model_fn",
    "read_records",
    "train",
    "validate",
    "write_records",
]

__getattr__ = lazy.attributes(
    __name__,
    {
        "bootstrap": "bootstrapping",
        "export_model": "exporting",
        "make_estimator": "fitting",
        "make_input_fn": "input_fn",
        "model_fn": "estimator",
        "read_records": "arrays",
        "train": "training",
        "validate": "validation",
        "write_records": "arrays",
    },
)
