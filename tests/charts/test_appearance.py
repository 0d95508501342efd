"""Chart legibility: label spacing, accurate legends and distinguishable colors."""

from base64 import b64decode
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from plotly.colors import hex_to_rgb

import ensemble_core as ec
from ensemble_core.analysis.prediction.votes import compute_votes
from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import Chart, make_axis, make_figure
from ensemble_core.charts.prediction.boundary import make_boundary_chart
from ensemble_core.charts.prediction.tally import make_staged_prediction_chart
from ensemble_core.charts.prediction.votes import make_votes_chart
from ensemble_core.charts.tree.diagram import make_tree_diagram, make_tree_diagram_chart
from ensemble_core.charts.tree.labels import make_node_label
from ensemble_core.charts.tuning.curves import make_validation_curve_chart
from ensemble_core.trees.plane import make_plane


@pytest.fixture(scope="module")
def iris():
    return ec.make_problem(ec.load_dataset("iris"), "species")


def compute_forest_votes(problem, sample_index, **parameters):
    model = ec.fit(problem, "random_forest", n_estimators=9, **parameters)
    return compute_votes(model, problem.feature_values[sample_index], sample_index)


@pytest.mark.parametrize(("depth", "has_dotted_line"), [(1, True), (None, False)])
def test_hard_votes_are_drawn_only_when_they_differ_from_probabilities(
    iris, depth, has_dotted_line
):
    chart = make_staged_prediction_chart(iris, compute_forest_votes(iris, 0, max_depth=depth))
    assert any(trace["line"]["dash"] == "dot" for trace in chart.figure["data"]) == has_dotted_line
    assert ("Dotted" in chart.caption) == has_dotted_line


def test_votes_legend_shows_each_class_marker(iris):
    chart = make_votes_chart(iris, compute_forest_votes(iris, 0, max_depth=1))
    glyphs = {"setosa": "●", "versicolor": "■", "virginica": "▲"}
    assert len(chart.legend_items) > 1
    assert all(glyph == glyphs[name] for glyph, _, name in chart.legend_items)


def test_vote_marker_size_is_proportional_to_tile_width(iris):
    model = ec.fit(iris, "adaboost", n_estimators=30)
    *tiles, markers, _ = make_votes_chart(
        iris, compute_votes(model, iris.feature_values[0], 0)
    ).figure["data"]
    widths = np.sort(np.concatenate([tile["width"] for tile in tiles]))
    ratios = np.sort(markers["marker"]["size"]) / widths
    assert widths[0] < 0.8 * widths[-1]
    assert ratios == pytest.approx(ratios[0], rel=0.03)


def test_votes_description_mentions_out_of_bag_only_for_training_rows(iris):
    assert "out-of-bag" in make_votes_chart(iris, compute_forest_votes(iris, 0)).description
    assert (
        "out-of-bag"
        not in make_votes_chart(iris, compute_forest_votes(iris, iris.n_train)).description
    )


def test_description_includes_axis_titles_of_outer_panels():
    figure = make_figure([], xaxis={}, xaxis2=make_axis("age"), yaxis=make_axis("pay"))
    assert Chart("Panels", figure).description == "Panels. X axis: age. Y axis: pay."


def test_leaf_label_truncates_long_class_name_once():
    names = "Customer_cancelled_the_subscription_within_the_trial", "Stayed"
    lines = ["x,y", *(f"{n},{names[n % 2]}" for n in range(20))]
    problem = ec.make_problem(ec.read_table("\n".join(lines).encode()), "y")
    tree_view = TreeView(ec.fit(problem, "decision_tree"), 0)
    leaves = filter(tree_view.is_leaf, range(len(tree_view.tree.left)))
    labels = {"".join(make_node_label(tree_view, leaf, False).lines) for leaf in leaves}
    assert sorted(label.count("…") for label in labels) == [0, 1]


def test_diagram_edges_do_not_overlap_boxes(iris):
    tree_view = TreeView(ec.fit(iris, "decision_tree"), 0)
    diagram = make_tree_diagram(tree_view, tree_view.find_leaf(iris.feature_values[0]))
    boxes, *other_traces = make_tree_diagram_chart(tree_view, diagram, 0, "row 1").figure["data"]
    edge_y = np.concatenate([trace["y"] for trace in other_traces if "fill" in trace])
    for top, height in zip(boxes["base"], boxes["y"], strict=True):
        assert not np.any((edge_y > top + 0.2) & (edge_y < top + height - 0.2))


def test_stump_diagram_has_no_excess_bottom_margin(iris):
    tree_view = TreeView(ec.fit(iris, "adaboost", n_estimators=1), 0)
    figure = make_tree_diagram_chart(tree_view, make_tree_diagram(tree_view, 1), 0, "row 1").figure
    boxes = figure["data"][0]
    assert 0 < figure["layout"]["height"] - max(np.add(boxes["base"], boxes["y"])) < 20


def test_validation_curve_reserves_space_for_zone_labels(iris):
    figure = make_validation_curve_chart(
        ec.sweep(iris, "decision_tree", {"max_depth": [1, 2, 3]})
    ).figure
    min_score = min(np.min(trace["y"]) for trace in figure["data"])
    assert figure["layout"]["yaxis"]["autorangeoptions"]["include"] < min_score


def test_generated_class_colors_are_distinct_and_visible_on_white():
    colors = [theme.get_class_color(index) for index in range(100)]
    linear_rgb = (np.array([hex_to_rgb(color) for color in colors[12:]]) / 255) ** 2.2
    assert (linear_rgb @ (0.2126, 0.7152, 0.0722)).max() < 0.43
    assert len(set(colors)) == 100


def convert_to_cielab(colors):
    linear = (np.array([hex_to_rgb(color) for color in colors]) / 255) ** 2.2
    to_xyz = [[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]]
    x, y, z = np.cbrt(to_xyz @ linear.T)
    return np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def test_26_class_colors_exceed_min_distance_for_their_markers():
    coordinates = convert_to_cielab(map(theme.get_class_color, range(26)))
    for a, b in combinations(range(26), 2):
        min_distance = 35 if theme.get_class_symbol(a) == theme.get_class_symbol(b) else 20
        assert np.linalg.norm(coordinates[a] - coordinates[b]) > min_distance, (a, b)


def make_striped_problem(names, rows_per_class=10):
    """Return a problem in which each class occupies one vertical stripe of the plane."""
    lines = [
        f"{class_index + n / 20},{n % 7},{name}"
        for class_index, name in enumerate(names)
        for n in range(rows_per_class)
    ]
    return ec.make_problem(ec.read_table("\n".join(["a,b,y", *lines]).encode()), "y")


def iter_region_labels(problem):
    model = ec.fit(problem, "decision_tree")
    plane = make_plane(problem, "a", "b", problem.feature_values[0])
    for image in make_boundary_chart(model, plane).figure["layout"]["images"][1:]:
        for text in ElementTree.fromstring(b64decode(image["source"].partition(",")[2]))[0]:
            x, y = (float(text.get(axis)[:-1]) / 100 for axis in "xy")
            point = [image["x"] + x * image["sizex"], image["y"] - y * image["sizey"]]
            yield text.text, model.predict(pd.DataFrame([point], columns=["a", "b"]))[0]


def test_many_classes_get_escaped_labels_on_their_regions():
    labels = dict(
        iter_region_labels(make_striped_problem([f"<{letter}&" for letter in "abcdefghijkl"]))
    )
    assert len(labels) == 12
    assert all(name == predicted for name, predicted in labels.items())


def test_few_classes_get_no_region_labels():
    assert not list(iter_region_labels(make_striped_problem(["one", "two", "three"])))


def test_opened_tree_is_outlined_among_the_votes(iris):
    votes = compute_forest_votes(iris, 0)
    tree_count = len(votes.tree_outputs)
    chart = make_votes_chart(iris, votes, tree_count)
    (outline,) = chart.figure["layout"]["shapes"]
    outlined_trees = {
        tree_number
        for tiles in chart.figure["data"]
        if tiles["type"] == "bar"
        for x, base, (tree_number, _) in zip(
            tiles["x"], tiles["base"], tiles["customdata"], strict=True
        )
        if outline["x0"] < x < outline["x1"] and outline["y0"] < base < outline["y1"]
    }
    assert outlined_trees == {tree_count}
    assert f"Tree {tree_count} is outlined." in chart.caption
    assert "shapes" not in make_votes_chart(iris, votes, tree_count + 1).figure["layout"]


def test_click_bars_fill_the_space_around_each_stack_of_leaf_values(iris):
    model = ec.fit(iris, "xgboost", n_estimators=20)
    votes = compute_votes(model, iris.feature_values[0], 0)
    *bars, click_bars = make_votes_chart(iris, votes).figure["data"]
    leaf_values = np.array([trace["y"] for trace in bars])
    plot_height = leaf_values.clip(0).sum(axis=0).max() + (-leaf_values).clip(0).sum(axis=0).max()
    filled_heights = np.bincount(click_bars["x"] - 1, np.abs(click_bars["y"]), minlength=20)
    assert filled_heights + np.abs(leaf_values).sum(axis=0) == pytest.approx(plot_height, rel=1e-5)
    for round_number, (tree_number, value) in zip(
        click_bars["x"], click_bars["customdata"], strict=True
    ):
        assert (tree_number - 1) // 3 + 1 == round_number
        assert value == votes.tree_outputs[tree_number - 1, 0]
