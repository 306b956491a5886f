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

VERSION = "0.1.0"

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
        "bootstrap": "dual_net.bootstrapping",
        "export_model": "dual_net.exporting",
        "make_estimator": "dual_net.fitting",
        "make_input_fn": "dual_net.input_fn",
        "model_fn": "dual_net.estimator",
        "read_records": "dual_net.arrays",
        "train": "dual_net.training",
        "validate": "dual_net.validation",
        "write_records": "dual_net.arrays",
    },
)
