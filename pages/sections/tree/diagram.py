"""Tree page section: the tree diagram, and the selected node's region and rule."""

from dataclasses import replace
from functools import partial

import streamlit as st

import ensemble_core as ec
from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.charts.tree.diagram import HEIGHT, make_tree_diagram, make_tree_diagram_chart
from ensemble_core.charts.tree.layout import WIDTH
from ensemble_core.charts.tree.regions import make_node_region_chart
from pages.components.feature_plane import make_selection_marker, render_plane_chart
from pages.components.python_code import (
    get_plane_arguments,
    get_row_argument,
    with_python,
)
from pages.rendering.plotly_chart import PlotlyPoint, render_chart
from pages.sections.tree.choice import render_node_button, select_node
from pages.shell.lesson_panel import get_lesson_panel_height
from pages.sidebar.view import View
from pages.state import url_parameters as url
from pages.state.streamlit_internals import DeltaGenerator
from pages.widgets import controls, navigation, small_screens, text


def render_diagram_section(
    view: View, tree_view: TreeView, top_node: int, node: int, toolbar: DeltaGenerator
) -> None:
    """Render the subtree under `top_node` with `node` selected, and its buttons in `toolbar`."""
    leaf = tree_view.find_leaf(view.selection.feature_values)
    diagram = replace(
        make_tree_diagram(tree_view, leaf, top_node, node),
        height=HEIGHT - get_lesson_panel_height(),
    )

    def select_clicked_node(point: PlotlyPoint) -> None:
        clicked_node, is_collapsed, _ = point["customdata"]
        select_node(clicked_node, clicked_node if is_collapsed else diagram.top_node)

    with toolbar:
        for label, ancestor in (("Up", int(tree_view.tree.parent[diagram.top_node])), ("Root", 0)):
            render_node_button(label, ancestor, ancestor, disabled=not diagram.top_node)
    chart_column, side_column = st.columns([7.05, 2.95], gap="small")
    with chart_column:
        render_chart(
            with_python(
                make_tree_diagram_chart(tree_view, diagram, node, view.selection.description),
                ec.plot_tree,
                view.spec,
                tree_view.index,
                row=get_row_argument(view),
                node=node,
                top_node=top_node,
            ),
            "tree-diagram",
            select_clicked_node,
        )
        small_screens.set_initial_scroll("tree-diagram", diagram.boxes[diagram.top_node].x / WIDTH)
    with side_column:
        render_plane_chart(
            view,
            with_python(
                make_node_region_chart(
                    tree_view, view.plane, node, make_selection_marker(view), 300
                ),
                ec.plot_node_region,
                view.spec,
                tree_view.index,
                node,
                **get_plane_arguments(view),
            ),
        )
        prediction = abbreviate_names(view.problem, tree_view.format_prediction(node), 20)
        prediction_label = tree_view.prediction_kind.replace("class", "predicts")
        node_summary = f"{tree_view.format_sample_count(node)}, {prediction_label} {prediction}"
        text.render_heading(f"Node {node}: {node_summary}")
        text.render_caption(
            f"Rule: {abbreviate_names(view.problem, tree_view.describe_rule(node))}."
            if node
            else "The root holds every row."
        )
        with st.container(horizontal=True, gap="xsmall"):
            _render_node_actions(view, tree_view, diagram.top_node, node, leaf)


def _render_node_actions(
    view: View, tree_view: TreeView, top_node: int, node: int, leaf: int
) -> None:
    label = "Why stop?" if tree_view.is_leaf(node) else "Why this split?"
    open_split = partial(
        navigation.switch_page, "tree", {url.TREE_SECTION: "split"}, "feature-gains"
    )
    controls.render_button(label, [url.TREE_SECTION], open_split)
    if tree_view.model.ensemble.in_bag_counts is not None:
        open_bootstrap_sample = partial(
            navigation.switch_page, "bagging", {url.BAGGING_SECTION: "bags"}, "plane"
        )
        controls.render_button("Bootstrap sample", [url.BAGGING_SECTION], open_bootstrap_sample)
    if node != top_node and not tree_view.is_leaf(node):
        render_node_button("Open from here", node, node, scroll_key="tree-diagram")
    if node != leaf:
        render_node_button(f"Leaf of {view.selection.description}", leaf, scroll_key="tree-diagram")
