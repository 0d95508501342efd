"""The Tree and Bagging pages."""

from pathlib import Path

import numpy as np
import plotly.graph_objects as go
import pytest

from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.training import model as fitting
from ensemble_core.training.families import FAMILIES

SAMPLES_DIRECTORY = Path(__file__).parent.parent / "samples"
SECTIONS = {
    "tree": ("diagram", "split", "rules", "pruning"),
    "bagging": ("bags", "out_of_bag", "methods"),
}


def iter_sections(dashboard):
    for page, sections in SECTIONS.items():
        dashboard.page = page
        for section in sections:
            yield dashboard.put(**{f"{page}_section": section})


def open_with_sample(open_page, name, **settings):
    dashboard = open_page("tree", n_estimators=3)
    dashboard.upload(f"{name}.csv", (SAMPLES_DIRECTORY / f"{name}.csv").read_bytes())
    return dashboard.put(**settings)


def get_diagram_text(dashboard):
    texts = [trace["text"] for trace in dashboard.figures[0]["data"] if trace.get("mode") == "text"]
    return (
        " ".join(label for text in texts for label in text).replace("<b>", "").replace("</b>", "")
    )


@pytest.mark.parametrize(
    ("data", "family"),
    [
        *(("penguins", family) for family in FAMILIES),
        ("animals", "random_forest"),
        ("concrete", "bagging"),
        ("cosine", "xgboost"),
    ],
)
def test_sections_render_valid_figures(open_page, data, family):
    for dashboard in iter_sections(open_page("tree", data=data, model=family, n_estimators=3)):
        assert dashboard.figures and not dashboard.alerts
        assert all(go.Figure(figure).data for figure in dashboard.figures)
        assert all(len(chart.to_frame()) for chart in dashboard.charts.values())


@pytest.mark.parametrize("name", sorted(path.stem for path in SAMPLES_DIRECTORY.glob("*.csv")))
def test_sections_render_for_edge_case_files(open_page, name):
    for dashboard in iter_sections(open_with_sample(open_page, name)):
        assert dashboard.view.source.is_upload and not dashboard.app.error


def test_depth_two_tree_on_diabetes_risk_has_four_rules(open_page):
    dashboard = open_page("tree", data="diabetes_risk", model="decision_tree", max_depth=2)
    assert get_diagram_text(dashboard).startswith("bmi ≤ ")
    assert "The tree: 4 rules" in dashboard.set("tree_section", "rules").text


def test_split_on_missing_values_is_labeled_is_missing(open_page):
    dashboard = open_with_sample(
        open_page, "missing_decides", model="decision_tree", train_size=1.0
    )
    assert get_diagram_text(dashboard).startswith("income is missing no yes 24 rows")
    assert next(iter(dashboard.charts.values())).to_frame()["rows"].tolist() == [24, 8, 16]
    assert "Yours: income is missing gain 0.4444" in dashboard.set("tree_section", "split").text


def test_xgboost_threshold_above_all_values_is_labeled_is_missing(open_page):
    dashboard = open_with_sample(open_page, "missing_decides", model="xgboost", train_size=1.0)
    assert "Yours: income is missing" in dashboard.set("tree_section", "split").text


def test_single_leaf_tree_names_limiting_parameter(open_page):
    dashboard = open_with_sample(open_page, "single_leaf", model="xgboost")
    assert "1 leaf, depth 0" in dashboard.text and "(min_child_weight), now 1" in dashboard.text
    assert "(min_child_weight) is 1" in dashboard.set("tree_section", "split").text


def test_tiny_thresholds_are_shown_in_original_units(open_page):
    dashboard = open_with_sample(open_page, "tiny_values", model="decision_tree", train_size=1.0)
    dashboard.put(tree_section="split", split_feature=1)
    assert (
        "Yours: conc_mol ≤ 1.05e-08" in dashboard.text
        and "unix_time ≤ 1700000009.5" in dashboard.text
    )
    assert "Yours: conc_mol ≤ 3e-09" in dashboard.set("split_threshold", 3e-9).text
    assert "e-09" not in dashboard.settings["split_threshold"]  # URLs omit uploaded values


def test_multiclass_tree_is_labeled_with_round_and_class(open_page):
    dashboard = open_with_sample(open_page, "twelve_classes", model="xgboost", tree=14)
    assert "Round 2 of 3, the tree for Feb" in dashboard.text


def test_trial_threshold_shows_gain_calculation(open_page):
    dashboard = open_page("tree", model="decision_tree", tree_section="split", train_size=1.0)
    dashboard.set("impurity", "misclassification").set("split_threshold", 7.0)
    # The 12 rows above 7 are all virginica. Of the other 138, 88 are not the majority class.
    assert "Yours: sepal length (cm) ≤ 7 gain 0.08" in dashboard.text
    assert "Gain = 0.6667 − (138/150 × 0.6377 + 12/150 × 0) = 0.08" in dashboard.text
    assert "split_threshold" not in dashboard.click("Yes side").settings


def test_selecting_nodes_does_not_refit(open_page, monkeypatch):
    dashboard = open_page("tree", data="heart", n_estimators=3)
    monkeypatch.setattr(fitting, "run_fit", lambda *_: pytest.fail("run_fit was called again"))
    deepest_node = int(TreeView(dashboard.view.fit_model(), 1).subtree_index.depth.argmax())
    assert (
        "opened from node" in dashboard.set("tree", 2).set("node", deepest_node).set("row", 5).text
    )
    assert "opened from node" not in dashboard.click("Root").text
    assert "node" not in dashboard.set("tree", 3).settings
    assert "Bootstrap sample and regions of tree 3" in dashboard.visit("bagging").text


def test_prune_to_best_updates_sidebar_model(open_page):
    dashboard = open_page(
        "tree", data="heart", model="xgboost", n_estimators=2, tree_section="pruning"
    )
    assert "XGBoost has no ccp_alpha here, so this page shows Decision tree" in dashboard.text
    best_score = next(iter(dashboard.charts.values())).to_frame()["validation"].max()
    assert all(button.disabled for button in dashboard.app.button if "rune" in button.label)
    model = dashboard.click("Use it in the sidebar").click("Prune to the best").view.fit_model()
    assert model.spec.values["ccp_alpha"] > 0 and model.validation_score == pytest.approx(
        best_score
    )


def test_forest_without_bootstrap_falls_back_to_bagging(open_page):
    dashboard = open_page("bagging", bootstrap="false", n_estimators=3)
    assert (
        "Random forest draws no bootstrap samples as set, so this page shows Bagging"
    ) in dashboard.text
    assert dashboard.click("Open tree 1").view.fit_model().ensemble.in_bag_counts is not None


def test_caption_explains_strict_inequality_only_when_diagram_has_one(open_page):
    dashboard, observed_cases = open_page("tree", n_estimators=12), set()
    for tree in range(1, 13):
        chart = next(iter(dashboard.put(tree=tree).charts.values()))
        has_strict_inequality = any("&lt;" in label for label in chart.figure["data"][-3]["text"])
        assert ("just below" in chart.caption) == has_strict_inequality
        observed_cases.add(has_strict_inequality)
    assert observed_cases == {True, False}
    assert "just below" not in dashboard.put(model="xgboost").text


def test_lesson_panel_does_not_shrink_feature_gains_chart(open_page):
    dashboard = open_page("tree", data="heart", n_estimators=3, tree_section="split")
    title = "The best gain of each feature at node 0"
    expected_height = dashboard.charts[title].figure["layout"]["height"]
    assert (
        dashboard.put(lesson="forest").charts[title].figure["layout"]["height"] == expected_height
    )


def test_unexpected_missing_value_in_point_produces_note(open_page):
    dashboard = open_page("tree", data="heart", n_estimators=2, tree_section="rules")
    assert "Your point lacks" not in dashboard.text
    feature_index = dashboard.view.problem.encoding.names.index("Sex")
    assert (
        "Your point lacks Sex, which every row has"
        in dashboard.put(point=f"{feature_index}:nan").text
    )


def test_each_node_shows_its_number_inside_its_box(open_page):
    boxes, *_, numbers = next(iter(open_page("tree", n_estimators=3).charts.values())).figure[
        "data"
    ]
    assert list(numbers["text"]) == [f"#{node}" for node, *_ in boxes["customdata"]]
    assert all(abs(numbers["x"] - boxes["x"]) < np.array(boxes["width"]) / 2)
    assert all(abs(numbers["y"] - boxes["base"]) < boxes["y"])
