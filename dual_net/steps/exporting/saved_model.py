"""Has the Estimator export a SavedModel."""

import os
import tempfile
from pathlib import Path
from typing import Any

from dual_net import estimator, inference_graph
from dual_net.steps import stored_weights
from dual_net.training import checkpoints, tf_config
from kosumi_support import file_system, files
from kosumi_support.errors import DISK_ADVICE
from kosumi_support.file_system import AnyPath
from kosumi_support.tf import plain_errors, session_config, tf, tf1


@plain_errors(DISK_ADVICE)
def write(source: stored_weights.StoredWeights, path: AnyPath) -> None:
    network = source.snapshot.network

    def serving_input_receiver_fn() -> Any:
        planes = tf1.placeholder(
            tf.float32, [None, *network.spec.input_shape], inference_graph.INPUT
        )
        return tf.estimator.export.ServingInputReceiver(
            {"x": planes}, {inference_graph.INPUT: planes}
        )

    # It is made on the local disk, since the Estimator renames a directory, which ram:// cannot.
    with tempfile.TemporaryDirectory(prefix="kosumi-") as local, tf_config.ignored():
        config = tf.estimator.RunConfig(session_config=session_config(1))
        exporting = tf.estimator.Estimator(estimator.model_fn, local, config, network.as_dict())
        written = exporting.export_saved_model(
            local, serving_input_receiver_fn, checkpoint_path=checkpoints.plain(source.prefix)
        )
        made = Path(os.fsdecode(written))
        parent = path.absolute().parent if isinstance(path, Path) else path.parent
        with files.scratch_dir(parent) as scratch:
            for file in files.walk(made):
                files.write(scratch / "draft" / file.relative_to(made), file.read_bytes())
            file_system.remove_tree(path)
            file_system.rename(scratch / "draft", path)
            file_system.sync(parent)
