"""The policy/value network: training, validation, export, records and inference.

TensorFlow is imported when a name that needs it is first used.
"""

from typing import TYPE_CHECKING

from kosumi_support import lazy
from kosumi_support.errors import RunError, UserError

if TYPE_CHECKING:
    from dual_net.data.arrays import read_records, write_records
    from dual_net.data.input_fn import make_input_fn
    from dual_net.estimator import model_fn
    from dual_net.steps.bootstrap import bootstrap
    from dual_net.steps.export import export_model
    from dual_net.steps.train import train
    from dual_net.steps.validate import validate
    from dual_net.training.training_loop import make_estimator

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
        "bootstrap": "dual_net.steps.bootstrap",
        "export_model": "dual_net.steps.export",
        "make_estimator": "dual_net.training.training_loop",
        "make_input_fn": "dual_net.data.input_fn",
        "model_fn": "dual_net.estimator",
        "read_records": "dual_net.data.arrays",
        "train": "dual_net.steps.train",
        "validate": "dual_net.steps.validate",
        "write_records": "dual_net.data.arrays",
    },
)
