from unittest import mock

from dual_net.training.prepared_run import prepare_steps
from kosumi_support.tf import new_session, tf, tf1


def test_a_step_is_planned_once_and_any_other_run_goes_as_usual():
    with tf.Graph().as_default() as graph:
        count, stride = tf.Variable(0), tf1.placeholder_with_default(1, [])
        step = count.assign_add(stride)
    with new_session(graph) as session:
        session.make_callable = mock.Mock(wraps=session.make_callable)
        prepare_steps(session, "hook")
        session.run(count.initializer)
        no_options = tf1.RunOptions()
        steps = [session.run({"hook": [step]}, None, no_options)["hook"] for _ in range(3)]
        assert (steps, session.make_callable.call_count) == ([[1], [2], [3]], 1)
        assert session.run({"hook": [step]}, {stride: 10}) == {"hook": [13]}
        assert session.run({"hook": [stride]}) == {"hook": [1]}

        trace, tracing = tf1.RunMetadata(), tf1.RunOptions(trace_level=1)
        assert session.run({"hook": [step]}, None, tracing, trace) == {"hook": [14]}
        assert trace.step_stats.dev_stats
