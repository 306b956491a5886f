import re
import shlex

import pytest

from rl_loop.cli import parser, reference
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_scripting_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/scripting.md").read_text(), re.DOTALL)
    namespace = {"__name__": "examples"}
    for block in blocks:
        exec(block, namespace)
    assert namespace["model"] == "models/000002"


def test_the_reference_is_current():
    assert (ROOT / "docs" / "commands.md").read_text() == reference.page(), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_parse(page):
    text = page.read_text()
    assert [
        link
        for link in re.findall(r"\]\((?!https:)([\w./-]+)", text)
        if not (page.parent / link).exists()
    ] == []
    for line in re.findall(
        r"^ *(?:kosumi|\S*python main\.py) (\w.*)", text.replace("\\\n", ""), re.M
    ):
        parser.parse("kosumi", shlex.split(line, comments=True))
