"""The Sweeps page: validation curves, heatmaps, grid search and learning curves."""

from pathlib import Path

import numpy as np
import plotly.graph_objects as go
import pytest
from plotly.colors import sample_colorscale

import ensemble_core as ec
from ensemble_core.execution.cache import CACHE
from pages.widgets import experiment_runner

SECTIONS = ("curve", "heatmap", "grid", "learning")
SAMPLE_PATHS = sorted((Path(__file__).parents[1] / "samples").glob("*.csv"))
HEART_TREE_SETTINGS = {"data": "heart", "model": "decision_tree"}


def get_only_chart(dashboard):
    assert not dashboard.alerts
    for figure in dashboard.figures:
        go.Figure(figure)
    (chart,) = dashboard.charts.values()
    return chart


@pytest.mark.parametrize(
    "settings",
    [
        {"data": "animals", "model": "adaboost", "sweep_metric": "roc_auc"},
        {"data": "cosine", "model": "bagging", "sweep_metric": "rmse", "sweep_oob": "true"},
        {"data": "iris", "model": "xgboost", "sweep_metric": "log_loss"},
    ],
)
def test_sections_render_without_confirmation(open_page, settings):
    fast_settings = {"n_estimators": 3, "sweep_n_estimators": "1,3"}
    dashboard = open_page("sweeps", **settings, **fast_settings)
    for section in SECTIONS:
        assert (
            get_only_chart(dashboard.put(sweeps_section=section))
            .to_frame()
            .validation_score.notna()
            .any()
        )


def test_validation_curves_include_heart_lab_values(open_page):
    dashboard = open_page("sweeps", **HEART_TREE_SETTINGS, min_samples_split=50, sweep_folds="none")
    depth_results = get_only_chart(dashboard).to_frame().set_index("max_depth")
    assert {1, 2, 3, 4, 8, 16, 32, 64, None} <= set(depth_results.index)
    assert depth_results.loc[4, ["train_score", "validation_score"]].round(4).tolist() == [
        0.8665,
        0.8696,
    ]
    min_split_values = (
        get_only_chart(dashboard.set("sweep_x", "min_samples_split")).to_frame().min_samples_split
    )
    assert {2, 10, 30, 50, 100, 200, 300, 700} <= set(min_split_values)


def test_caption_reports_overfitting_and_apply_sets_best_value(open_page):
    dashboard = open_page("sweeps", **HEART_TREE_SETTINGS, sweep_folds="none")
    chart = get_only_chart(dashboard)
    assert "underfits" in chart.caption and "overfits" in chart.caption
    best = chart.to_frame().sort_values("rank").iloc[0]
    dashboard.click("Apply")
    assert dashboard.view.spec.values["max_depth"] == best.max_depth
    assert dashboard.view.fit_model().validation_score == best.validation_score


def test_value_outside_slider_range_can_be_applied(open_page):
    dashboard = (
        open_page("sweeps", **HEART_TREE_SETTINGS).set("sweep_pick", "max_depth:64").click("Apply")
    )
    assert dashboard.view.spec.values["max_depth"] == 64
    assert not dashboard.alerts


def test_grid_search_matches_api_and_applies_simplest_model(open_page):
    entered_values = {"sweep_max_depth": "[4, 2, None]", "sweep_min_samples_split": "2 50"}
    dashboard = open_page(
        "sweeps",
        **HEART_TREE_SETTINGS,
        **entered_values,
        sweeps_section="grid",
        sweep_grid="max_depth,min_samples_split",
    )
    grid = {"max_depth": [2, 4, None], "min_samples_split": [2, 50]}
    expected = ec.sweep(dashboard.view.problem, "decision_tree", grid, 3, random_state=55)
    assert get_only_chart(dashboard).to_frame().equals(expected.frame)
    assert f"{expected.refit().validation_score:.4f}" in dashboard.text.split("Best of the grid")[1]
    dashboard.click("Apply the simplest")
    assert expected.simplest.items() <= dashboard.view.spec.values.items()


@pytest.mark.parametrize(
    ("entered_values", "expected_message"),
    [
        ("3, many", "not 'many'"),
        ("600", "up to 500"),
        ("1..9999999", "at most 500"),
        (",", "one or more"),
    ],
)
def test_invalid_sweep_values_show_error_and_use_defaults(
    open_page, entered_values, expected_message
):
    dashboard = open_page("sweeps", sweep_x="n_estimators", sweep_n_estimators=entered_values)
    assert expected_message in dashboard.alerts
    assert {10, 50, 100, 500} <= set(next(iter(dashboard.charts.values())).to_frame().n_estimators)


def test_expensive_sweep_shows_cost_and_waits_for_confirmation(open_page, monkeypatch):
    CACHE.clear()
    monkeypatch.setattr(experiment_runner, "_CONFIRMATION_THRESHOLD_SECONDS", 0)
    dashboard = open_page("sweeps", **HEART_TREE_SETTINGS)
    assert "0% done. This takes up to 55 more fits" in dashboard.text
    assert get_only_chart(dashboard).to_frame().validation_score.isna().all()
    assert get_only_chart(dashboard.click("Run")).to_frame().validation_score.notna().all()


@pytest.mark.parametrize("section", ["heatmap", "grid"])
def test_large_grid_is_priced_before_it_is_built(open_page, monkeypatch, section):
    grid = {"sweep_max_depth": "1..100", "sweep_n_estimators": "1..100"}
    if section == "grid":
        grid["sweep_min_samples_split"] = "2"
    with monkeypatch.context() as patch:
        patch.delattr("ensemble_core.experiments.tuning.sweep.Sweep.specs")
        dashboard = open_page("sweeps", sweeps_section=section, sweep_folds=2, **grid)
    assert "10,000 combinations. This takes up to 200 more fits" in dashboard.text
    assert not dashboard.charts

    monkeypatch.setattr(experiment_runner, "_MAX_UNCONFIRMED_POINTS", 3)
    dashboard.put(sweep_max_depth="1..2", sweep_n_estimators="1..2")
    assert not dashboard.charts
    assert get_only_chart(dashboard.click("Run")).to_frame().validation_score.notna().sum() == 4
    assert not dashboard.put(sweep_max_depth="1..3").charts


def test_failed_fit_reports_parameter_value(open_page):
    dashboard = open_page("sweeps", n_estimators=2, max_samples=0.5, sweep_x="bootstrap")
    assert "Could not fit Bootstrap no. Without replacement" in dashboard.text


@pytest.mark.parametrize("path", SAMPLE_PATHS, ids=lambda path: path.stem)
def test_sections_render_for_edge_case_files(open_page, path):
    dashboard = open_page("sweeps", model="decision_tree").upload(path.name, path.read_bytes())
    for section in ("curve", "learning"):
        assert (
            get_only_chart(dashboard.put(sweeps_section=section))
            .to_frame()
            .train_score.notna()
            .any()
        )


@pytest.mark.parametrize("metric", ["accuracy", "log_loss"])
def test_heatmap_cells_have_one_label_with_sufficient_contrast(open_page, metric):
    grid = {"sweep_y": "min_samples_leaf", "sweep_min_samples_leaf": "1,5,20,90"}
    settings = HEART_TREE_SETTINGS | grid | {"sweep_max_depth": "1..6", "sweep_metric": metric}
    chart = get_only_chart(open_page("sweeps", sweeps_section="heatmap", **settings))
    contrast_ratios = []
    for heatmap in go.Figure(chart.figure).select_traces({"type": "heatmap"}):
        scores = np.array(heatmap.z)[np.array(heatmap.text) != ""]
        fractions = np.clip((scores - heatmap.zmin) / (heatmap.zmax - heatmap.zmin), 0, 1)
        colors = [color for _, color in heatmap.colorscale]
        rgb = np.array(sample_colorscale(colors, fractions.tolist(), colortype="tuple"))
        # WCAG relative luminance, plus the 0.05 offset of its contrast ratio.
        luminance = ((rgb + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722] + 0.05
        contrast_ratios += list(
            {"#FFFFFF": 1.05 / luminance, "#000000": luminance / 0.05}[heatmap.textfont.color]
        )
    assert len(contrast_ratios) == 24
    assert min(contrast_ratios) >= 4.5
