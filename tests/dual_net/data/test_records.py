import logging
import shutil
import zlib

import numpy as np
import pytest

import dual_net
import main
from dual_net import UserError
from dual_net.data import tfrecord_reader
from kosumi_support.tf import tf
from tests.helpers import plain_examples, write_minigo_records

DAMAGE = {
    "empty": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "without its checksum": lambda data: data[:-2],
    "bit-flipped": lambda data: data[:900] + bytes([data[900] ^ 4]) + data[901:],
    "zeroed": lambda data: bytes(4096),
    "joined": lambda data: data + data,
    "torn inside": lambda data: zlib.compress(zlib.decompress(data)[:-9]),
    "huge record": lambda data: zlib.compress(b"\xff" * 100),
    "text": lambda data: b"These are not records.",
}


def test_each_damaged_file_is_named_once_and_skipped(tiny, work, tmp_path, caplog):
    records = shutil.copytree(tiny.games, tmp_path / "records")
    whole = next(records.iterdir()).read_bytes()
    for name, damage in DAMAGE.items():
        (records / f"{name}.tfrecord.zz").write_bytes(damage(whole))
    with caplog.at_level(logging.WARNING, "kosumi"):
        assert main.train(work, records, steps=2).steps == 2
    assert [caplog.text.count(f"/{name}.tfrecord.zz") for name in DAMAGE] == [1] * len(DAMAGE)
    result = main.validate(work, records)
    assert result.examples == len(plain_examples(tiny.games))
    assert len(result.skipped_files) == len(DAMAGE)
    with pytest.raises(UserError, match="No record file"):
        main.validate(work, records / "empty.tfrecord.zz")


@pytest.mark.parametrize("compression", ["", "ZLIB", "GZIP"])
def test_the_checker_reads_what_tensorflow_wrote(tmp_path, compression):
    written = [np.random.default_rng(0).bytes(size) for size in (0x9C78, 0, 3 << 20, 7)]
    with tf.io.TFRecordWriter(str(tmp_path / "file"), compression) as writer:
        for record in written:
            writer.write(record)
    assert list(tfrecord_reader.records(tmp_path / "file")) == written


def test_records_of_a_later_release_or_another_compression_are_refused(agz, tmp_path):
    dual_net.write_records(tmp_path / "later.zz", {"format_version": [2]})
    with pytest.raises(UserError, match="format version 2"):
        main.validate(agz.model, tmp_path / "later.zz")
    with pytest.raises(UserError, match="not compressed with ZLIB"):
        main.validate(agz.model, write_minigo_records(tmp_path / "plain", 2, compression=""))


def test_named_arrays_come_back_as_they_went(tmp_path):
    random = np.random.default_rng(0)
    arrays = {
        "image": random.integers(-9, 9, (6, 2, 3), np.int16),
        "precise": random.random(6),
        "rough": random.random(6, np.float32),
        "large": np.arange(6, dtype=np.uint64) << 61,
        "count": np.arange(6),
        "mask": random.random((6, 4)) < 0.5,
        "name": np.array(["a", "碁", "", "d", "e", "f"]),
    }
    for part, rows in enumerate((slice(4), slice(4, 6))):
        dual_net.write_records(
            tmp_path / f"{part}.tfrecord.zz", {k: v[rows] for k, v in arrays.items()}
        )
    found = next(dual_net.read_records(tmp_path, list(arrays)).batch(9).as_numpy_iterator())
    assert [name.decode() for name in found.pop("name")] == arrays.pop("name").tolist()
    for name, wanted in arrays.items():
        assert found[name].dtype == wanted.dtype
        assert np.array_equal(found[name], wanted)
    assert dual_net.read_records(tmp_path, ["count"]).element_spec.keys() == {"count"}
    with pytest.raises(UserError, match="no feature 'cuont'"):
        dual_net.read_records(tmp_path, ["cuont"])


@pytest.mark.parametrize(
    "arrays", [{}, {"a": [1], "b": [1, 2]}, {"a": 1}, {"a": [None]}, {"x": [[0.5]]}, {"a": []}]
)
def test_arrays_that_cannot_be_stored_write_nothing(tmp_path, arrays):
    with pytest.raises(UserError):
        dual_net.write_records(tmp_path / "bad.tfrecord.zz", arrays)
    assert not list(tmp_path.iterdir())


def test_an_ownership_of_nan_is_stored_as_absent_and_comes_back(tmp_path):
    ownership = np.array([[np.nan] * 25, [1] * 25, [np.nan] * 25])
    arrays = {"x": np.zeros((3, 5, 5, 21)), "pi": np.zeros((3, 26)), "ownership": ownership}
    dual_net.write_records(tmp_path / "gaps.zz", arrays)
    found = next(dual_net.read_records(tmp_path, ["ownership"]).batch(3).as_numpy_iterator())
    np.testing.assert_array_equal(found["ownership"], ownership)
    ownership[1, 0] = np.nan
    with pytest.raises(UserError, match="at every point, or at none"):
        dual_net.write_records(tmp_path / "bad.zz", arrays)
