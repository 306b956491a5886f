import pytest
from hypothesis import given
from hypothesis import strategies as st

from dual_net import UserError
from kosumi_support import setting_groups
from rl_loop.settings import GROUPS

CLEAN = "# mine\nreadouts = 8\nkomi = 6\ngate = true\nbatch-size = 64\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_file_as_editors_save_it(tmp_path, encoding, ending):
    (tmp_path / "s.toml").write_bytes(CLEAN.replace("\n", ending).encode(encoding))
    found = setting_groups.chosen(GROUPS, tmp_path / "s.toml", {"readouts": 9, "komi": None})
    assert found == {"readouts": 9, "komi": 6, "gate": True, "batch_size": 64}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("redouts = 8", "Did you mean readouts"),
        ("readouts = '8'", "readouts must be a whole number"),
        ("readouts = true", "readouts must be a whole number"),
        ("readouts = 10_000_000", "from 1 to 100000"),
        ("board_size = 21", "from 5 to 19"),
        ("channels = 100000", "from 4 to 512"),
        ("reuse = nan", "reuse must be"),
        ("policy_weight = inf", "policy_weight must be"),
        ("komi = 6.3", "multiple of 0.5"),
        ("komi = 6,5", "not valid TOML"),
        ("features = 'mine'", "one of kosumi1, agz"),
        ("[train]\nreuse = 1", "Unknown setting 'train'"),
        ("format_version = 2", "Upgrade"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("#" * (2 << 20), "larger than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named_with_its_file(tmp_path, text, complaint):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(UserError, match=complaint) as error:
        setting_groups.read(tmp_path / "s.toml", GROUPS)
    assert "s.toml" in str(error.value)


VALUES = st.sampled_from(["1", "0", "-1", "0.5", "1e999", "true", "'agz'", "[1]", "{}", "9" * 400])
LINES = st.tuples(st.sampled_from(setting_groups.names_of(GROUPS)), VALUES).map(" = ".join)


@given(st.lists(LINES | st.text(max_size=8), max_size=3))
def test_whatever_is_accepted_survives_being_stored(tmp_path_factory, lines):
    path = tmp_path_factory.getbasetemp() / "fuzzed.toml"
    path.write_bytes("\n".join(lines).encode(errors="replace"))
    try:
        values = setting_groups.read(path, GROUPS)
    except UserError:
        return
    setting_groups.write(
        path, {k: v for group in GROUPS for k, v in vars(group.pick(values)).items()}
    )
    assert setting_groups.read(path, GROUPS).items() >= values.items()
