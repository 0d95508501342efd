"""The Variance page: row edits, bootstrap samples and the bias-variance decomposition."""

from pathlib import Path

import plotly.graph_objects as go
import pytest

SAMPLES_DIRECTORY = Path(__file__).parent.parent / "samples"
FAST_SETTINGS = {"n_estimators": 3, "bias_repeats": 10, "bias_trees": 5, "bias_data": "sidebar"}


def assert_sections_render(dashboard, validate=False):
    edit_settings = [{"edit_kind": kind} for kind in ("flip", "move", "remove")]
    for settings in [
        *edit_settings,
        {"variance_section": "resample"},
        {"variance_section": "bias"},
    ]:
        dashboard.put(**settings)
        assert dashboard.figures and not dashboard.alerts, settings
        assert all(len(chart.to_frame()) for chart in dashboard.charts.values())
        for figure in dashboard.figures * validate:
            go.Figure(figure)


def test_animals_example_shows_published_gains_and_root_change(open_page):
    dashboard = open_page("variance", n_estimators=5).click("Ten animals")
    before, after = dashboard.charts["Best gains at the root"].figure["data"]
    assert before["x"].round(2).tolist() == [0.28, 0.03, 0.12]
    assert after["x"].round(2).tolist() == [0.12, 0.03, 0.28]
    assert "moves from “ears is" in dashboard.text and "to “whiskers is" in dashboard.text
    assert (
        "Row 6 changes ears from pointy to floppy and whiskers from absent to present"
        in dashboard.text
    )


@pytest.mark.parametrize("section", ["edit", "resample"])
def test_tree_is_less_stable_than_forest_by_default(open_page, section):
    dashboard = open_page("variance", variance_section=section)
    tree_disagreement, forest_disagreement = next(iter(dashboard.charts.values())).to_frame()[
        "fraction of the plot changed"
    ]
    assert tree_disagreement > 1.2 * forest_disagreement > 0
    assert ("3 bootstrap samples of 40 training rows" in dashboard.text) == (section == "resample")


def test_validation_row_is_not_edited_and_stays_selected(open_page):
    dashboard = open_page("variance", n_estimators=3)
    row_number = dashboard.view.problem.split.validation[0] + 1
    dashboard.set("row", row_number)
    assert f"No model learns from validation row {row_number}" in dashboard.text
    assert f"Row {row_number} changes" not in dashboard.text and dashboard.settings["row"] == str(
        row_number
    )


@pytest.mark.parametrize("samples", ["resampled", "fresh"])
def test_curve_section_renders_polynomial_and_tree_fits(open_page, samples):
    dashboard = open_page("variance", variance_section="curve", curve_samples=samples)
    assert [title.split(" on 30 ")[0] for title in dashboard.charts] == [
        "Polynomials of degree 6",
        "Trees of any depth",
    ]
    dashboard.put(curve_degree=15, curve_points=20, curve_fits=1, curve_noise=0.0, curve_depth=1)
    assert [len(go.Figure(figure).data) for figure in dashboard.figures] == [
        3 + (samples != "fresh")
    ] * 2
    assert "so bagging" not in dashboard.text


def test_bias_is_separated_from_noise_only_for_cosine(open_page):
    dashboard = open_page("variance", variance_section="bias", **FAST_SETTINGS, model="adaboost")
    assert [trace["name"] for trace in dashboard.figures[1]["data"]] == [
        "bias² and noise",
        "variance",
    ]
    assert "bias cannot be told from noise" in dashboard.text
    dashboard.set("bias_data", "cosine")
    names = [trace.name for trace in go.Figure(dashboard.figures[1]).data]
    assert names == ["noise", "bias²", "variance", "measured error"]
    assert "the cosine gets XGBoost" in dashboard.text


@pytest.mark.parametrize(
    "settings",
    [
        {"data": "cosine", "model": "xgboost", "early_stopping_rounds": 2},
        {"data": "concrete", "model": "extra_trees"},
        {"data": "penguins", "model": "adaboost", "x": "island", "y": "(none)"},
        {"data": "animals", "model": "decision_tree"},
    ],
)
def test_sections_render_for_each_kind_of_dataset_and_model(open_page, settings):
    assert_sections_render(open_page("variance", **FAST_SETTINGS, **settings), validate=True)


@pytest.mark.parametrize(
    "path", sorted(SAMPLES_DIRECTORY.glob("*.csv")), ids=lambda path: path.stem
)
def test_sections_render_for_edge_case_files(open_page, path):
    dashboard = open_page("variance", **FAST_SETTINGS).upload(path.name, path.read_bytes())
    assert_sections_render(dashboard.put(**FAST_SETTINGS))


@pytest.mark.parametrize("model", ["bagging", "adaboost", "xgboost"])
def test_bootstrap_samples_with_missing_classes_render(open_page, model):
    dashboard = open_page("variance", **FAST_SETTINGS, model=model, variance_section="resample")
    dashboard.put(resample_rows=2, resample_seed=1)
    assert "3 bootstrap samples of 2 training rows" in dashboard.text and not dashboard.alerts


def test_slice_reports_row_disagreement_first_and_explains_difference(open_page):
    dashboard = open_page("variance", data="heart", n_estimators=3)
    chart = next(iter(dashboard.charts.values()))
    _, pixel_disagreement, row_disagreement = chart.to_frame().iloc[0]
    caption = chart.figure["layout"]["annotations"][2]["text"]
    assert caption == (
        f"<b>{row_disagreement:.1%} of rows changed</b><br>"
        f"and {pixel_disagreement:.1%} of this slice"
    )
    assert "only a slice through the changed row" in chart.caption
    assert "slice" not in dashboard.put(train_on="axes").text


def test_size_limits_that_prevent_splits_are_named(open_page):
    limits = {"data": "heart", "model": "decision_tree", "min_samples_split": 50}
    dashboard = open_page(
        "variance", **limits, variance_section="bias", bias_repeats=10, bias_trees=5
    )
    assert "the same in every bar" in dashboard.charts["One tree as it deepens"].caption
    assert "No split was made" in dashboard.text and "now 50" in dashboard.text
