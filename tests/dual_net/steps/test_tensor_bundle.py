"""Checkpoints as Kosumi reads and writes them, against TensorFlow's own reader and writer."""

import numpy as np
import pytest

from dual_net import UserError
from dual_net.steps import checkpoints, tensor_bundle
from dual_net.support.path_kinds import file_of
from dual_net.support.tf import tf, tf1


def arrays_of_every_type():
    random = np.random.default_rng(0)
    return {
        f"scope/{np.dtype(dtype).name}/é{shape}": random.integers(0, 99, shape).astype(dtype)
        for dtype in tensor_bundle.TYPES.values()
        for shape in ((), (3,), (2, 0), (2, 130, 3))
    }


def save_with_tensorflow(arrays, prefix):
    tf.raw_ops.SaveV2(
        prefix=str(prefix),
        tensor_names=list(arrays),
        shape_and_slices=[""] * len(arrays),
        tensors=[tf.constant(array) for array in arrays.values()],
    )


def assert_same(found, wanted):
    assert found.keys() == wanted.keys()
    for name, array in wanted.items():
        assert (found[name].dtype, found[name].shape) == (array.dtype, array.shape)
        assert found[name].tobytes() == array.tobytes()


def test_tensorflow_reads_what_was_written(tmp_path):
    arrays = arrays_of_every_type() | {"transposed": np.arange(6.0).reshape(2, 3).T}
    checkpoints.write(arrays, tmp_path / "ours")
    reader = tf1.train.NewCheckpointReader(str(tmp_path / "ours"))
    assert_same({n: reader.get_tensor(n) for n in reader.get_variable_to_shape_map()}, arrays)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "ours.data-00000-of-00001",
        "ours.index",
    ]


def test_what_tensorflow_wrote_is_read_with_several_shards_and_blocks(tmp_path):
    # The names are long so that the index needs several blocks.
    many = {f"{number}{'x' * 1000}": np.float32(number) for number in range(600)}
    parts = {tmp_path / "first": arrays_of_every_type(), tmp_path / "second": many}
    for prefix, arrays in parts.items():
        save_with_tensorflow(arrays, prefix)
    tf.raw_ops.MergeV2Checkpoints(
        checkpoint_prefixes=list(map(str, parts)), destination_prefix=str(tmp_path / "merged")
    )
    assert (tmp_path / "merged.data-00001-of-00002").exists()
    assert_same(checkpoints.read(tmp_path / "merged"), arrays_of_every_type() | many)


@pytest.mark.parametrize("ending", [tensor_bundle.INDEX, tensor_bundle.DATA])
def test_no_cut_and_no_flipped_bit_gives_other_weights(tmp_path, ending):
    arrays, prefix = {"kernel": np.ones((2, 3), np.float32), "step": np.int64(7)}, tmp_path / "m"
    checkpoints.write(arrays, prefix)
    path = file_of(prefix, ending)
    whole = path.read_bytes()
    for offset, byte in enumerate(whole):
        path.write_bytes(whole[:offset])
        with pytest.raises(UserError, match="damaged or missing"):
            checkpoints.read(prefix)
        path.write_bytes(whole[:offset] + bytes([byte ^ 1 << offset % 8]) + whole[offset + 1 :])
        try:
            found = checkpoints.read(prefix)
        except UserError:
            continue
        assert ending == tensor_bundle.INDEX  # Nothing reads the padding in its footer.
        assert_same(found, arrays)
    path.unlink()
    with pytest.raises(UserError, match="damaged or missing"):
        checkpoints.read(prefix)
