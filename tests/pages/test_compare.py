"""The Compare page: scores, pinned models, errors and thresholds."""

from pathlib import Path

import plotly.graph_objects as go
import pytest

import ensemble_core as ec
from ensemble_core.experiments.results import CostEstimate
from pages.widgets.experiment_cost import track_backlog

SAMPLES_DIRECTORY = Path(__file__).parents[1] / "samples"


def get_validated_charts(dashboard):
    assert not dashboard.alerts
    for figure in dashboard.figures:
        go.Figure(figure)
    assert all(len(chart.to_frame().columns) for chart in dashboard.charts.values())
    return list(dashboard.charts.values())


@pytest.mark.parametrize("data", ["animals", "cosine"])
def test_sections_render_without_confirmation(open_page, data):
    dashboard = open_page("compare", data=data, compare_repeats=3)
    (scores_chart,) = get_validated_charts(dashboard)
    expected = ec.compare(dashboard.view.problem, repeats=3)
    assert scores_chart.to_frame().score.equals(expected.frame.score)
    assert expected.verdict() in dashboard.text and "Trees or a network?" in dashboard.text
    (regions_chart,) = get_validated_charts(dashboard.put(compare_section="boundaries"))
    assert regions_chart.to_frame().model.tolist() == expected.frame.model.tolist()
    assert len(get_validated_charts(dashboard.put(compare_section="mistakes"))) == 2
    if data == "animals":
        assert len(get_validated_charts(dashboard.put(compare_section="thresholds"))) == 3


def test_pinned_model_survives_model_change_and_link(open_page):
    settings = {"data": "animals", "compare_repeats": 3}
    dashboard = open_page("compare", **settings, model="decision_tree", max_depth=1)
    sidebar_score = get_validated_charts(dashboard)[0].to_frame().set_index("name").score["sidebar"]
    dashboard.click("Pin the sidebar").set("model", "xgboost")
    linked = open_page("compare", **settings, compare_pins=dashboard.settings["compare_pins"])
    assert (
        get_validated_charts(linked)[0].to_frame().set_index("name").score["pin1"] == sidebar_score
    )
    assert "pin1" not in set(get_validated_charts(linked.click("Unpin 1"))[0].to_frame().name)


@pytest.mark.parametrize("pins", ["svm", "xgboost,max_depth", "xgboost,n_estimators:9999"])
def test_invalid_pin_is_ignored_with_notice(open_page, pins):
    dashboard = open_page("compare", compare_section="mistakes", compare_pins=pins)
    assert "compare_pins" in dashboard.alerts and len(dashboard.charts) == 2


def test_confusion_cell_opens_votes_of_its_row(open_page):
    cell_settings = {"compare_actual": 1, "compare_predicted": 0, "compare_model": "decision_tree"}
    dashboard = open_page("compare", data="heart", compare_section="mistakes", **cell_settings)
    dashboard.click("See its votes").visit("votes")
    assert dashboard.view.spec.family.name == "decision_tree"
    assert (
        f"Prediction for row {dashboard.settings['row']} 0 Actual (validation row) 1"
        in dashboard.text
    )


def test_row_with_largest_residual_is_selected_by_default(open_page):
    dashboard = open_page(
        "compare", data="diabetes", model="decision_tree", compare_section="mistakes"
    )
    rows = dashboard.view.problem.validation
    absolute_residuals = (rows.progression - dashboard.view.fit_model().predict(rows)).abs()
    assert dashboard.click("See its votes").settings["row"] == str(absolute_residuals.idxmax() + 1)


def test_misclassified_digits_render_as_images(open_page):
    dashboard = open_page(
        "compare", data="digits", model="decision_tree", compare_section="mistakes"
    )
    _, cell_chart = get_validated_charts(dashboard)
    first_row = dashboard.view.problem.table.frame.iloc[cell_chart.to_frame().row[0] - 1]
    pixels = [pixel_row[:8] for pixel_row in cell_chart.figure["data"][0]["z"][2:10]]
    assert pixels == first_row.drop("digit").to_numpy(float).reshape(8, 8).tolist()
    assert (
        len(
            get_validated_charts(dashboard.put(compare_actual=0, compare_predicted=1))[1].to_frame()
        )
        == 0
    )


def test_threshold_sets_true_positive_count(open_page):
    dashboard = open_page("compare", data="heart", compare_section="thresholds", positive_class=1)
    rows = dashboard.view.problem.validation
    probabilities = dashboard.view.fit_model().predict_proba(rows)[rows.HeartDisease == 1, 1]
    assert (
        f"finds {(probabilities >= 0.8).sum()} of the 103" in dashboard.set("threshold", 0.8).text
    )


@pytest.mark.parametrize("name", ["class_with_one_row", "inf_and_huge", "brackets_in_names"])
def test_sections_render_for_edge_case_files(open_page, name):
    dashboard = open_page().upload(f"{name}.csv", (SAMPLES_DIRECTORY / f"{name}.csv").read_bytes())
    (regions_chart,) = get_validated_charts(
        dashboard.put(compare_section="boundaries").visit("compare")
    )
    assert regions_chart.to_frame().iloc[-1].notna().all()
    assert (
        len(
            get_validated_charts(dashboard.put(compare_section="mistakes", compare_model="network"))
        )
        == 2
    )


def test_compared_pair_survives_dataset_change(open_page):
    pair = {"compare_a": "baseline", "compare_b": "decision_tree"}
    dashboard = open_page("compare", compare_repeats=3, **pair).set("data", "moons")
    assert pair.items() <= dashboard.app.session_state["visit"].resolved_params.items()


def test_unfinished_comparison_shows_its_finished_splits_without_a_verdict(open_page, monkeypatch):
    settings = {"data": "animals", "random_state": 4321}
    finished = get_validated_charts(open_page("compare", **settings, compare_repeats=3))[0]
    monkeypatch.setattr("pages.widgets.experiment_runner._CONFIRMATION_THRESHOLD_SECONDS", 0)
    with track_backlog(CostEstimate(1, 1.0)):
        dashboard = open_page("compare", **settings, compare_repeats=5)
    [provisional] = get_validated_charts(dashboard)
    assert provisional.caption == "Provisional: 3 of 5 splits."
    assert provisional.to_frame().score.equals(finished.to_frame().score)
    assert "Against the best" not in dashboard.text and "beats" not in dashboard.text
    assert "sharing the server with 1 other run." in dashboard.text
