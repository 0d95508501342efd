"""The example notebook and an exported notebook run in a real Jupyter kernel."""

import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import ensemble_core as ec
from ensemble_core.config import DATA_DIR
from tests.support.event_loop import run_coroutine

REPOSITORY = Path(__file__).parents[2]
TIMEOUT_SECONDS = 600
PLOTLY_MIME_TYPE = "application/vnd.plotly.v1+json"


@pytest.fixture
def execute_notebook(tmp_path, monkeypatch):
    """Return a function that runs a notebook's text in `tmp_path`, and returns its code cells."""
    monkeypatch.setenv("PYTHONPATH", str(REPOSITORY))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))

    def execute(text):
        notebook = nbformat.reads(text, as_version=4)
        nbformat.validate(notebook)
        client = NotebookClient(notebook, timeout=TIMEOUT_SECONDS, startup_timeout=TIMEOUT_SECONDS)
        run_coroutine(client.async_execute(cwd=str(tmp_path)))
        return [cell for cell in notebook.cells if cell.cell_type == "code"]

    return execute


def test_example_notebook_displays_figures_and_tables(execute_notebook):
    cells = execute_notebook((REPOSITORY / "examples" / "tour.ipynb").read_text(encoding="utf-8"))
    displays = {cell.source.splitlines()[-1]: cell.outputs[-1].data for cell in cells}
    figures = [data[PLOTLY_MIME_TYPE] for line, data in displays.items() if "ec.plot_" in line]
    assert len(figures) == 7
    assert all(figure["layout"]["title"]["text"] and figure["data"] for figure in figures)
    assert "<table" in displays["search"]["text/html"]
    assert "Best: " in displays["search"]["text/html"]
    assert displays["problem"]["text/plain"].startswith("<Problem: species (3 classes)")


def test_exported_notebook_scores_saves_and_predicts(execute_notebook, tmp_path):
    shutil.copy(DATA_DIR / "penguins.csv", tmp_path)
    problem = ec.make_problem(ec.load_dataset("penguins"), "species")
    model = ec.fit(problem, "xgboost", n_estimators=5)
    cells = execute_notebook(ec.export_notebook(model))
    outputs = [output for cell in cells for output in cell.outputs]
    printed = "".join(output.text for output in outputs if output.get("name") == "stdout")
    assert printed.splitlines() == [
        f"Training accuracy: {model.train_score:.4f}",
        f"Validation accuracy: {model.validation_score:.4f}",
        f"Predictions: {model.predict(problem.train.head(3)).tolist()}",
    ]
    assert (tmp_path / "xgboost_model.pkl").is_file()
