"""The Boundary and Votes pages, and the sidebar settings that they share."""

from pathlib import Path

import plotly.graph_objects as go
import pytest

from ensemble_core.datasets.catalog import get_datasets
from ensemble_core.training.families import FAMILIES

SAMPLES_DIRECTORY = Path(__file__).parent.parent / "samples"


def test_default_view_is_random_forest_on_iris_sepals(open_page):
    dashboard = open_page()
    assert dashboard.view.problem.encoding.names == ("sepal length (cm)", "sepal width (cm)")
    assert next(iter(dashboard.charts)) == "Random forest, 100 trees, any depth: predicted species"


@pytest.mark.parametrize(
    ("settings", "expected_scores"),
    [
        ({"model": "decision_tree", "max_depth": 4, "min_samples_split": 50}, ("0.8665", "0.8696")),
        ({"max_depth": 16, "min_samples_split": 10}, ("0.9305", "0.8913")),
        (
            {"model": "xgboost", "n_estimators": 500, "learning_rate": 0.1}
            | {"early_stopping_rounds": 10},
            ("0.9319", "0.8533"),
        ),
    ],
)
def test_heart_scores_match_course_lab(open_page, settings, expected_scores):
    dashboard = open_page(data="heart", **settings)
    assert "Training accuracy {} Validation accuracy {}".format(*expected_scores) in dashboard.text
    assert ("best_iteration is 17." in dashboard.text) == ("learning_rate" in settings)


@pytest.mark.parametrize("data", get_datasets())
def test_every_bundled_dataset_renders_valid_figures(open_page, data):
    dashboard = open_page(data=data, n_estimators=5)
    for page in ("boundary", "votes"):
        assert len(dashboard.visit(page).charts) == 3
        assert all(go.Figure(figure).data for figure in dashboard.figures)
        assert all(len(chart.to_frame()) for chart in dashboard.charts.values())


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("data", ["penguins", "heart", "concrete", "cosine"])
def test_votes_page_states_model_prediction(open_page, family, data):
    dashboard = open_page("votes", data=data, model=family, n_estimators=7, pick="typed")
    view = dashboard.view
    row = view.full_problem.table.frame.iloc[[view.selection.row_number - 1]]
    (predicted,) = view.fit_model().predict(row)
    expected = predicted if view.problem.classes else f"{predicted:.6g}"
    assert f"The prediction is {expected}" in dashboard.text
    assert len(dashboard.visit("boundary").charts) == 3


@pytest.mark.parametrize("page", ["boundary", "votes"])
def test_tree_number_input_opens_tree_page(open_page, page):
    dashboard = open_page(page, n_estimators=9)
    dashboard.app.number_input(key="open-tree").set_value(7)
    assert next(iter(dashboard.run().charts)).startswith("Tree 7 of 9")


def test_boundary_page_labels_baseline_and_slice(open_page):
    dashboard = open_page(n_estimators=3)
    assert "Baseline: always setosa 0.3333" in dashboard.text
    assert "Left out of the model" not in dashboard.text
    chart = next(iter(dashboard.put(train_on="all").charts.values()))
    assert chart.description.startswith(
        "Random forest, 3 trees, any depth: a slice of predicted species. "
        "X axis: sepal length (cm). Y axis: sepal width (cm). Shows setosa, versicolor, virginica"
    )


def test_settings_persist_across_pages_and_in_url(open_page):
    dashboard = open_page().set("n_estimators", 12).set("max_depth", "3").visit("votes")
    assert (dashboard.view.spec.round_count, dashboard.view.spec.values["max_depth"]) == (12, 3)
    assert dict(dashboard.app.query_params) in (
        {"n_estimators": "12", "max_depth": "3"},
        {"n_estimators": ["12"], "max_depth": ["3"]},
    )


def test_unlimited_depth_converts_to_xgboost_max_depth_zero(open_page):
    dashboard = open_page(max_depth="none", n_estimators=3).set("model", "xgboost")
    assert dashboard.view.spec.values["max_depth"] == 0


def test_each_family_keeps_its_own_parameters(open_page):
    dashboard = open_page(model="bagging", max_features=0.5, n_estimators=3)
    assert dashboard.set("model", "random_forest").view.spec.values["max_features"] == "sqrt"
    assert dashboard.set("model", "bagging").view.spec.values["max_features"] == 0.5


def test_invalid_url_parameters_produce_notices(open_page):
    dashboard = open_page(max_depth="deep", row=9999, data="gone", point="7:1", window="1,1,1,1")
    assert all(
        f"link's {name} " in dashboard.alerts for name in ("max_depth", "row", "data", "point")
    )
    assert dashboard.figures


def test_max_samples_without_bootstrap_shows_error(open_page):
    dashboard = open_page(model="extra_trees", max_samples=0.5)
    assert "Turn on 'Bootstrap'" in dashboard.alerts


def test_axes_accept_single_feature_and_categorical_features(open_page):
    single_feature = open_page(y="(none)", n_estimators=5)
    assert single_feature.view.problem.encoding.names == ("sepal length (cm)",)
    categorical = open_page(data="heart", x="ChestPainType", y="Sex", n_estimators=5)
    assert categorical.figures[0]["layout"]["xaxis"]["ticktext"] == ["ASY", "ATA", "NAP", "TA"]


def test_feature_inputs_update_selected_point(open_page):
    dashboard = open_page("votes", pick="typed", n_estimators=10)
    dashboard.app.number_input(key="field-0-False").set_value(4.5)
    dashboard.app.number_input(key="field-1-False").set_value(3.5)
    assert "Prediction for your point setosa" in dashboard.run().text


def test_category_input_can_be_set_to_missing_and_back(open_page):
    dashboard = open_page("votes", data="animals", pick="typed", n_estimators=3)
    dashboard.app.selectbox(key="field-0-True").set_value("missing")
    assert dashboard.run().settings["point"] == "0:nan"
    dashboard.app.selectbox(key="field-0-True").set_value(1)
    assert dashboard.run().settings["point"] == "0:1.0"


def test_upload_is_plotted_as_slice_of_full_model(open_page):
    dashboard = open_page(n_estimators=5).upload(
        "t.csv", (SAMPLES_DIRECTORY / "quotes_and_dots.csv").read_bytes()
    )
    assert dashboard.view.problem.classes == ("<none>", "R&D")
    assert "This is a slice of the full model" in dashboard.text
    assert dashboard.visit("votes").view.source.table.name == "t.csv"


def test_error_count_states_when_points_are_subsampled(open_page):
    dashboard = open_page(data="moons", size=1000, n_estimators=3)
    assert "Ringed mistakes" in dashboard.text and "among the points shown" not in dashboard.text
    assert "validation among the points shown" in dashboard.set("size", 2000).text
