"""TF_CONFIG, and file systems other than the local one."""

import json
import shlex
import subprocess
import sys

import pytest
import tensorflow as tf

import main
from dual_net import UserError
from kosumi_support import files
from tests.helpers import ISOLATED, MAIN, ROOT, TINY, needs_isolation

CLUSTER = {"chief": ["127.0.0.1:2221"], "worker": ["127.0.0.1:2222"], "ps": ["127.0.0.1:2223"]}
PEERS = {"chief": CLUSTER["chief"], "worker": CLUSTER["worker"]}
IMPATIENT = [
    sys.executable,
    "-c",
    f"import sys; sys.path.insert(0, {str(ROOT)!r}); from dual_net.training import tf_config; "
    "from rl_loop import cli; tf_config.PATIENCE_SECONDS = 20; sys.exit(cli.main(sys.argv[1:]))",
]


def tf_config(task, cluster=CLUSTER):
    return json.dumps({"cluster": cluster, "task": {"type": task, "index": 0}})


@needs_isolation  # TensorFlow's servers listen on every interface that they find.
@pytest.mark.slow
def test_a_chief_a_worker_and_a_parameter_server_train_together(tiny, work, tmp_path):
    def task(name):
        words = [
            *MAIN,
            "train",
            work,
            tiny.games,
            "--max_steps=200",
            "--cores=1",
            "--json",
        ]
        words = ["env", f"TF_CONFIG={tf_config(name)}", *words, "--model_save_path=model"]
        return f"{shlex.join(map(str, words))} > {name}.json"

    script = f"""set -e
        {task("ps")} & server=$!
        trap 'kill $server' EXIT
        {task("worker")} & worker=$!
        {task("chief")}
        wait $worker
        trap - EXIT; kill $server; wait $server || test $? = 143"""
    command = [*ISOLATED, "timeout", "200", "sh", "-c", script]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    chief, worker = (json.loads((tmp_path / f"{n}.json").read_text()) for n in ("chief", "worker"))
    assert chief["step"] in (200, 201)  # Both may take the last step at once.
    assert worker["costs"]["loss"] > 0
    assert (chief["model"], worker["model"]) == ("model", None)
    before, after = (main.validate(m, tiny.games) for m in (tiny.second, tmp_path / "model"))
    assert after.step == chief["step"]
    assert after.loss < before.loss


@needs_isolation
@pytest.mark.slow
def test_synchronous_tasks_take_each_step_together_and_stop_together(tiny, work, tmp_path):
    """In the second call, the chief loses its worker."""

    def task(name, steps):
        words = [
            *IMPATIENT,
            "train",
            work,
            tiny.games,
            f"--max_steps={steps}",
            "--cores=1",
            "--json",
        ]
        words = ["env", f"TF_CONFIG={tf_config(name, PEERS)}", *words]
        return f"{shlex.join(map(str, words))} > {name}-{steps}.json 2> {name}-{steps}.log"

    script = f"""set -e
        {task("worker", 120)} & worker=$!
        {task("chief", 120)}
        wait $worker; cp -r {shlex.quote(str(work))} after
        {task("worker", 10**6)} & worker=$!
        {task("chief", 10**6)} & chief=$!
        until grep -q Step chief-1000000.log; do sleep 0.2; kill -0 $chief; done
        kill -9 $worker; wait $chief || test $? = 1"""
    done = subprocess.run(
        [*ISOLATED, "timeout", "-k", "5", "120", "sh", "-c", script], cwd=tmp_path
    )
    logs = {path.stem: path.read_text() for path in tmp_path.glob("*.log")}
    assert done.returncode == 0, logs
    chief, worker = (json.loads((tmp_path / f"{name}-120.json").read_text()) for name in PEERS)
    for result in (chief, worker):  # Each counts the examples of both.
        assert (result["step"], result["examples"]) == (120, 60 * TINY["batch_size"])
    before, after = (main.validate(m, tiny.games) for m in (tiny.second, tmp_path / "after"))
    assert after.loss < before.loss
    assert "Start all the tasks again" in logs["chief-1000000"]
    assert main.validate(work, tiny.games).step >= 120


def test_synchronous_tasks_need_a_batch_that_they_can_share(tiny, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", tf_config("chief", PEERS))
    with pytest.raises(UserError, match="Give --batch_size 34 in place of 33"):
        main.train(tiny.work, tiny.games, max_steps=100, batch_size=33)


@pytest.mark.parametrize(
    ("description", "complaint"),
    [
        ("{", "does not describe"),
        ("[1]", "does not describe"),
        (tf_config("cook"), "does not describe"),
        (tf_config("evaluator"), "Run validate"),
        (tf_config("master", {"master": ["127.0.0.1:1"], "worker": ["127.0.0.1:2"]}), '"chief"'),
        (tf_config("chief"), "--max_steps"),
    ],
)
def test_a_tf_config_that_cannot_work_is_refused(tiny, monkeypatch, description, complaint):
    monkeypatch.setenv("TF_CONFIG", description)
    with pytest.raises(UserError, match=complaint):
        main.train(tiny.work, tiny.games)


@pytest.mark.slow
def test_the_steps_work_in_memory_and_only_train_heeds_tf_config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    root, games = "ram://steps", {"games": 12, "readouts": 4, "workers": 1, "seed": 1}
    monkeypatch.setenv("TF_CONFIG", tf_config("worker"))
    main.bootstrap(f"{root}/work", f"{root}/models/0", seed=1, **TINY)
    monkeypatch.delenv("TF_CONFIG")
    places = {"holdout_dir": f"{root}/games-held", "holdout_pct": 0.3, "sgf_dir": f"{root}/sgf"}
    played = main.selfplay(f"{root}/models/0", f"{root}/games", **games, **places)
    trained = main.train(f"{root}/work", f"{root}/games", model_save_path=f"{root}/models/1")
    assert trained.steps > 0
    assert main.train(f"{root}/work", f"{root}/gam*/*.zz").steps == 0
    held = main.validate(f"{root}/work", f"{root}/games-held")
    assert held.step == trained.step
    assert main.validate(f"{root}/models", f"{root}/games").examples == (
        played.positions - held.examples
    )
    main.export(f"{root}/work", f"{root}/served", format="saved_model")
    assert "serving_default" in tf.saved_model.load(f"{root}/served").signatures
    main.export(f"{root}/models/1", f"{root}/served", format="saved_model", overwrite=True)
    for format in ("frozen", "onnx"):
        assert main.export(f"{root}/work", f"{root}/{format}", format=format).model == (
            f"{root}/{format}"
        )
        assert tf.io.gfile.stat(f"{root}/{format}").length > 0
    assert main.inspect(f"{root}/**/games-held/*.zz")["examples"] == held.examples
    assert main.inspect(f"{root}/work")["checkpoints"][-1] == f"model.ckpt-{trained.step}"
    assert main.convert(f"{root}/models/1.json", f"{root}/again", f"{root}/sgf").games == 12
    assert main.inspect(f"{root}/models/1")["step"] == trained.step

    stored = tf.io.gfile.glob(f"{root}/games-held/*.tfrecord.zz")
    assert len(list(tf.data.TFRecordDataset(stored, "ZLIB"))) == held.examples
    assert not tf.io.gfile.glob(f"{root}/*/.tmp-*")
    assert not list(tmp_path.iterdir())


def test_a_run_needs_a_local_directory_and_a_url_a_file_system(tmp_path):
    with pytest.raises(UserError, match="needs a local directory"):
        main.loop("ram://run")
    with pytest.raises(UserError, match="no file system for scheme://place"):
        files.path_of("scheme://place")
    with pytest.raises(UserError, match="does not exist"):
        files.find("ram://nothing/*.zz", lambda _: True)
    assert files.path_of(f"file://{tmp_path}") == tmp_path
