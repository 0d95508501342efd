"""Tree page section: a node's gain by feature and by threshold, and the gain calculation."""

import math
from functools import partial
from typing import Any

import streamlit as st

import ensemble_core as ec
from ensemble_core.analysis.boosting.pseudo_residuals import LOSS_DESCRIPTIONS
from ensemble_core.analysis.tree.criteria import CLASS_IMPURITIES, REGRESSION_IMPURITIES
from ensemble_core.analysis.tree.node_splits import NodeSplits, get_default_impurity
from ensemble_core.analysis.tree.split_arithmetic import explain_split_gain
from ensemble_core.analysis.tree.splits import Split
from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.charts.base.chart import Chart
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.charts.tree import gains
from ensemble_core.formatting.text import format_number
from ensemble_core.training.families import Booster, ModelSpec
from pages.components.python_code import (
    with_python,
)
from pages.live.scene import Outputs, Scene, start_scene
from pages.rendering.plotly_chart import (
    PlotlyPoint,
    get_clicked_number,
    render_chart,
    render_markup,
)
from pages.sections.tree.choice import render_node_button
from pages.sections.tree.trial_split import (
    read_trial_split,
    render_trial_inputs,
    select_clicked_threshold,
)
from pages.shell.lesson_panel import shrink_for_lesson_panel
from pages.sidebar.view import View
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import Change
from pages.state.streamlit_internals import DeltaGenerator
from pages.widgets import controls, text

_LESSON_PANEL_FRACTION = 0.7
_MAX_BARS_TO_SHRINK = 7  # with more bars, the labels would overlap in a shorter chart


def render_split_section(
    view: View, tree_view: TreeView, node: int, toolbar: DeltaGenerator
) -> None:
    """Render the candidate splits of `node`, and compare the user's split with the tree's."""
    with toolbar:
        _render_neighbor_buttons(tree_view, node)
    rule_suffix = f" where {tree_view.describe_rule(node)}" if node else ""
    description = (
        f"{tree_view.name}, node {node}: {tree_view.format_sample_count(node)}{rule_suffix}."
    )
    text.render_caption(abbreviate_names(view.problem, description))
    feature_column, threshold_column = st.columns([5, 6], gap="medium")
    with feature_column:
        node_splits = NodeSplits(tree_view, node, _render_impurity_control(tree_view))
    feature_name = None
    if initial_split := node_splits.actual_split or node_splits.best_split:
        with threshold_column:
            feature_name = render_trial_inputs(
                view, node_splits, node_splits.get_feature_name(initial_split)
            )
    make_outputs = partial(_make_outputs, tree_view.index, node, node_splits.impurity, feature_name)
    outputs = start_scene(Scene(make_outputs, [url.SPLIT_THRESHOLD]), view)
    if feature_name is not None:
        with threshold_column:
            if "category-gains" in outputs:
                render_chart(outputs["category-gains"], "category-gains", _select_clicked_category)
            else:
                on_click = partial(select_clicked_threshold, view, node_splits, feature_name)
                render_chart(outputs["threshold-gains"], "threshold-gains", on_click)
        with feature_column:
            chart = _shrink_bar_chart(
                _with_python(gains.make_feature_gains_chart(node_splits), node_splits)
            )
            render_chart(chart, "feature-gains", lambda point: _select_clicked_feature(view, point))
    render_markup("gain-arithmetic", outputs["gain-arithmetic"])
    if tree_view.has_unknown_subsample:
        text.render_notes(
            [f"{tree_view.counts_note} These sums therefore differ from what it recorded."]
        )


def _render_neighbor_buttons(tree_view: TreeView, node: int) -> None:
    yes_child, no_child = (None, None) if tree_view.is_leaf(node) else tree_view.get_children(node)
    nodes_by_label = {
        "Up": int(tree_view.tree.parent[node]) if node else None,
        "Yes side": yes_child,
        "No side": no_child,
    }
    for label, neighbor in nodes_by_label.items():
        render_node_button(label, neighbor)


def _render_impurity_control(tree_view: TreeView) -> str:
    """Render the impurity control and return the selected name, or "" for a boosted tree."""
    if tree_view.is_gradient_boosted:
        text.render_caption(_describe_gradient_gain(tree_view.model.spec))
        return ""
    impurities = CLASS_IMPURITIES if tree_view.problem.classes else REGRESSION_IMPURITIES
    labels = {name: impurity.label for name, impurity in impurities.items()}
    return controls.choose_value(
        controls.render_segmented_control,
        url.IMPURITY.resolve(get_default_impurity(tree_view), options=labels),
        "Impurity",
    )


def _describe_gradient_gain(spec: ModelSpec) -> str:
    introduction = f"{spec.family.label} fits the gradient of the loss, not the target."
    if spec.family.booster is Booster.EXACT or spec.loss not in ("squared_error", "log_loss"):
        return (
            f"{introduction} A row's gradient is the negative of its residual "
            f"({LOSS_DESCRIPTIONS[spec.loss][0]}). A split gains by separating unlike gradients, "
            "which lowers their squared error."
        )
    hessians = "p(1 − p) for classes"
    if spec.family.booster is Booster.XGBOOST:
        hessians = "p(1 − p) for two classes and |p − y| for more"
    return (
        f"{introduction} A row's gradient is predicted minus actual. Its Hessian is 1 for "
        f"regression, {hessians}. A split gains by separating unlike gradients; a node's Hessian "
        "sum is its cover."
    )


def _make_outputs(
    tree_index: int, node: int, impurity: str, feature_name: str | None, view: View
) -> Outputs:
    """Return the gains of `feature_name` and the arithmetic. None means that no split exists."""
    node_splits = NodeSplits(TreeView(view.fit_model(), tree_index), node, impurity)
    trial_split = None
    charts = {}
    if feature_name is None:
        markup = text.format_sentence_html(node_splits.explanation)
    else:
        trial_split = read_trial_split(view, node_splits, feature_name)
        charts = _make_trial_chart(node_splits, trial_split)
        markup = _format_gain_comparison(node_splits, trial_split)
    arithmetic = explain_split_gain(node_splits, trial_split)
    markup += text.format_table_html(arithmetic.table)
    return {**charts, "gain-arithmetic": markup + text.format_sentence_html(arithmetic.conclusion)}


def _make_trial_chart(node_splits: NodeSplits, trial_split: Split) -> dict[str, Chart]:
    """Return the chart of the gains of the feature that `trial_split` tests, by its key."""
    feature, category = node_splits.tree_view.problem.encoding.get_column_feature(
        trial_split.column
    )
    if feature.is_category:
        chart = _shrink_bar_chart(gains.make_category_gains_chart(node_splits, trial_split))
        chart = _with_python(chart, node_splits, feature=feature.name, value=category)
        return {"category-gains": chart}
    chart = shrink_for_lesson_panel(
        gains.make_threshold_gains_chart(node_splits, trial_split), _LESSON_PANEL_FRACTION
    )
    value = None
    if url.SPLIT_THRESHOLD in session.get_session_state().query_params:
        condition = node_splits.make_condition(trial_split)
        value = math.nan if condition.operator == "is" else float(condition.value)
    return {"threshold-gains": _with_python(chart, node_splits, feature=feature.name, value=value)}


def _format_gain_comparison(node_splits: NodeSplits, trial_split: Split) -> str:
    def describe_split(split: Split) -> str:
        return abbreviate_names(
            node_splits.tree_view.problem, node_splits.make_condition(split).description
        )

    splits_by_label = {
        "Yours": trial_split,
        "The tree's": node_splits.actual_split,
        "The best": node_splits.best_split,
    }
    return text.format_metrics_html(
        [
            (f"{name}: {describe_split(split)}", f"gain {format_number(split.gain)}")
            for name, split in splits_by_label.items()
            if split
        ]
    )


def _select_clicked_feature(view: View, point: PlotlyPoint) -> None:
    feature_index = get_clicked_number(point)
    if feature_index is not None and controls.allow_change(url.SPLIT_FEATURE):
        name = view.problem.encoding.names[feature_index]
        session.set_params(
            {url.SPLIT_FEATURE: feature_index + 1 if view.source.is_upload else name}
        )
        session.reset_params(Change.SPLIT_FEATURE)


def _select_clicked_category(point: PlotlyPoint) -> None:
    if (level := get_clicked_number(point)) is not None and controls.allow_change(
        url.SPLIT_CATEGORY
    ):
        session.set_params({url.SPLIT_CATEGORY: level + 1})


def _with_python(chart: Chart, node_splits: NodeSplits, **arguments: Any) -> Chart:
    tree_view = node_splits.tree_view
    position = tree_view.model.spec, tree_view.index, node_splits.node
    impurity = node_splits.impurity or None
    return with_python(chart, ec.plot_split_gains, *position, **arguments, impurity=impurity)


def _shrink_bar_chart(chart: Chart) -> Chart:
    """Shrink `chart` for the lesson panel, unless it has over `_MAX_BARS_TO_SHRINK` bars."""
    bar_count = sum(len(trace["x"]) for trace in chart.figure["data"])
    return (
        shrink_for_lesson_panel(chart, _LESSON_PANEL_FRACTION)
        if bar_count <= _MAX_BARS_TO_SHRINK
        else chart
    )
