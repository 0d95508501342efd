"""Charts of the split gain at one node, by feature, by category and by threshold."""

from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.analysis.tree.node_splits import NodeSplits
from ensemble_core.analysis.tree.splits import Split, compute_threshold_gains
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import (
    Chart,
    Trace,
    make_axis,
    make_figure,
    make_labeled_axis,
    make_line_trace,
)
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.charts.base.theme import escape_text
from ensemble_core.formatting.text import format_count, format_number

_HEIGHT = 240
_MAX_BARS = 11
_MAX_THRESHOLDS = 400


def make_feature_gains_chart(node_splits: NodeSplits) -> Chart:
    """Build a bar chart of up to `_MAX_BARS` features by gain, including the tree's own.

    A click's customdata[0] is the feature's index in the encoding.
    """
    ranked = node_splits.feature_splits
    column_feature_indices = node_splits.tree_view.problem.encoding.column_feature_indices
    split_feature = (
        node_splits.get_feature_name(node_splits.actual_split) if node_splits.actual_split else None
    )
    shown = ranked[:_MAX_BARS]
    for split in ranked[_MAX_BARS:]:
        if node_splits.get_feature_name(split) == split_feature:
            shown[-1] = split
    names = [node_splits.get_feature_name(split) for split in shown]
    kinds = [
        "the tree's feature"
        if name == split_feature
        else "other"
        if node_splits.is_column_available(split)
        else "not sampled"
        for name, split in zip(names, shown, strict=True)
    ]
    colors = {
        "the tree's feature": theme.ACCENT,
        "other": theme.NEUTRAL,
        "not sampled": theme.FAINT,
    }
    traces = [
        _make_gain_bars(
            node_splits,
            [shown[i] for i in bar_indices],
            bar_indices,
            [column_feature_indices[shown[i].column] for i in bar_indices],
        )
        | {"name": kind, "marker": {"color": color}}
        for kind, color in colors.items()
        if (bar_indices := [i for i, bar_kind in enumerate(kinds) if bar_kind == kind])
    ]
    caption = node_splits.explanation
    if len(ranked) > len(shown):
        caption += f" Showing {len(shown)} of the {len(ranked):,} features that can split."
    title = f"The best gain of each feature at node {node_splits.node}"
    fig = _make_bar_figure(node_splits, traces, names, showlegend=True)
    return Chart(title, fig, caption, lambda: _make_gain_table(node_splits, ranked))


def make_category_gains_chart(node_splits: NodeSplits, trial_split: Split) -> Chart:
    """Build a bar chart of the highest category gains of the feature of `trial_split`.

    A click's customdata[0] is the category's index.
    """
    encoding = node_splits.tree_view.problem.encoding
    name = node_splits.get_feature_name(trial_split)
    column_offset = encoding.column_offsets[encoding.column_feature_indices[trial_split.column]]
    category_splits = [
        split for split in node_splits.column_splits if node_splits.get_feature_name(split) == name
    ]
    shown = sorted(category_splits, key=lambda split: -split.gain)[:_MAX_BARS]
    bars = _make_gain_bars(
        node_splits, shown, list(range(len(shown))), [s.column - column_offset for s in shown]
    )
    colors = [theme.SELECTED if s.column == trial_split.column else theme.NEUTRAL for s in shown]
    labels = [encoding.get_column_feature(split.column)[1] or "" for split in shown]
    fig = _make_bar_figure(node_splits, [bars | {"marker": {"color": colors}}], labels)
    caption = "A split sets one category against all the others. Click one to try it."
    title = f"The gain of each category of {abbreviate_names(node_splits.tree_view.problem, name)}"
    return Chart(title, fig, caption, lambda: _make_gain_table(node_splits, category_splits))


def make_threshold_gains_chart(node_splits: NodeSplits, trial_split: Split) -> Chart:
    """Build a chart of gain against threshold for the column of `trial_split`.

    A click's x is a threshold in the feature's original units.
    """
    feature, _ = node_splits.tree_view.problem.encoding.get_column_feature(trial_split.column)
    threshold_gains = compute_threshold_gains(node_splits.node_samples, trial_split.column)
    is_finite = np.isfinite(threshold_gains.thresholds)
    thresholds = feature.unscale(threshold_gains.thresholds[is_finite])
    gains = threshold_gains.gains[is_finite]
    shown_indices = np.arange(0, len(thresholds), len(thresholds) // _MAX_THRESHOLDS + 1)
    shown_indices = (
        np.union1d(shown_indices, [gains.argmax()]) if len(thresholds) else shown_indices
    )
    gain_trace = make_line_trace(
        thresholds[shown_indices],
        gains[shown_indices],
        "a threshold",
        theme.NEUTRAL,
        mode="lines+markers",
    )
    gain_trace["marker"]["size"] = 5 if len(shown_indices) < 100 else 2
    traces = [gain_trace | {"hovertemplate": "%{x:.6~g}: gain %{y:.4~g}<extra></extra>"}]
    highlights = (
        (
            "the tree's",
            node_splits.actual_split,
            {"color": theme.ACCENT, "symbol": "diamond", "size": 12},
        ),
        ("yours", trial_split, {"color": theme.SELECTED, "symbol": "circle-open", "size": 18}),
    )
    for label, split, marker in highlights:
        if split and split.column == trial_split.column and np.isfinite(split.inclusive_threshold):
            style = {"marker": marker | {"line": {"width": 2.5 if label == "yours" else 0.0}}}
            point = [feature.unscale(split.inclusive_threshold)], [split.gain]
            traces.append(make_line_trace(*point, label, theme.ACCENT, hoverinfo="skip") | style)
    name = abbreviate_names(node_splits.tree_view.problem, feature.name)
    x_axis = make_axis(f"threshold on {name}", exponentformat="e")
    y_axis = make_axis(_format_gain_title(node_splits), rangemode="tozero")
    fig = make_figure(traces, _HEIGHT, xaxis=x_axis, yaxis=y_axis, showlegend=True)
    caption = f"{format_count(len(thresholds), 'threshold')} to choose from. Click one to try it."
    if not is_finite.all():
        caption += f" Splitting on missing values gains {format_number(threshold_gains.gains[-1])}."
    table = {"threshold": thresholds, "gain": gains}
    title = f"The gain of each threshold of {name}"
    return Chart(title, fig, caption, lambda: pd.DataFrame(table))


def _format_gain_title(node_splits: NodeSplits) -> str:
    return (
        "gain"
        if node_splits.tree_view.is_gradient_boosted
        else f"gain ({node_splits.node_samples.criterion.label})"
    )


def _make_gain_bars(
    node_splits: NodeSplits, splits: list[Split], bar_indices: list[int], click_values: list[Any]
) -> Trace:
    conditions = [
        escape_text(node_splits.make_condition(split).description, 80) for split in splits
    ]
    return {
        "type": "bar",
        "orientation": "h",
        "x": [split.gain for split in splits],
        "y": bar_indices,
        "width": 0.7,
        "text": [format_number(split.gain, 3) for split in splits],
        "textposition": "outside",
        "textfont": {"size": 11},
        "constraintext": "none",
        "cliponaxis": False,
        "customdata": [
            [int(click_value), text]
            for click_value, text in zip(click_values, conditions, strict=True)
        ],
        "hovertemplate": "%{customdata[1]}<br>gain %{x:.4~g}<extra></extra>",
    }


def _make_bar_figure(
    node_splits: NodeSplits, traces: list[Trace], labels: list[str], **layout: Any
) -> dict[str, Any]:
    return make_figure(
        list(traces),
        _HEIGHT,
        xaxis=make_axis(_format_gain_title(node_splits), rangemode="tozero"),
        yaxis=make_labeled_axis(
            "", labels, range=[max(len(labels), 3) - 0.5, -0.5], tickfont={"size": 11}
        ),
        barmode="overlay",
        hovermode="y",  # a click anywhere in a bar's row selects it, however short the bar
        margin={"l": 8, "r": 44, "t": 8, "b": 8},
        **layout,
    )


def _make_gain_table(node_splits: NodeSplits, splits: list[Split]) -> pd.DataFrame:
    conditions = [node_splits.make_condition(split).description for split in splits]
    return pd.DataFrame({"split": conditions, "gain": [split.gain for split in splits]})
