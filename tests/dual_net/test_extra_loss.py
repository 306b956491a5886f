import functools
import shutil

import numpy as np
import pytest
import tomli_w

import dual_net
import dual_net.network
import main
from dual_net import UserError, losses
from dual_net.data import input_fn, schema
from dual_net.directories.working_dir import WorkingDir
from kosumi_support import plugins
from kosumi_support.tf import tf
from selfplay.games.go.spec import go_spec


def constant_column(outputs, labels, planes):
    return 0 * outputs["value_logit"][:, None] + 2


@pytest.mark.parametrize(
    ("cost", "mean"), [([1.0, 5.0, 9.0], 4), ([[1.0], [5.0], [9.0]], 4), (2.0, 2)]
)
def test_an_extra_cost_is_a_weighted_mean_in_any_of_its_shapes(cost, mean):
    labels = {"weight": tf.constant([1.0, 3.0, 0.0])}
    assert losses.extra_cost(tf.constant(cost), labels, tf.ones(3), "mine").mean() == mean


def test_any_other_shape_is_refused():
    with pytest.raises(UserError, match="one cost for each example"):
        losses.extra_cost(tf.ones([3, 3]), {}, tf.ones(3), "mine")


def test_the_holdout_rows_of_a_mixed_file_reach_no_batch(tmp_path):
    arrays = schema.columns(schema.blank_rows(40, go_spec(5))) | {"holdout": np.arange(40) % 2}
    dual_net.write_records(tmp_path / "mixed.zz", arrays | {"score": arrays["holdout"]})
    batches = input_fn.shuffled_batches([tmp_path / "mixed.zz"], go_spec(5), batch_size=2)
    scores = [batch["score"] for batch in batches.take(40).as_numpy_iterator()]
    assert all(len(score) and not score.any() for score in scores)


@pytest.mark.slow
def test_a_model_is_validated_with_the_loss_that_it_learned_by(tiny, work, tmp_path, caplog):
    own = {"extra_loss": constant_column, "value_weight": 7, "outcome_share": 0.1}
    trained = main.train(work, tiny.games, steps=1, model_save_path=tmp_path / "model", **own)
    of_work, of_model = (main.validate(path, tiny.holdout) for path in (work, trained.model))
    assert of_model.loss == pytest.approx(of_work.loss)
    assert trained.costs["extra_cost"] == of_model.extra_cost == 2

    header = tmp_path / "model.json"
    header.write_text(header.read_text().replace("constant_column", "left_at_home"))
    assert main.validate(trained.model, tiny.holdout).loss == pytest.approx(of_work.loss - 2)
    assert "extra loss is left out" in caplog.text
    assert "extra_cost" not in main.train(work, tiny.games, steps=1, extra_loss="none").costs
    assert "extra_loss" not in main.inspect(work)["settings"]


def test_functions_without_a_name_of_their_own_are_told_apart():
    def scaled(factor):
        return lambda: factor

    functions = [scaled(1), scaled(2), lambda: 3, lambda: 4]
    names = [plugins.name_of(function) for function in functions]
    assert [plugins.call(name) for name in names] == [1, 2, 3, 4]
    assert plugins.name_of(functions[0]) == names[0]


def test_a_function_that_is_built_again_from_the_same_parts_keeps_its_name():
    def name_of(function):
        return plugins.name_of(function)

    def holding(value):
        return lambda: value

    for build in (holding, lambda value: functools.partial(print, end=value)):
        assert name_of(build(8)) == name_of(build(8)) != name_of(build(9))
        assert name_of(build(np.zeros(2))) != name_of(build(np.ones(2)))


def test_a_later_process_passes_a_nameless_network_again(tiny, tmp_path):
    work = shutil.copytree(tiny.work, tmp_path / "work")
    network = lambda *arguments: dual_net.network.residual_network(*arguments)  # noqa: E731
    as_released = f'network = "{__name__}:{network.__qualname__} as network"\n'
    values = WorkingDir.open(work).params
    (work / "estimator.toml").write_text(as_released + tomli_w.dumps(values))
    with pytest.raises(UserError, match="Pass it again"):
        main.validate(work, tiny.holdout)
    assert main.validate(work, tiny.holdout, network=network).step == 60


def with_a_branch_and_a_loop(outputs, labels, planes):
    zero = tf.map_fn(lambda logit: 0 * logit, outputs["value_logit"])
    return tf.cond(tf.reduce_sum(zero) > 1, lambda: zero, lambda: zero + 3)


def test_an_extra_loss_may_have_control_flow_with_the_single_threaded_executor(tiny, work):
    trained = main.train(work, tiny.games, steps=1, cores=1, extra_loss=with_a_branch_and_a_loop)
    assert trained.costs["extra_cost"] == pytest.approx(3)
