"""The line of Python that each chart offers runs, and draws the chart that the page shows."""

from pathlib import Path

import plotly.graph_objects as go
import pytest

from ensemble_core.charts.base.standalone import make_standalone_figure

SAMPLES = Path(__file__).parents[1] / "samples"
FOREST = {"model": "random_forest", "n_estimators": 5, "max_depth": 3}
HEART = {"data": "heart", **FOREST}
XGBOOST = {"model": "xgboost", "n_estimators": 5}


def run_offered_code(dashboard):
    """Return each chart with the figure that its line draws."""
    dashboard.app.session_state["chart-data"] = True
    setup, *lines = [block.value for block in dashboard.run().app.sidebar.code]
    charts = list(dashboard.charts.values())
    assert len(lines) == len(charts) > 0
    namespace = {}
    exec(setup, namespace)
    return [(chart, eval(line, namespace)) for chart, line in zip(charts, lines, strict=True)]


def serialize_traces(figure):
    """Return the traces as JSON, without the empty ones that only add a legend entry."""
    return go.Figure([trace for trace in figure.data if repr(trace.x) != "(None,)"]).to_json()


def assert_lines_draw_page_charts(dashboard):
    for chart, figure in run_offered_code(dashboard):
        expected = go.Figure(make_standalone_figure(chart))
        assert figure.layout.title.text == expected.layout.title.text
        assert serialize_traces(figure) == serialize_traces(expected), chart.title
        assert figure.layout.images == expected.layout.images, chart.title
        assert figure.layout.shapes == expected.layout.shapes, chart.title


@pytest.mark.parametrize(
    ("page", "settings"),
    [
        ("boundary", {"window": "1,5,0,2", **FOREST}),
        ("boundary", {"data": "moons", "size": 60, "noise": 0.3, "threshold": 0.3, **XGBOOST}),
        ("votes", {"row": 8, "point": "0:61.0,6:1.0,1:nan", **HEART}),
        ("tree", {"tree": 2, "node": 1, "row": 5, **HEART}),
        ("tree", {"tree_section": "split", "impurity": "entropy", **HEART}),
        ("tree", {"tree_section": "split", "split_feature": "Age", "split_threshold": 50, **HEART}),
        ("tree", {"tree_section": "rules", "data": "diabetes", **XGBOOST}),
        ("tree", {"tree_section": "pruning", **XGBOOST}),
        ("bagging", {"tree": 3, **FOREST}),
        ("bagging", {"bagging_section": "out_of_bag", **FOREST}),
        ("bagging", {"bagging_section": "methods", **FOREST}),
        ("boosting", {"round": 2, **XGBOOST}),
        ("boosting", {"boosting_section": "loss", **XGBOOST}),
        ("boosting", {"boosting_section": "outlier", "outlier_shift": 2.5, "outlier_rounds": 7}),
        ("variance", FOREST),
        ("variance", {"edit_kind": "remove", "data": "cosine", **FOREST}),
        ("variance", {"variance_section": "resample", **FOREST}),
        ("variance", {"variance_section": "curve", "curve_fits": 3, "curve_samples": "fresh"}),
        ("variance", {"variance_section": "bias", "bias_repeats": 10, "bias_trees": 5, **FOREST}),
        ("explain", {"explain_section": "importance", "explain_noise": "true", **FOREST}),
        ("explain", {"explain_section": "dependence", **HEART}),
        ("explain", {"explain_section": "row", **HEART}),
        ("compare", {"compare_section": "mistakes", "compare_model": "baseline", **FOREST}),
        ("compare", {"compare_section": "mistakes", "data": "diabetes", **FOREST}),
        ("compare", {"compare_section": "thresholds", "threshold": 0.3, **FOREST}),
        ("sweeps", {"model": "decision_tree", "max_depth": 2}),
        ("sweeps", {"sweeps_section": "heatmap", "model": "decision_tree", "data": "animals"}),
        ("sweeps", {"sweeps_section": "grid", "model": "decision_tree", "data": "animals"}),
        ("sweeps", {"sweeps_section": "learning", "model": "decision_tree"}),
        ("data", FOREST),
        ("data", {"data_section": "columns", **HEART}),
        ("data", {"data_section": "one_hot", **FOREST}),
    ],
)
def test_line_draws_the_chart_on_the_page(open_page, page, settings):
    dashboard = open_page(page, **settings)
    assert "ignored" not in dashboard.alerts.lower()
    assert_lines_draw_page_charts(dashboard)


@pytest.mark.parametrize(
    "file_name",
    [
        "misleading_scores/time_ordered.csv",
        "misleading_scores/repeated_subjects.csv",
        "misleading_scores/duplicated_rows_numbered.csv",
        "quotes_and_dots.csv",
    ],
)
def test_lines_read_and_split_an_upload_as_the_page_does(open_page, monkeypatch, file_name):
    path = SAMPLES / file_name
    monkeypatch.chdir(path.parent)
    dashboard = open_page("data", **FOREST).upload(path.name, path.read_bytes())
    assert_lines_draw_page_charts(dashboard)
    assert_lines_draw_page_charts(dashboard.visit("votes"))


def test_comparison_line_scores_the_same_models(open_page):
    dashboard = open_page("compare", data="animals", compare_repeats=3, **FOREST)
    ((chart, figure),) = run_offered_code(dashboard)
    expected = go.Figure(make_standalone_figure(chart))
    assert [list(trace.x) for trace in figure.data] == [list(trace.x) for trace in expected.data]
