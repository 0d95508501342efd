"""Navigation from a point to its votes, to one tree, and to that tree's bootstrap sample."""

import itertools
import re

import pytest
from playwright.sync_api import expect
from sklearn.ensemble import RandomForestClassifier

import ensemble_core as ec
from tests.support.browser_steps import click_hovered_point, get_center, locate_in_plot
from tests.support.harness import LAPTOP_VIEWPORT, wait_for_idle

SEPAL_FEATURES = ["sepal length (cm)", "sepal width (cm)"]


def click_mark(page, chart_key, mark):
    click_hovered_point(page, chart_key, *get_center(mark))


def wait_for_heading(page, heading):
    expect(page.get_by_role("heading", name=re.compile(heading))).to_be_visible()
    wait_for_idle(page)


def get_integer_param(page, name):
    expect(page).to_have_url(re.compile(rf"[?&]{name}=\d"))
    return int(re.search(rf"[?&]{name}=(\d+)", page.url)[1])


def test_clicks_lead_from_a_point_to_its_votes_a_tree_and_its_bootstrap_sample(page, server):
    page.goto(server)
    wait_for_idle(page)
    click_mark(
        page, "plane", page.locator(".st-key-plane .trace:has(.point + .point) .point").first
    )
    row_number = get_integer_param(page, "row")
    page.get_by_role("button", name=f"See the votes on row {row_number}").click()
    wait_for_heading(page, "Every tree's vote")
    click_mark(page, "votes", page.locator(".st-key-votes .bars .point").nth(6))
    wait_for_heading(page, r"^Tree \d+ of 100")
    tree_number = get_integer_param(page, "tree")

    problem = ec.make_problem(ec.load_dataset("iris"), "species")
    forest = RandomForestClassifier(random_state=0)
    forest.fit(problem.train[SEPAL_FEATURES].to_numpy(), problem.train.species)
    tree, point = (
        forest.estimators_[tree_number - 1],
        problem.table.frame[SEPAL_FEATURES].to_numpy()[[row_number - 1]],
    )
    predicted_class, (leaf,) = forest.classes_[int(tree.predict(point)[0])], tree.apply(point)
    expect(
        page.get_by_text(
            f"For row {row_number}, this tree predicts {predicted_class} (node {leaf})"
        )
    ).to_be_visible()

    collapsed_node = page.locator(".st-key-tree-diagram .textpoint", has_text="▼").first
    click_mark(page, "tree-diagram", collapsed_node)
    wait_for_heading(page, "opened from node")
    top_node = get_integer_param(page, "top")
    wait_for_heading(
        page, f"Node {top_node}: {tree.tree_.weighted_n_node_samples[top_node]:.0f} samples"
    )

    page.get_by_role("button", name="Bootstrap sample").click()
    wait_for_heading(page, f"Bootstrap sample and regions of tree {tree_number}$")
    oob_count = problem.n_train - len(set(forest.estimators_samples_[tree_number - 1]))
    expect(page.get_by_text(f"repeated and {oob_count} out-of-bag")).to_be_visible()


@pytest.mark.parametrize("source", ["table", "plane"])
def test_row_can_be_reselected_after_a_custom_point(page, server, source):
    def click_row():
        wait_for_idle(page)
        if source == "table":
            page.get_by_test_id("stDataFrame").hover(position={"x": 30, "y": 50})
            wait_for_idle(page)  # the grid ignores a click on a cell that it has not seen hovered
            page.mouse.down()
            page.mouse.up()
        else:
            marks = page.locator(".st-key-plane .trace:has(.point + .point) .point")
            click_mark(page, "plane", marks.first)

    page.goto(f"{server}/votes?n_estimators=5")
    click_row()
    row_number, row_input = (
        get_integer_param(page, "row"),
        page.get_by_role("spinbutton", name="Row", exact=True),
    )
    for _ in range(2):
        wait_for_idle(page)
        page.mouse.click(*locate_in_plot(page, "plane", 0.04, 0.06))
        expect(page.get_by_text("Prediction for your point")).to_be_visible()
        expect(row_input).to_have_value("")
        click_row()
        expect(page.get_by_text(f"Prediction for row {row_number}")).to_be_visible()
        expect(row_input).to_have_value(str(row_number))


@pytest.mark.parametrize("query", ["data=breast_cancer", "data=concrete&model=xgboost"])
def test_tree_diagram_labels_do_not_overlap(page, server, query):
    page.set_viewport_size(LAPTOP_VIEWPORT)
    page.goto(f"{server}/tree?{query}&n_estimators=2")
    wait_for_idle(page)
    boxes = page.locator(".st-key-tree-diagram .textpoint text").evaluate_all(
        "labels => labels.map(label => label.getBoundingClientRect().toJSON())"
    )
    assert len(boxes) > 40
    side_chart_left = page.locator(".st-key-plane").bounding_box()["x"]
    assert max(box["right"] for box in boxes) < side_chart_left
    for box, other_box in itertools.combinations(boxes, 2):
        x_overlap = min(box["right"], other_box["right"]) - max(box["left"], other_box["left"])
        # A text element's bounding box is taller than its glyphs.
        y_overlap = (
            min(box["bottom"], other_box["bottom"])
            - max(box["top"], other_box["top"])
            - 0.3 * box["height"]
        )
        assert x_overlap <= 0 or y_overlap <= 0


@pytest.mark.parametrize(
    ("relative_url", "chart_key", "fractions", "expected_url"),
    [
        ("votes?model=xgboost&data=moons", "votes", (0.955, 0.25), r"/tree\?.*tree=96"),
        ("tree?tree_section=split&data=heart", "feature-gains", (0.95, 0.97), "split_feature="),
        ("explain?data=heart&n_estimators=5", "splits", (0.95, 0.97), "explain_section=dependence"),
    ],
)
def test_click_beyond_the_end_of_a_short_bar_selects_it(
    page, server, relative_url, chart_key, fractions, expected_url
):
    page.goto(f"{server}/{relative_url}")
    wait_for_idle(page)
    click_hovered_point(page, chart_key, *locate_in_plot(page, chart_key, *fractions))
    expect(page).to_have_url(re.compile(expected_url))
