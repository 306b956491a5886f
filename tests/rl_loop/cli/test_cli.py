import dataclasses
import inspect
import logging
import subprocess
import sys

import numpy as np
import pytest
from absl import flags as absl_flags

import dual_net
import main
from dual_net.data import census
from kosumi_support.settings.groups import Settings, setting
from rl_loop.cli import flags_from_signatures
from rl_loop.commands import evaluate
from rl_loop.ratings import standings
from selfplay.actors import game_writer
from selfplay.games.go import planes
from tests.helpers import ROOT, contents, parsed, plain_examples, run, write_minigo_records

COMMANDS = flags_from_signatures.all_commands()


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("lop run", "no command 'lop'"),
        ("loop", "RUN_DIR"),
        ("loop run extra", "extra"),
        ("loop run --run_dir other", "Unrecognized arguments: run"),
        ("loop run --run_dirs other", "Did you mean --run_dir?"),
        ("loop run -- --interactive", "Unrecognized arguments: --interactive"),
        ("loop run -- --help", "Unrecognized arguments: --help"),
        ("loop run --trace", "Unknown flag --trace"),
        ("loop run --verbosity loud", "debug, info, warning or error"),
        ("loop run --flagfile none.txt", "Cannot read none.txt"),
        ("inspect {first} - kind", "Unrecognized arguments: - kind"),
        ("inspect {first} __class__", "Unrecognized arguments: __class__"),
        ("bootstrap w m extra", "Unrecognized arguments: extra"),
        ("bootstrap --working_dir w", "required: MODEL_SAVE_PATH."),
        ("train", "required: WORKING_DIR, RECORDS."),
        ("gtp {first} --json", "Unknown flag --json"),
        ("loop run --minuts 1", "Did you mean --minutes?"),
        ("loop run --minutes", "Missing value for flag --minutes"),
        ("loop run --game --json", "--game needs a value"),
        ("help", "no command 'help'"),
        ("loop run --minutes 0", "minutes must be"),
        ("loop run --minutes nan", "minutes must be"),
        ("loop run --generations 1.5", "--generations"),
        ("loop run --board-size 4", "from 5 to 19"),
        ("loop run --no-gate=true", "does not take an argument"),
        ("loop run --gate=maybe", "true or false"),
        ("loop run --holdout_pct 5", "holdout_pct must be"),
        ("loop run --settings none.toml", "Cannot read none.toml"),
        ("loop run --warm_start_from none", "no model at none"),
        ("loop run --network no.such:thing", "Cannot load no.such:thing"),
        ("loop run --batch_size 65536 --board_size 19 --channels 512", "Lower --batch_size"),
        ("loop run --max_window 1000000000 --board_size 19", "Lower --max_window"),
        ("loop run --workers 4096 --parallel_games 4096 --board_size 19", "--parallel_games"),
        ("loop {work}", "no run to resume"),
        ("loop {first}.json/run", "is a file"),
        ("bootstrap w m --blocks 1000", "from 1 to 64"),
        ("bootstrap w empty", "is a directory"),
        ("selfplay none out", "no model at none"),
        ("selfplay {work}/model.ckpt-7 out", "no checkpoint"),
        ("selfplay {first} out --games 0", "games must be"),
        ("selfplay {first} out --readouts 100001", "readouts must be"),
        ("selfplay {first} out --holdout_pct 0.1", "needs --holdout_dir"),
        ("selfplay {first} out --holdout_dir h --holdout_pct 5", "a fraction"),
        ("train none {games}", "bootstrap none"),
        ("train {work} empty", "no record files"),
        ("train {work} none/*.zz", "matches no file"),
        ("train {work} {games} --steps 1 --max_steps 2", "not both"),
        ("train {work} {games} --extra_loss math:sqrt", "math:sqrt failed"),
        ("loop run --extra_loss math:sqrt", "math:sqrt failed"),
        ("export {work} m[1]", "Leave out"),
        ("train {work} {games} --blocks 3", "has blocks 2"),
        ("train {work} {games} models/1", "train {work} {games} --model_save_path models/1"),
        ("train {work} {games} --model_save_path {second}", "exists already"),
        ("validate {work} empty", "no record files"),
        ("validate {work} {holdout} --checkpoint_name 000007", "no checkpoint 000007"),
        ("validate {work} {holdout} --validate_name ../up", "validate_name"),
        ("export {work} m --format tflite", "saved_model"),
        ("evaluate {first} random --games 3", "Ask for --games 4"),
        ("evaluate {first} random --sprt 10,0", "lower first"),
        ("evaluate {first} random --board_size 20", "from 5 to 19"),
        ("evaluate {first} gnugo:11", "0 to 10"),
        ("evaluate {first} gtp:no-such-engine", "not found"),
        ("rate empty", "not a run directory"),
        ("convert {first} out none.sgf", "does not exist"),
        ("inspect none", "does not exist"),
        ("inspect {first}x.json", "no model at"),
        ("evaluate {first}9 random", "are: {first.name}, {second.name}"),
    ],
)
def test_a_mistake_exits_with_2_and_changes_nothing(command_line, tiny, tmp_path, line, complaint):
    (tmp_path / "empty").mkdir()
    before = contents(tiny.work.parent)
    status, out, err = command_line(line.format(**vars(tiny)))
    assert (status, out) == (2, "")
    assert complaint.format(**vars(tiny)) in err
    assert [path.name for path in tmp_path.rglob("*")] == ["empty"]
    assert contents(tiny.work.parent) == before


def test_the_help_shows_the_everyday_settings_first(command_line):
    _, shown, _ = command_line("loop --help")
    everyday = max(shown.index(f"  --{name} ") for name in ("game", "readouts", "reuse", "seed"))
    assert everyday < min(shown.index(f"  --{name} ") for name in ("features", "c_puct", "gate"))
    assert shown.index("The defaults below are those of 9x9 Go") < everyday


def test_flags_are_read_however_they_are_written():
    words = ["--gate", "000000", "--thin-models=False", "--komi", "-3", "--learning_rate=1e-3"]
    arguments, flags = parsed(["loop", *words])
    assert arguments == ["000000"]
    assert flags == {"gate": True, "thin_models": False, "komi": -3, "learning_rate": 1e-3}
    assert parsed(["loop", "--no-gate", "--", "-1e5"]) == (
        ["-1e5"],
        {"gate": False},
    )


@pytest.mark.parametrize(
    ("line", "arguments"),
    [
        ("bootstrap m", ["m"]),
        ("bootstrap --model_save_path=000000", ["000000"]),
        ("bootstrap --model-save-path m --working_dir=1e5", ["1e5", "m"]),
        ("bootstrap w --model_save_path=m", ["w", "m"]),
        ("bootstrap m --working_dir=w", ["w", "m"]),
        ("train a b --working_dir=w", ["w", "a", "b"]),
        ("train --records=a,b --records c w d", ["w", "a,b", "c", "d"]),
        ("rate --run_dir=None", ["None"]),
        ("evaluate --player_a=- [1,2]", ["-", "[1,2]"]),
        ("convert -- - -- --trace :a", ["-", "--", "--trace", ":a"]),
    ],
)
def test_arguments_stay_text_in_order_or_by_name(line, arguments):
    assert parsed(line.split()) == (arguments, {})


def test_none_clears_only_an_optional_setting(command_line):
    assert parsed(["loop", "run", "--readouts", "None"])[1] == {"readouts": "None"}
    status, _, err = command_line("evaluate random random --readouts none")
    assert (status, err) == (2, "Error: --readouts takes a whole number, not 'none'.\n")


def test_no_flag_is_global_or_outlives_its_line():
    parsed(["loop", "run", "--readouts", "4"])
    assert parsed(["loop", "run"])[1] == {}
    assert "readouts" not in absl_flags.FLAGS


@pytest.mark.parametrize("line", ["--version", "loop --version"])
def test_the_version(command_line, line):
    assert command_line(line) == (0, f"kosumi {dual_net.VERSION}\n", "")


@pytest.mark.parametrize(
    ("flag", "shown"),
    [
        ("", "info\nWarning: warning\n"),
        ("--verbosity debug", "debug\ninfo\nWarning: warning\n"),
        ("--verbosity -1", "Warning: warning\n"),
        ("--verbosity=error", ""),
    ],
)
def test_verbosity_chooses_the_lines_on_stderr(command_line, monkeypatch, flag, shown):
    def log_each_level(path) -> None:
        for level in ("debug", "info", "warning"):
            getattr(logging.getLogger("kosumi"), level)(level)

    monkeypatch.setattr("rl_loop.inspection.describe", log_each_level)
    assert command_line(f"inspect path {flag}") == (0, "", shown)


def test_help_needs_no_heavy_library():
    script = """
import sys
from rl_loop import COMMANDS, cli
assert cli.main(["--help"]) == 0
for name in COMMANDS:
    assert cli.main([name, "--help"]) == 0
assert not {"tensorflow", "numba", "onnxruntime", "matplotlib", "fire"} & sys.modules.keys()
"""
    out = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert out.count("Example: ") == 1 + len(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)
def test_each_command_is_a_function_and_its_example_parses(command):
    assert callable(getattr(main, command.name))
    assert parsed(command.example.split())[0]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)
def test_each_argument_and_flag_is_documented_and_each_entry_is_one(command):
    declared = [*command.arguments, *command.own_flags]
    entries = flags_from_signatures._parameter_docs(inspect.getdoc(command.function))
    assert entries.keys() == {parameter.name for parameter in declared}
    assert all(doc.endswith(".") for doc in [command.summary, *entries.values()])


@pytest.mark.parametrize(
    ("name", "flag", "default"),
    [
        ("evaluate", "games", f"{evaluate.DEFAULT_GAMES}, or up to {evaluate.SPRT_GAMES} "),
        ("rate", "games", f"{standings.GAMES_PER_PLAYER} for each player"),
        ("selfplay", "holdout_pct", game_writer.DEFAULT_HOLDOUT),
        ("convert", "holdout_pct", game_writer.DEFAULT_HOLDOUT),
        ("convert", "seed", 0),
    ],
)
def test_the_help_gives_the_real_defaults(name, flag, default):
    docs = {flag.name: flag.doc for flag in flags_from_signatures.find(name).own_flags}
    assert f"Default: {default}" in docs[flag]


def test_an_internal_setting_is_no_flag():
    @dataclasses.dataclass(frozen=True)
    class Group(Settings):
        shown: int = setting(1, "A flag.")
        stored: str = dataclasses.field(default="", metadata={"internal": True})

    assert [flag.name for flag in flags_from_signatures.setting_flags(Group)] == ["shown"]


def test_tensorflow_says_nothing_to_the_user(tiny):
    done = run("validate", tiny.second, tiny.holdout)
    assert (done.returncode, done.stderr) == (0, "")
    assert "policy_cost: " in done.stdout


def test_inspect_describes_records(command_line, tiny):
    about = main.inspect(tiny.holdout)
    assert about["features"]["x"] == {
        "type": "uint8",
        "shape": [5, 5, 21],
        "examples": about["examples"],
    }
    assert sum(about["outcomes"].values()) == about["holdout_examples"] == about["examples"]
    (shown,) = plain_examples(tiny.holdout)[census.SAMPLE_INDEX]["x"].bytes_list.value
    stones = np.frombuffer(shown, np.uint8).reshape(25, 21)[:, [planes.OWN, planes.OPPOSING]]
    diagram = about["position"].rpartition("\n")[0]
    assert diagram.count("X") + diagram.count("O") == np.count_nonzero(stones)
    assert "A B C D E" in command_line(f"inspect {tiny.holdout}")[1]


@pytest.mark.parametrize("compression", ["", "ZLIB", "GZIP"])
def test_inspect_lists_the_features_of_foreign_records(tmp_path, compression):
    from kosumi_support.tf import tf

    with tf.io.TFRecordWriter(str(tmp_path / "foreign"), compression) as writer:
        for words in (["a"], ["b", "c"], ["d"]):
            example = tf.train.Example()
            example.features.feature["x"].float_list.value.extend([1, 2])
            example.features.feature["words"].bytes_list.value.extend(map(str.encode, words))
            writer.write(example.SerializeToString())
    assert main.inspect(tmp_path / "foreign")["features"] == {
        "words": {"type": "bytes", "shape": [1], "examples": 3, "varies": True},
        "x": {"type": "float32", "shape": [2], "examples": 3},
    }
    minigos = write_minigo_records(tmp_path / "m", 4, size=9, compression=compression)
    assert main.inspect(minigos)["boards"] == {"9x9 agz": 4}


def test_inspect_describes_models_and_directories(tiny, learned):
    assert main.inspect(f"{tiny.second}.onnx").items() >= {"blocks": 2, "step": 60}.items()
    assert main.inspect(tiny.work)["checkpoints"] == ["model.ckpt-0", "model.ckpt-60"]
    assert main.inspect(learned).items() >= {"kind": "run", "generation": 6, "step": 600}.items()
