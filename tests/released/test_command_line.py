"""The commands, flags, settings and plan keys that the second release documented."""

import functools
import inspect
import io
import logging
import sys
from pathlib import Path

import pytest
import tomli_w

import rl_loop
from tests.released.helpers import RELEASED, settings_of

COMMANDS = RELEASED["commands"]
VALUES = {"int": 6, "float": 0.5, "str": "007", "bool": False}
SPELLINGS = ["--{name} {value}", "--{name}={value}", "--{dashed} {value}", "--{dashed}={value}"]


@pytest.fixture
def call_of(command_line, monkeypatch):
    """The arguments and keywords with which a command line calls the command's function."""

    def call_of(command, line):
        function, calls = getattr(rl_loop, command), []

        @functools.wraps(function)
        def stand_in(*arguments, **keywords):
            calls.append((list(arguments), keywords))

        with monkeypatch.context() as patch:
            for module in (rl_loop, inspect.getmodule(function)):
                patch.setattr(module, command, stand_in)
            status, _, err = command_line(f"{command} {line}")
        assert status == 0, err
        [call] = calls
        return call

    return call_of


def paths_for(command):
    return [f"00{index}" for index in range(len(COMMANDS[command]["arguments"]))]


def flags_for(command):
    own = {name: VALUES[kind] for name, kind in COMMANDS[command]["flags"].items()}
    return own | settings_of(command)


def spelled(flags, spelling):
    return [
        spelling.format(
            name=name,
            dashed=name.replace("_", "-"),
            value=str(value).lower() if isinstance(value, bool) else value,
        )
        for name, value in flags.items()
    ]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_taken_in_every_spelling_and_place(call_of, command):
    paths, flags = paths_for(command), flags_for(command)
    for spelling in SPELLINGS:
        words = spelled(flags, spelling)
        for line in ([*paths, *words], [*words, *paths], [*words, "--", *paths]):
            assert call_of(command, " ".join(line)) == (paths, flags)


@pytest.mark.parametrize("command", COMMANDS)
def test_switches_turn_on_and_off_and_optional_settings_are_cleared(call_of, command):
    paths, flags = paths_for(command), flags_for(command)
    switches = [name for name, value in flags.items() if isinstance(value, bool)]
    for spelling, value in (("--{name}", True), ("--no-{dashed}", False)):
        wanted = dict.fromkeys(switches, value)
        assert call_of(command, " ".join([*paths, *spelled(wanted, spelling)])) == (paths, wanted)
    optional = set(RELEASED["optional_settings"]) & settings_of(command).keys()
    if "PlaySettings" not in COMMANDS[command]["settings"]:
        optional.discard("readouts")  # Only self-play has a schedule to fall back on.
    cleared = dict.fromkeys(optional, "none")
    line = " ".join([*paths, *spelled(cleared, "--{name} {value}")])
    assert call_of(command, line)[1].keys() == optional


@pytest.mark.parametrize("command", COMMANDS)
def test_arguments_by_name_and_flags_come_from_the_line_or_a_flag_file(call_of, command):
    paths, flags = paths_for(command), flags_for(command)
    names = [usage.strip("[].").lower() for usage in COMMANDS[command]["arguments"]]
    words = spelled(dict(zip(names, paths, strict=True)) | flags, "--{name}={value}")
    assert call_of(command, " ".join(words)) == (paths, flags)
    Path("flags").write_text("\n".join(["# A comment.", "// Another.", "", *words]))
    shared = "--flagfile flags" + " --json" * COMMANDS[command]["has_json"]
    assert call_of(command, shared) == (paths, flags)


def test_repeated_arguments_and_flags(call_of):
    line = "--records=a --records=b work --steps 1 --steps 2"
    assert call_of("train", line) == (["work", "a", "b"], {"steps": 2})
    assert call_of("bootstrap", "model") == (["model"], {})


@pytest.mark.parametrize(
    ("name", "number"), [("debug", 1), ("info", 0), ("warning", -1), ("error", -2)]
)
def test_the_verbosity_is_a_name_or_a_number(call_of, name, number):
    log = logging.getLogger("kosumi")
    for word in (name, number):
        log.setLevel(logging.CRITICAL)
        call_of("inspect", f"run --verbosity={word}")
        assert logging.getLevelName(log.level) == name.upper()


def test_the_version_is_printed(command_line):
    status, out, _ = command_line("--version")
    assert (status, out.split()[0]) == (0, "kosumi")


def test_a_plan_takes_its_keys_and_every_setting_of_the_loop_with_each_choice(kosumi):
    settings = settings_of("loop")
    Path("settings.toml").write_text(tomli_w.dumps(settings))
    arms = {
        f"{name} {choice}": {name: choice}
        for name, choices in RELEASED["choices"].items()
        for choice in choices
        if choice != "gpu"  # It is refused on a machine that has none.
    }
    arms["keys"] = settings
    arms["repeatable"] = {"deterministic": True, "minutes": "none", "cpu_minutes": "none"}
    arms["warm"] = {"warm_start_from": "pretrained", "blocks": 16, "channels": 128}
    plan = RELEASED["plan_keys"] | {"settings": "settings.toml", "arms": arms}
    Path("every_key.toml").write_text(tomli_w.dumps(plan))
    assert kosumi("experiment every_key.toml out --dry_run")["runs"] == 2 * len(arms)
    assert not Path("out").exists()


def test_the_commands_that_play_take_their_settings_from_a_file(kosumi, command_line, monkeypatch):
    for command in ("evaluate", "rate", "gtp"):
        Path(f"{command}.toml").write_text(tomli_w.dumps(settings_of(command)))
    match = kosumi("evaluate random random --board_size 5 --games 2 --settings evaluate.toml")
    assert (match["games"], match["seed"]) == (2, 1)
    assert kosumi("rate runs/5x5 --games 0 --settings rate.toml")["games"] == 2
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"quit\n")))
    assert command_line("gtp runs/5x5 --settings gtp.toml")[0] == 0
