import pytest
from hypothesis import given
from hypothesis import strategies as st

from dual_net import UserError
from kosumi_support.settings import stored
from rl_loop.settings import RunSettings

CLEAN = "# mine\nreadouts = 8\nkomi = 6\ngate = true\nbatch-size = 64\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_file_as_editors_save_it(tmp_path, encoding, ending):
    (tmp_path / "s.toml").write_bytes(CLEAN.replace("\n", ending).encode(encoding))
    found = RunSettings.from_user(tmp_path / "s.toml", {"readouts": 9, "komi": None}).given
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
        ("komi = 6,5", "not valid TOML"),
        ("features = 'mine'", "one of kosumi1, agz"),
        ("[train]\nreuse = 1", "Unknown setting 'train'"),
        ("format_version = 3", "Upgrade"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("#" * (2 << 20), "larger than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named_with_its_file(tmp_path, text, complaint):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(UserError, match=complaint) as error:
        RunSettings.from_user(tmp_path / "s.toml", {})
    assert "s.toml" in str(error.value)


VALUES = st.sampled_from(["1", "0", "-1", "0.5", "1e999", "true", "'agz'", "[1]", "{}", "9" * 400])
LINES = st.tuples(st.sampled_from(RunSettings.names()), VALUES).map(" = ".join)


@given(st.lists(LINES | st.text(max_size=8), max_size=3))
def test_whatever_is_accepted_survives_being_stored(tmp_path_factory, lines):
    path = tmp_path_factory.getbasetemp() / "fuzzed.toml"
    path.write_bytes("\n".join(lines).encode(errors="replace"))
    try:
        settings = RunSettings.from_user(path, {})
    except UserError:
        return
    path.unlink()
    stored.write(settings, path, unused=())
    assert read(path).as_dict() == settings.as_dict()


def read(path):
    return stored.read(RunSettings, path, "The way out.")


@pytest.fixture
def file(tmp_path):
    given, derived = {"reuse": 4, "board_size": 5, "readouts": 9}, {"min_window": 77, "reuse": 2}
    stored.write(RunSettings.of(given, derived), tmp_path / "s.toml", unused=())
    return tmp_path / "s.toml"


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_a_stored_file_remembers_who_set_each_value_even_at_its_default(file):
    settings = read(file)
    assert settings.given == {"reuse": 4, "readouts": 9}
    assert (settings.training.min_window, settings.network.board_size) == (77, 5)
    assert settings.with_derived({"reuse": 1}).training.reuse == 4


def test_a_line_that_is_edited_added_or_removed_is_the_users_choice(file):
    edit(file, "min_window = 77", "min_window = 78")
    edit(file, "readouts = 9\n", "")
    file.write_text(file.read_text() + "seed = 3  # Mine.\n")
    assert read(file).given == {"reuse": 4, "min_window": 78, "seed": 3}


def test_a_file_that_would_not_change_keeps_its_comments(file):
    edit(file, "min_window = 77", "min_window = 78  # Mine.")
    assert not stored.write(read(file).with_given({"board_size": 5}, file), file, unused=())
    assert "# Mine." in file.read_text()


@pytest.mark.parametrize(
    ("old", "new"), [("board_size = 5", "board_size = 7"), ("blocks = 8", "blocks = 9")]
)
def test_an_edited_network_is_refused(file, old, new):
    edit(file, old, new)
    with pytest.raises(UserError, match=f"has {old.replace(' =', '')}, which cannot change"):
        read(file)


def test_a_file_that_is_cut_anywhere_is_named_as_damaged(file):
    whole = file.read_bytes()
    for length in range(0, len(whole) - 1, 7):
        file.write_bytes(whole[:length])
        with pytest.raises(UserError, match="The way out"):
            read(file)


def test_a_stored_file_serves_as_a_users_own(file):
    assert RunSettings.from_user(file, {}).as_dict() == read(file).as_dict()
