"""Kosumi from Python: in a real kernel, in a plain script, and with arguments of wrong types."""

import inspect
import logging
import os

import nbclient
import nbformat
import pandas as pd
import pytest

import dual_net
import main
import selfplay
from dual_net import UserError
from kosumi_support.public import public
from tests.helpers import ROOT, metrics_of

FUNCTIONS = [getattr(main, name) for name in main.__all__]
FUNCTIONS += [selfplay.Predictor, selfplay.load_game]
FUNCTIONS += [getattr(dual_net, n) for n in dual_net.__all__ if n.islower() and n != "model_fn"]


@pytest.mark.slow
def test_the_notebook_runs_and_shows_its_results(tmp_path):
    notebook = nbformat.read(ROOT / "examples/tour.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    cells[0].source = cells[0].source.replace("minutes=MINUTES", "steps=120")
    client = nbclient.NotebookClient(notebook, timeout=300)
    client.execute(cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)})
    shown = ["".join(o.get("data", {}).get("text/html", "") for o in c.outputs) for c in cells]
    expected = ["step 120", "train_loss", "<svg", "would play", "variation", "Elo", "best model"]
    assert all(part in html for part, html in zip(expected, shown, strict=True))


def test_the_metrics_are_rows_for_pandas(learned):
    table, last = pd.DataFrame(main.read_metrics(learned)), metrics_of(learned)[-1]
    assert list(table.generation) == list(range(last["generation"] + 1))
    assert table.train_loss.iloc[-1] == last["train"]["loss"]
    assert table.train_loss.dtype == table.seconds_total.dtype == float


def test_progress_is_printed_unless_the_program_has_set_logging_up(capsys, caplog):
    log = logging.getLogger("kosumi")
    working = public(lambda: log.info("Halfway."))
    working()
    assert (capsys.readouterr().err, caplog.text) == ("Halfway.\n", "")
    for level in logging.INFO, logging.WARNING:
        with caplog.at_level(level, "kosumi"):
            working()
    assert (capsys.readouterr().err, caplog.text.count("Halfway.")) == ("", 1)


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_a_wrong_type_is_a_user_error(function, tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parameters = inspect.signature(function).parameters.values()
    named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    required = {p.name: str(tiny.first) for p in named if p.default is p.empty}
    for parameter in named:
        for wrong in object(), [object()], 1.5j:
            with pytest.raises(UserError):
                function(**required | {parameter.name: wrong})
    with pytest.raises(UserError):
        function(*[object()] * 9)
