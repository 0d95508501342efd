"""The Boosting page: single rounds and the loss curves."""

from pathlib import Path

import numpy as np
import plotly.graph_objects as go
import pytest

from ensemble_core.training import model as training

SAMPLES_DIRECTORY = Path(__file__).parent.parent / "samples"


def get_only_chart(dashboard):
    (chart,) = dashboard.charts.values()
    return chart


def find_traces(figure, name):
    return [trace for trace in figure["data"] if trace["name"] == name]


def assert_sections_render(dashboard, validate=False):
    for settings in ({"round": 1}, {"boosting_section": "play"}, {"boosting_section": "loss"}):
        dashboard.put(**settings, loss_rates="0.1")
        assert dashboard.figures and not dashboard.alerts, settings
        assert all(len(chart.to_frame()) for chart in dashboard.charts.values())
        for figure in dashboard.figures * validate:
            go.Figure(figure)


def test_forest_falls_back_to_xgboost_and_button_switches_to_adaboost(open_page):
    dashboard = open_page("boosting", n_estimators=5)
    assert "Random forest does not boost, so this page shows XGBoost" in dashboard.text
    assert "XGBoost does not reweight wrong rows" in dashboard.text
    dashboard.click("Switch to AdaBoost")
    assert list(dashboard.charts) == ["AdaBoost, 5 trees, depth up to 1: round 3"]


def test_marker_area_is_proportional_to_sample_weight(open_page):
    dashboard = open_page("boosting", data="moons", model="adaboost", n_estimators=5)
    chart = get_only_chart(dashboard)
    weight_trace = find_traces(chart.figure, "weight")[0]
    row_numbers, weights = np.transpose(weight_trace["customdata"])
    np.testing.assert_allclose(chart.to_frame().set_index("row").iloc[:, 0][row_numbers], weights)
    areas = weight_trace["marker"]["size"] ** 2
    np.testing.assert_allclose(areas / areas.max(), weights / weights.max(), rtol=0.05)
    assert weights.max() > 2 * weights.min()


def test_round_adds_tree_fitted_to_residuals_to_previous_prediction(open_page):
    dashboard = open_page("boosting", data="cosine", model="xgboost", n_estimators=6, round=4)
    problem, figure = dashboard.view.problem, get_only_chart(dashboard).figure
    X, y = problem.X[: problem.n_train], problem.y[: problem.n_train]
    estimator = dashboard.view.spec.make_constructor().build().fit(X, y)
    residuals = y - estimator.predict(X, iteration_range=(0, 3))
    np.testing.assert_allclose(find_traces(figure, "residual")[0]["y"], residuals, atol=1e-6)
    pixel_centers = dashboard.view.plane.x.centers
    before, after, tree = (
        np.interp(pixel_centers, line["x"], line["y"])
        for line in (*find_traces(figure, "prediction"), *find_traces(figure, "next tree"))
    )
    np.testing.assert_allclose(before + tree, after, atol=1e-6)
    expected = estimator.predict(pixel_centers[:, None], iteration_range=(0, 4))
    np.testing.assert_allclose(after, expected, atol=1e-6)


def test_changing_round_does_not_refit(open_page, monkeypatch):
    dashboard = open_page("boosting", model="xgboost", n_estimators=12, round_class=2)
    monkeypatch.setattr(training, "run_fit", lambda *_: pytest.fail("run_fit was called again"))
    assert dashboard.set("round", 12).figures != dashboard.set("round", 11).figures


def test_open_tree_button_selects_tree_of_round_and_class(open_page):
    dashboard = open_page("boosting", n_estimators=5, round=2, round_class=1).click(
        "Open this tree"
    )
    assert (dashboard.settings["model"], dashboard.settings["tree"]) == ("xgboost", "5")


def test_early_stopping_on_heart_stores_28_rounds_and_predicts_with_18(open_page):
    settings = {"data": "heart", "model": "xgboost", "n_estimators": 500, "learning_rate": 0.1}
    dashboard = open_page("boosting", **settings, boosting_section="loss", loss_rates="0.3,1.0")
    dashboard.click("Turn early stopping on")
    assert "stores 28 rounds and predicts with the first 18" in dashboard.text
    loss_figure, rates_figure = dashboard.figures
    assert {shape["label"]["text"]: shape["x0"] for shape in loss_figure["layout"]["shapes"]} == {
        "best": 18,
        "last": 28,
    }
    assert {trace["legendgroup"] for trace in rates_figure["data"]} == {
        "rate 0.1",
        "rate 0.3",
        "rate 1",
    }
    dashboard.put(boosting_section="step", round=28)
    assert "past the best" in dashboard.figures[0]["layout"]["annotations"][3]["text"]


@pytest.mark.parametrize(
    "settings",
    [
        {"data": "cosine"},
        {"data": "concrete", "model": "xgboost", "subsample": 0.5, "early_stopping_rounds": 2},
        {"data": "penguins", "model": "adaboost", "x": "island", "y": "(none)"},
        {"data": "animals", "model": "adaboost", "max_depth": 3},
        {"data": "digits", "model": "decision_tree"},
    ],
)
def test_sections_render_for_each_kind_of_dataset(open_page, settings):
    assert_sections_render(open_page("boosting", n_estimators=3, **settings), validate=True)


@pytest.mark.parametrize(
    "path", sorted(SAMPLES_DIRECTORY.glob("*.csv")), ids=lambda path: path.stem
)
def test_sections_render_for_edge_case_files(open_page, path):
    assert_sections_render(
        open_page("boosting", n_estimators=3).upload(path.name, path.read_bytes())
    )


def test_residuals_are_colored_by_value_and_shaped_by_class(open_page):
    dashboard = open_page("boosting", n_estimators=5)
    trace = find_traces(get_only_chart(dashboard).figure, "residual")[0]
    np.testing.assert_allclose(trace["marker"]["color"], np.transpose(trace["customdata"])[1])
    assert len(set(trace["marker"]["symbol"])) == 3
