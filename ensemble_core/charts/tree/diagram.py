"""A node-link diagram of one tree.

The customdata of a click is [node, whether the node is collapsed, hover text].
"""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import HIDDEN_AXIS, Chart, Trace, make_figure
from ensemble_core.charts.base.images import get_target_range
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.charts.base.legend import LEGEND_HEIGHT, extract_legend
from ensemble_core.charts.base.theme import MUTED_TEXT_COLOR, TEXT_COLOR, escape_names, escape_text
from ensemble_core.charts.tree.labels import (
    FONT_SIZE,
    SMALL_FONT_SIZE,
    NodeLabel,
    format_node_hover,
    make_node_label,
)
from ensemble_core.charts.tree.layout import WIDTH, NodeBox, TreeCallbacks, compute_layout
from ensemble_core.formatting.text import format_count, truncate_middle

HEIGHT = 510
# Sizes in pixels.
_BOX_HEIGHT = 56
_BAR_HEIGHT = 8
_LINE_HEIGHT = 14
_MAX_EDGE_WIDTH = 20
_MAX_LEVEL_SPACING = 150
_BOTTOM_MARGIN = 12
_EASING = (1 - np.cos(np.linspace(0, np.pi, 9))) / 2


@dataclass(frozen=True)
class TreeDiagram:
    """The boxes and labels of a tree's visible nodes, in pixels."""

    top_node: int  # the node drawn at the top; 0 unless a subtree is shown
    path: tuple[int, ...]  # of the selected point, from the root to its leaf
    boxes: dict[int, NodeBox]
    labels: dict[int, NodeLabel]
    height: int = HEIGHT

    @property
    def level_spacing(self) -> float:
        """The vertical distance between consecutive levels, in pixels."""
        max_level = max(1, *(node_box.level for node_box in self.boxes.values()))
        return min(_MAX_LEVEL_SPACING, (self.height - _BOX_HEIGHT - 8) / max_level)

    def get_node_y(self, node: int) -> float:
        """Return the y of the top edge of the box of `node`, in pixels from the top."""
        return 4 + self.boxes[node].level * self.level_spacing


def make_tree_diagram(
    tree_view: TreeView, leaf: int, top_node: int = 0, visible_node: int | None = None
) -> TreeDiagram:
    """Lay out the nodes that fit in the diagram.

    Parameters
    ----------
    leaf : int
        The selected point's leaf. Nodes on its path are expanded first.
    top_node : int
        The node at the top of the diagram.
    visible_node : int or None
        A node that must be visible. If it would be hidden in a collapsed subtree, the diagram
        starts from one of its nearest ancestors instead of `top_node`.
    """
    path = tuple(tree_view.tree.get_path_to(leaf))
    get_label = cache(partial(make_node_label, tree_view))
    callbacks = TreeCallbacks(
        cache(lambda node: () if tree_view.is_leaf(node) else tree_view.get_children(node)),
        cache(lambda node, is_expanded: get_label(node, is_expanded).width),
        tree_view.count_samples,
    )
    boxes = compute_layout(callbacks, top_node, path)
    for ancestor in (
        tree_view.tree.get_path_to(visible_node)[-4:] if visible_node is not None else ()
    ):
        if visible_node not in boxes:
            top_node = ancestor
            boxes = compute_layout(callbacks, ancestor, path)
    labels = {node: get_label(node, bool(node_box.children)) for node, node_box in boxes.items()}
    return TreeDiagram(top_node, path, boxes, labels)


def make_tree_diagram_chart(
    tree_view: TreeView, diagram: TreeDiagram, selected_node: int, point_label: str
) -> Chart:
    """Build the chart of `diagram`. `point_label` names the selected point, such as "row 7"."""
    make_bars = _make_class_bars if tree_view.problem.classes else _make_value_bars
    traces = [_make_box_trace(tree_view, diagram, selected_node), *make_bars(tree_view, diagram)]
    traces += [
        *_make_edge_traces(tree_view, diagram, point_label),
        *_make_label_traces(tree_view, diagram),
    ]
    # Shrink the figure for a shallow tree, so that the caption is directly below its leaves.
    height = min(
        diagram.height,
        round(max(map(diagram.get_node_y, diagram.boxes))) + _BOX_HEIGHT + _BOTTOM_MARGIN,
    )
    fig = make_figure(
        traces,
        height + LEGEND_HEIGHT,
        xaxis=HIDDEN_AXIS | {"range": [0, WIDTH]},
        yaxis=HIDDEN_AXIS | {"range": [height, 0]},
        barmode="overlay",
        margin={"l": 0, "r": 0, "t": 0, "b": 0, "autoexpand": False},
    )
    leaf_count_text = format_count(tree_view.tree.n_leaves, "leaf", "leaves")
    title = (
        f"{abbreviate_names(tree_view.problem, tree_view.name)}: {leaf_count_text}, depth "
        f"{tree_view.subtree_index.depth.max()}"
    )
    if diagram.top_node:
        title += f", opened from node {diagram.top_node}"
    caption = abbreviate_names(
        tree_view.problem, _describe_diagram(tree_view, diagram, point_label)
    )
    chart = extract_legend(Chart(title, fig, caption, lambda: _make_node_table(tree_view, diagram)))
    bar_legend_item = ("", theme.NEUTRAL, f"{truncate_middle(tree_view.problem.target, 20)}:")
    if not tree_view.problem.classes:
        bar_legend_item = ("■", theme.NEUTRAL, f"a bar shows the {tree_view.prediction_kind}")
    return replace(chart, legend_items=(bar_legend_item, *chart.legend_items))


def _is_collapsed(tree_view: TreeView, diagram: TreeDiagram, node: int) -> bool:
    return not (diagram.boxes[node].children or tree_view.is_leaf(node))


def _make_box_trace(tree_view: TreeView, diagram: TreeDiagram, selected_node: int) -> Trace:
    nodes = list(diagram.boxes)
    node_boxes = diagram.boxes.values()
    borders = [theme.SELECTED if node in diagram.path else theme.NEUTRAL for node in nodes]
    widths = [
        3.5 if node == selected_node else 2 if node in diagram.path else 0.7 for node in nodes
    ]
    fills = [
        theme.with_opacity(theme.NEUTRAL, 0.25 if node == selected_node else 0.07) for node in nodes
    ]
    if tree_view.prediction_kind == "class":
        for index, node in enumerate(nodes):
            if tree_view.is_leaf(node):
                fills[index] = theme.with_opacity(
                    theme.get_class_color(int(tree_view.get_class_proportions(node).argmax())), 0.22
                )
    customdata = [
        [n, _is_collapsed(tree_view, diagram, n), format_node_hover(tree_view, n)] for n in nodes
    ]
    return {
        "type": "bar",
        "x": [round(node_box.x, 1) for node_box in node_boxes],
        "width": [round(node_box.width, 1) for node_box in node_boxes],
        "base": [round(diagram.get_node_y(node), 1) for node in nodes],
        "y": [_BOX_HEIGHT] * len(nodes),
        "marker": {"color": fills, "line": {"color": borders, "width": widths}},
        "customdata": customdata,
        "hovertemplate": "%{customdata[2]}<extra></extra>",
        "showlegend": False,
    }


def _make_bar_trace(diagram: TreeDiagram, starts: Any, fractions: Any, **marker: Any) -> Trace:
    """Build one segment of the bar at the bottom of each box.

    `starts` and `fractions` are the segment's offset and length, relative to the bar's width.
    """
    x, width = np.transpose([(box.x, box.width - 6) for box in diagram.boxes.values()])
    number_widths = np.array([label.number_width for label in diagram.labels.values()])
    x += number_widths / 2
    width -= number_widths
    tops = np.array([diagram.get_node_y(node) for node in diagram.boxes])
    is_visible = fractions > 0
    return {
        "type": "bar",
        "x": (x + width * (starts + fractions / 2 - 0.5))[is_visible].round(1),
        "width": (width * fractions)[is_visible].round(1),
        "base": (tops + _BOX_HEIGHT - _BAR_HEIGHT - 3)[is_visible].round(1),
        "y": [_BAR_HEIGHT] * int(is_visible.sum()),
        "marker": marker | {"line": {"width": 0}},
        "hoverinfo": "skip",
        "showlegend": False,
    }


def _make_class_bars(tree_view: TreeView, diagram: TreeDiagram) -> list[Trace]:
    proportions = np.array([tree_view.get_class_proportions(node) for node in diagram.boxes])
    starts = proportions.cumsum(axis=1) - proportions
    present = np.flatnonzero(proportions.any(axis=0)).tolist()
    names = escape_names(tree_view.problem.class_names, 24)
    return [
        _make_bar_trace(
            diagram, starts[:, index], proportions[:, index], color=theme.get_class_color(index)
        )
        | {"name": names[index], "showlegend": True}
        for index in present
    ]


def _make_value_bars(tree_view: TreeView, diagram: TreeDiagram) -> list[Trace]:
    """Build bars that start at the left for a mean, or at the center for a boosted leaf value."""
    values = tree_view.tree.value[list(diagram.boxes), 0]
    if tree_view.is_gradient_boosted:
        fractions = values / (2 * tree_view.max_abs_value or 1)
        colors = np.where(
            fractions < 0, theme.DIVERGING_SCALE[0], theme.DIVERGING_SCALE[-1]
        ).tolist()
        lengths = np.maximum(np.abs(fractions), 0.01)
        return [_make_bar_trace(diagram, 0.5 + np.minimum(fractions, 0), lengths, color=colors)]
    low, high = get_target_range(tree_view.problem)
    fractions = np.clip((values - low) / (high - low), 0.03, 1)
    scale = {"colorscale": theme.make_colorscale(theme.SEQUENTIAL_SCALE), "cmin": low, "cmax": high}
    return [_make_bar_trace(diagram, 0, fractions, color=values, **scale)]


def _make_edge_traces(tree_view: TreeView, diagram: TreeDiagram, point_label: str) -> list[Trace]:
    """Build edges as adjacent ribbons, whose widths sum to the width of the parent's edge."""
    width_per_sample = _MAX_EDGE_WIDTH / max(1, tree_view.count_samples(diagram.top_node))
    outlines: dict[bool, list[np.ndarray]] = {False: [], True: []}
    for node, node_box in diagram.boxes.items():
        widths = [
            max(1.2, width_per_sample * tree_view.count_samples(child))
            for child in node_box.children
        ]
        for child, width, side in zip(node_box.children, widths, (-1, 1), strict=False):
            start = node_box.x + side * (sum(widths) - width) / 2
            x = start + (diagram.boxes[child].x - start) * _EASING
            y = np.linspace(
                diagram.get_node_y(node) + _BOX_HEIGHT, diagram.get_node_y(child), len(_EASING)
            )
            dx, dy = np.gradient(x), np.gradient(y)
            dx[[0, -1]] = 0
            normal_offset = np.array([dy, -dx]) / np.hypot(dx, dy) * width / 2
            centerline = np.array([x, y])
            sides = (
                centerline - normal_offset,
                (centerline + normal_offset)[:, ::-1],
                np.full((2, 1), np.nan),
            )
            outline = np.hstack(sides)
            outline[1] = outline[1].clip(y[0], y[-1])  # keep wide edges off the node labels
            outlines[child in diagram.path].append(outline)
    colors = {
        False: theme.with_opacity(theme.NEUTRAL, 0.45),
        True: theme.with_opacity(theme.SELECTED, 0.8),
    }
    ribbon = {"type": "scatter", "mode": "none", "fill": "toself", "hoverinfo": "skip"}
    return [
        ribbon
        | dict(zip("xy", np.hstack(polygons).round(1), strict=True))
        | {
            "fillcolor": colors[is_on_path],
            "name": f"path of {point_label}",
            "showlegend": is_on_path,
        }
        for is_on_path, polygons in outlines.items()
        if polygons
    ]


def _make_label_traces(tree_view: TreeView, diagram: TreeDiagram) -> list[Trace]:
    large_labels = []
    small_labels = []
    number_labels = []
    width_per_sample = _MAX_EDGE_WIDTH / max(1, tree_view.count_samples(diagram.top_node))
    for node, node_box in diagram.boxes.items():
        label = diagram.labels[node]
        top_y = diagram.get_node_y(node)
        for index, line in enumerate(label.lines):
            is_bold = (
                index == len(label.lines) - 1 if node_box.children else tree_view.is_leaf(node)
            )
            center_y = top_y + 17 + _LINE_HEIGHT * (index - (len(label.lines) - 1) / 2)
            large_labels.append(
                (
                    node_box.x,
                    center_y,
                    f"<b>{escape_text(line)}</b>" if is_bold else escape_text(line),
                )
            )
        small_labels.append((node_box.x, top_y + 37.5, escape_text(label.footer)))
        number_x = node_box.x - node_box.width / 2 + 2 + label.number_width / 2
        number_labels.append((number_x, top_y + _BOX_HEIGHT - _BAR_HEIGHT / 2 - 3.5, label.number))
        for child, side, branch_label in zip(
            node_box.children, (-1, 1), ("yes", "no"), strict=False
        ):
            child_box = diagram.boxes[child]
            x_offset = min(
                width_per_sample * tree_view.count_samples(child) / 2 + 13, child_box.width / 2 - 8
            )
            small_labels.append(
                (child_box.x + side * x_offset, diagram.get_node_y(child) - 9, branch_label)
            )
    return [
        _make_text_trace(large_labels, size=FONT_SIZE, color=TEXT_COLOR),
        _make_text_trace(small_labels, size=SMALL_FONT_SIZE, color=MUTED_TEXT_COLOR),
        _make_text_trace(number_labels, size=SMALL_FONT_SIZE, color=TEXT_COLOR),
    ]


def _make_text_trace(labels: list[tuple[float, float, str]], **font: Any) -> Trace:
    x, y, text = zip(*labels, strict=True)
    style = {"mode": "text", "textfont": font, "hoverinfo": "skip", "showlegend": False}
    return {"type": "scatter", "x": np.round(x, 1), "y": np.round(y, 1), "text": text} | style


def _describe_diagram(tree_view: TreeView, diagram: TreeDiagram, point_label: str) -> str:
    leaf = diagram.path[-1]
    verb = "adds" if tree_view.is_gradient_boosted else "predicts"
    sentences = [
        f"For {point_label}, this tree {verb} {tree_view.format_prediction(leaf)} (node {leaf}).",
        tree_view.counts_note,
    ]
    if any(_is_collapsed(tree_view, diagram, node) for node in diagram.boxes):
        sentences.append("Click a ▼ to expand it.")
    conditions = (
        tree_view.get_condition(node)
        for node, node_box in diagram.boxes.items()
        if node_box.children
    )
    if not tree_view.tree.strict and any(condition.operator == "<" for condition in conditions):
        sentences.append("“<” instead of “≤” means that the threshold is just below that number.")
    return " ".join(filter(None, sentences))


def _make_node_table(tree_view: TreeView, diagram: TreeDiagram) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "node": node,
            "rule": tree_view.describe_rule(node),
            "split": "" if tree_view.is_leaf(node) else tree_view.get_condition(node).description,
            f"{tree_view.count_unit}s": tree_view.count_samples(node),
            tree_view.prediction_kind: tree_view.format_prediction(node),
        }
        for node in diagram.boxes
    )
