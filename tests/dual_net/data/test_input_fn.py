import numpy as np
import pytest

from dual_net.data import input_fn, schema
from kosumi_support.tf import new_session, tf, tf1
from selfplay.games.go.spec import go_spec

SPEC = go_spec(5)


def numbered(first, count):
    rows = schema.blank_rows(count, SPEC)
    rows["score"] = np.arange(first, first + count)
    return rows


def test_each_run_takes_the_next_rows_until_they_end():
    with tf.Graph().as_default() as graph:
        batch = input_fn.batches_of(lambda: [numbered(0, 2), numbered(2, 1)], SPEC)
    with new_session(graph) as session:
        assert [session.run(batch)["score"].tolist() for _ in range(2)] == [[0, 1], [2]]
        with pytest.raises(tf.errors.OutOfRangeError):
            session.run(batch)


def symmetries_drawn(seed, as_dataset):
    """[2 steps, 64]: where a move that no symmetry keeps in place lands."""
    rows = numbered(0, 64)
    rows["pi"][:, 1] = rows["ownership"][:, 1] = rows["x"][:, 0, 1, 0] = 1
    with tf.Graph().as_default() as graph:
        tf1.set_random_seed(seed)
        if as_dataset:
            batches = tf.data.Dataset.from_tensors(schema.columns(rows)).repeat()
            turned = tf1.data.make_one_shot_iterator(input_fn.for_training(batches, SPEC))
            features, labels = turned.get_next()
        else:
            batch = input_fn.batches_of(lambda: [rows, rows], SPEC, batch_size=64)
            features, labels = input_fn.for_training(batch, SPEC)
    with new_session(graph) as session:
        steps = [session.run(features | labels) for _ in range(2)]
    for step in steps:
        assert np.array_equal(step["x"][..., 0].reshape(64, -1), step["pi"][:, :-1])
        assert np.array_equal(step["ownership"] == 1, step["pi"][:, :-1])
    return np.array([step["pi"].argmax(axis=1) for step in steps])


@pytest.mark.parametrize("as_dataset", [False, True])
def test_symmetries_differ_by_position_and_step_and_follow_the_seed(as_dataset):
    first, again, other = (symmetries_drawn(seed, as_dataset) for seed in (1, 1, 2))
    assert len(np.unique(first)) == 8
    assert not np.array_equal(*first)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
