import re
import shlex

import pytest

from rl_loop.cli import reference
from tests.helpers import PAGES, ROOT, commands_in, parsed, python_in


@pytest.mark.slow
def test_the_scripting_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "examples"}
    exec(python_in(ROOT / "docs/scripting.md"), namespace)
    assert namespace["model"] == "models/000002"


def test_the_reference_is_current():
    assert (ROOT / "docs" / "commands.md").read_text() == reference.page(), "run `make docs`"


def anchors_in(page):
    """As GitHub names them: a heading in lower case, with hyphens and without punctuation."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    links = re.findall(r"""(?:\]\(|src=")(?!https:)([\w./-]*)(?:#([\w-]+))?""", page.read_text())
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_in(target), f"{path}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse(page):
    for line in commands_in(page):
        arguments, flags = parsed(shlex.split(line, comments=True))
        assert arguments or flags
