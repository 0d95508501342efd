"""The dashboard on an imported model: from `explore_model`, and from an uploaded file."""

import pickle
import re

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

import ensemble_core as ec
from ensemble_core import exploring
from pages.state import url_parameters as url
from tests.support.imported_models import fit_lightgbm, make_rows, make_target, to_csv

WORKING_SECTIONS = [
    ("boundary", {}),
    ("boundary", {"x": "color", "y": "store"}),
    ("votes", {}),
    ("votes", {"pick": "typed", "point": "3:2.0"}),
    ("tree", {}),
    ("tree", {"tree_section": "rules"}),
    ("boosting", {}),
    ("boosting", {"boosting_section": "loss"}),
    ("compare", {}),
    *(("explain", {"explain_section": name}) for name in url.EXPLAIN_SECTION.options),
    ("explain", {"explain_section": "dependence", "explain_feature": "color"}),
    ("data", {}),
]
REFIT_SECTIONS = [
    ("tree", {"tree_section": "split"}),
    ("tree", {"tree_section": "pruning"}),
    ("bagging", {}),
    ("variance", {}),
    ("sweeps", {}),
    ("compare", {"compare_section": "scores"}),
    ("export", {}),
]
TRAINING_BUTTON = "Train a similar model here"


@pytest.fixture
def explore(monkeypatch):
    def set_model(estimator, X, y):
        monkeypatch.setattr(exploring, "_explored_model", ec.import_model(estimator, X, y))
        return estimator, X, y

    return set_model


def show_section(page, name, settings):
    page.settings.clear()
    page.page = name
    page.put(**exploring.EXPLORED_VIEW, **settings)


def list_buttons(page):
    return [button.label for button in page.app.button]


@pytest.mark.parametrize(
    ("kind", "parameters"), [("multiclass", {}), ("positive", {"objective": "poisson"})]
)
def test_pages_draw_and_call_no_row_a_training_row(open_page, explore, kind, parameters):
    explore(*fit_lightgbm(kind, **parameters))
    page = open_page(**exploring.EXPLORED_VIEW)
    for name, settings in WORKING_SECTIONS:
        show_section(page, name, settings)
        assert not page.app.error and not page.app.warning, (name, settings, page.alerts)
        assert page.charts or "rules" in settings.values()
        shown = page.text + " ".join(str(chart.figure) for chart in page.charts.values())
        shown = shown.replace("Total gain, on training rows", "")  # the model stores that gain
        assert not re.findall(r".{0,40}[Tt]raining.{0,40}", shown), (name, settings)


def test_number_of_trees_shows_the_librarys_prefixes(open_page, explore):
    estimator, X, y = explore(*fit_lightgbm())
    page = open_page(**exploring.EXPLORED_VIEW)
    for round_count in (12, 2):
        page.set("n_estimators", round_count)
        accuracy = np.mean(estimator.predict(X, num_iteration=round_count) == y)
        assert f"Accuracy on supplied rows {accuracy:.4f}" in page.text


def test_what_needs_a_refit_says_so_and_offers_a_similar_model(open_page, explore):
    X, signal = make_rows(has_categories=False)
    y = make_target(signal, "binary")
    explore(RandomForestClassifier(7, max_depth=3, min_samples_leaf=4).fit(X, y), X, y)
    page = open_page(**exploring.EXPLORED_VIEW)
    for name, settings in [*REFIT_SECTIONS, ("boosting", {})]:
        show_section(page, name, settings)
        assert TRAINING_BUTTON in list_buttons(page) and not page.app.error, name
        assert re.search("refit|unknown|does not boost", page.alerts)
    page = page.visit("bagging").click(TRAINING_BUTTON)
    spec = page.view.spec
    assert page.charts and not spec.is_imported and spec.family.name == "random_forest"
    assert (spec.round_count, spec.values["max_depth"], spec.values["min_samples_leaf"]) == (
        7,
        3,
        4,
    )
    assert page.set("imported", "true").view.spec.is_imported


@pytest.mark.parametrize("is_model_first", [False, True])
def test_model_file_and_table_can_be_uploaded_in_either_order(open_page, is_model_first):
    estimator, X, y = fit_lightgbm()
    files = [
        ("rows.csv", to_csv(X.assign(outcome=y, visits=X["age"] * 2))),
        ("model.txt", estimator.booster_.model_to_string().encode()),
    ]
    page = open_page(n_estimators=3)
    page.upload(*files[is_model_first])
    assert ("Now upload a table" in page.alerts) == is_model_first
    page.upload(*files[not is_model_first])
    assert not page.alerts
    assert f"Accuracy on supplied rows {estimator.score(X, y):.4f}" in page.text
    problem = page.visit("sweeps").click(TRAINING_BUTTON).visit("data").view.problem
    assert problem.target == "outcome" and set(problem.encoding.source_columns) == set(X)


def test_mismatch_names_the_columns_and_the_next_table_is_tried(open_page):
    estimator, X, y = fit_lightgbm()
    page = open_page(model="decision_tree")
    page.upload("old.csv", to_csv(X.rename(columns={"age": "years"}).assign(outcome=y)))
    page.upload("model.txt", estimator.booster_.model_to_string().encode())
    assert "model.txt was not loaded" in page.alerts and "lacks: age" in page.alerts
    assert page.view.spec.family.name == "decision_tree" and page.charts
    assert page.upload("new.csv", to_csv(X.assign(outcome=y))).view.spec.is_imported


class MarkerFile:
    """Creates a file when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize(("name", "protocol"), [("model.pkl", 0), ("model.bin", 5)])
def test_pickle_is_refused_without_being_loaded(open_page, tmp_path, name, protocol):
    page = open_page(model="decision_tree")
    page.upload(name, pickle.dumps(MarkerFile(tmp_path / "loaded"), protocol))
    assert "never loaded" in page.alerts and "save_model" in page.alerts
    assert not (tmp_path / "loaded").exists()
