"""Records are written without TensorFlow, and TensorFlow is the judge of them."""

import dataclasses
import json
import subprocess
import sys
import zlib

import hypothesis
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dual_net.data import schema, serialization, tfrecord_writer
from kosumi_support.tf import tf
from selfplay.games.go.spec import go_spec
from tests.helpers import ROOT

GO = go_spec(5)
OTHER = dataclasses.replace(GO, name="other", has_score=False, has_ownership=False)


def parsed(serialized):
    features = tf.train.Example.FromString(serialized).features.feature
    return {name: list(getattr(f, f.WhichOneof("kind")).value) for name, f in features.items()}


def random_rows(spec):
    random, rows = np.random.default_rng(0), schema.blank_rows(4, spec)
    for column in schema.columns(rows).values():
        column[...] = random.integers(-1, 2, column.shape)
    return rows


@pytest.mark.parametrize("game_id", [0, 127, 128, 2**63 - 1, -5])
def test_a_games_rows_become_examples_without_their_absent_targets(game_id):
    rows = random_rows(GO)
    rows["ownership"][1] = rows["score"][1] = rows["search_value"][2] = np.nan
    found = [parsed(example) for example in serialization.serialize(rows, game_id, GO, True)]
    wanted = [
        {
            "format_version": [1],
            "feature_set": [GO.plane_set.encode()],
            "holdout": [1],
            "game": [game_id],
            "x": [row["x"].tobytes()],
            "pi": [row["pi"].tobytes()],
            "ownership": [np.nan_to_num(row["ownership"]).astype(np.int8).tobytes()],
            **{name: [row[name]] for name in ("outcome", "score", "search_value", "weight")},
            "custom_value": [row["custom_value"]],
        }
        for row in rows
    ]
    del wanted[1]["ownership"], wanted[1]["score"], wanted[2]["search_value"]
    assert found == wanted
    assert not list(serialization.serialize(rows[:0], game_id, GO, True))


def test_another_game_states_its_layout():
    found = parsed(next(serialization.serialize(random_rows(OTHER), 1, OTHER, False)))
    layout = {"x": ["uint8", list(GO.input_shape)], "pi": ["float32", [GO.moves]]}
    assert json.loads(found["layout"][0]) == layout
    assert not {"ownership", "score"} & found.keys()


def test_tensorflow_reads_the_file_and_accepts_its_checksums(tmp_path):
    random = np.random.default_rng(0)
    written = [random.bytes(size) for size in (0, 3 << 20, *range(600))]
    tfrecord_writer.write(tmp_path / "file", [tfrecord_writer.encode(written)])
    stored = tf.data.TFRecordDataset(str(tmp_path / "file"), "ZLIB")
    assert list(stored.as_numpy_iterator()) == written


def test_selfplay_needs_no_tensorflow(tiny, tmp_path):
    script = """if True:
        import sys, main
        assert main.selfplay(sys.argv[1], sys.argv[2], games=2, readouts=2, workers=1).positions
        assert "tensorflow" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script, tiny.first, tmp_path], cwd=ROOT, check=True)
    assert list(tmp_path.glob("*.tfrecord.zz"))


@hypothesis.settings(max_examples=25)
@given(st.lists(st.lists(st.binary() | st.just(b"\xff" * 70_000), max_size=3), max_size=4))
def test_parts_that_were_compressed_apart_make_one_standard_stream(tmp_path_factory, parts):
    path = tmp_path_factory.getbasetemp() / "parts"
    records = [record for part in parts for record in part]
    tfrecord_writer.write(path, map(tfrecord_writer.encode, parts))
    with tf.io.TFRecordWriter(f"{path}.plain") as writer:
        for record in records:
            writer.write(record)
    assert zlib.decompress(path.read_bytes()) == path.with_suffix(".plain").read_bytes()
