import pytest

from kosumi_support.errors import UserError
from tests.helpers import parsed

TEXT = """\
# A quick run.
--run_dir=runs/été 1
--minutes=5

// absl's other comment.
--nogate
"""


@pytest.fixture
def parse(tmp_path, monkeypatch):
    """Parses a line of `loop` in a directory whose file `flags` has the given content."""
    monkeypatch.chdir(tmp_path)

    def parse(content, line="run --flagfile flags"):
        (tmp_path / "flags").write_bytes(content if type(content) is bytes else content.encode())
        return parsed(["loop", *line.split()])

    return parse


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", " \t\n  "])
def test_a_file_is_read_however_it_was_saved(parse, encoding, ending):
    call = parse(TEXT.replace("\n", ending).encode(encoding), "--flagfile=flags")
    assert call == (["runs/été 1"], {"minutes": 5, "gate": False})


@pytest.mark.parametrize(
    ("line", "flags"),
    [
        ("--board-size 7", {"board_size": 7}),
        ("--komi\t-3", {"komi": -3}),
        ("--komi = 6.5  # Japanese", {"komi": 6.5}),
        ("--komi=6.5 \\", {"komi": 6.5}),
        ("--gate  # It's slower.", {"gate": True}),
        ("--gate \\", {"gate": True}),
        ("--gate false", {"gate": False}),
        ("--warm_start_from=old#1", {"warm_start_from": "old#1"}),
        ("--warm_start_from Ann's run", {"warm_start_from": "Ann's run"}),
        ('--warm_start_from="a #1 --b"  # "Quoted"', {"warm_start_from": "a #1 --b"}),
        ("--warm_start_from '000000'", {"warm_start_from": "000000"}),
    ],
)
def test_a_line_is_read_however_it_is_written(parse, line, flags):
    assert parse(line)[1] == flags


def test_the_last_flag_wins_also_across_nested_files(parse, tmp_path):
    (tmp_path / "base").write_text("--blocks=1\n--channels=4\n--komi=1")
    line = "run --komi 0 --flagfile flags --flagfile= --blocks 3"
    call = parse("--flagfile=base\n--blocks=2\n--channels=8", line)
    assert call[1] == {"blocks": 3, "channels": 8, "komi": 1}


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("\n--minuts=1", "In flags, line 2: Unknown flag --minuts. Did you mean --minutes?"),
        ("minutes = 1", "line 1: 'minutes = 1' is no flag"),
        ("--minutes\n1", "line 1: Missing value for flag --minutes"),
        ("--warm_start_from=old --minutes=1", "line 1: Put each flag on a line of its own"),
        ("--flagfile=flags", "flags includes itself"),
        ("--run_dir=été".encode("latin-1"), "not UTF-8"),
    ],
)
def test_a_mistake_in_a_file_is_named(parse, content, complaint):
    with pytest.raises(UserError) as raised:
        parse(content)
    assert complaint in str(raised.value)
