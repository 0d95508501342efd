"""Charts of each tree's prediction for one point.

A click's customdata[0] is the 1-based tree number.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.analysis.prediction.votes import Votes
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import (
    HIDDEN_AXIS,
    Chart,
    Figure,
    Trace,
    make_axis,
    make_figure,
    make_line_trace,
    make_reference_line,
)
from ensemble_core.charts.base.click_bars import make_stack_click_bars
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.charts.base.legend import extract_legend, make_class_legend
from ensemble_core.charts.base.theme import escape_names, escape_text
from ensemble_core.formatting.text import format_count, format_number
from ensemble_core.problems.problem import Problem
from ensemble_core.trees.ensemble import Aggregation

_VOTE_GRID_HEIGHT = 160
_HEIGHT = 200
_TILE_SIZE = 0.86  # fraction of a grid cell's side


def make_votes_chart(problem: Problem, votes: Votes, opened_tree: int | None = None) -> Chart:
    """Build a chart of each tree's class vote, boosted leaf value or regression prediction.

    The tree with the 1-based number `opened_tree` is outlined, if the ensemble has that tree.
    """
    if votes.is_class_vote:
        title = "Every tree's vote"
        (fig, caption) = _make_vote_grid(problem, votes)
    elif votes.ensemble.aggregation is Aggregation.SUM:
        title = "Every tree's leaf value"
        (fig, caption) = _make_leaf_value_figure(problem, votes)
    else:
        title = "Every tree's prediction"
        (fig, caption) = _make_prediction_scatter(problem, votes)
    if votes.is_out_of_bag is not None:
        caption += (
            f" This row is out-of-bag for {format_count(int(votes.is_out_of_bag.sum()), 'tree')}"
        )
        caption += ": those with a black mark." if votes.is_class_vote else "."
    if opened_tree is not None and 1 <= opened_tree <= len(votes.tree_outputs):
        outline = _make_tree_outline(votes, opened_tree)
        fig["layout"]["shapes"] = [*fig["layout"].get("shapes", ()), outline]
        outlined = "'s round" if votes.ensemble.trees_per_round > 1 else ""
        caption += f" Tree {opened_tree}{outlined} is outlined."
    caption += " Click a tree to open it."
    chart = Chart(title, fig, caption, lambda: _make_vote_table(problem, votes))
    if votes.is_class_vote:  # the symbols distinguish classes with similar colors
        legend_items = make_class_legend(problem)
        present_classes = np.flatnonzero(_get_class_proportions(votes).any(axis=0))
        return replace(
            extract_legend(chart),
            legend_items=tuple(legend_items[index] for index in present_classes),
        )
    return extract_legend(chart) if fig["layout"].get("showlegend", True) else chart


def _make_tree_outline(votes: Votes, tree_number: int) -> dict[str, Any]:
    """Build a layout shape around the tile, bar or marker of the 1-based `tree_number`."""
    shape = {"type": "rect", "line": {"color": theme.SELECTED, "width": 2.5}}
    if votes.is_class_vote:
        y, x = divmod(tree_number - 1, _count_grid_columns(len(votes.tree_outputs)))
        return shape | {"x0": x - 0.48, "x1": x + 0.48, "y0": -y - 0.48, "y1": -y + 0.48}
    if votes.ensemble.aggregation is Aggregation.SUM:
        x = (tree_number - 1) // votes.ensemble.trees_per_round + 1
        column = {"x0": x - 0.5, "x1": x + 0.5, "y0": 0, "y1": 1, "yref": "y domain"}
        return shape | column | {"line": {"color": theme.SELECTED, "width": 1.5}, "layer": "below"}
    center = {"xanchor": tree_number, "yanchor": float(votes.tree_outputs[tree_number - 1, 0])}
    size = {"xsizemode": "pixel", "ysizemode": "pixel", "x0": -7, "x1": 7, "y0": -7, "y1": 7}
    return shape | center | size


def _count_grid_columns(tree_count: int) -> int:
    return min(tree_count, math.ceil(math.sqrt(tree_count * 2.6) / 5) * 5)


def _make_vote_grid(problem: Problem, votes: Votes) -> tuple[Figure, str]:
    """Return the figure and caption of a grid with one tile per tree.

    Each tile is filled by the leaf's class proportions and marked with the predicted class's
    symbol.
    """
    tree_count = len(votes.tree_outputs)
    tree_weights = votes.ensemble.estimator_weights
    column_count = _count_grid_columns(tree_count)
    row_count = math.ceil(tree_count / column_count)
    y_indices, x_indices = np.divmod(np.arange(tree_count), column_count)
    tile_sizes = (
        np.full(tree_count, _TILE_SIZE)
        if tree_weights is None
        else _TILE_SIZE * np.sqrt(0.1 + 0.9 * tree_weights / tree_weights.max())
    )
    proportions = _get_class_proportions(votes)
    bar_bases = (proportions.cumsum(axis=1) - proportions - 0.5) * tile_sizes[:, None] - y_indices[
        :, None
    ]
    customdata = _make_vote_customdata(problem, votes)
    hover = "Tree %{customdata[0]}<br>%{customdata[1]}<extra></extra>"
    traces = []
    names = escape_names(problem.class_names, 24)
    for index in np.flatnonzero(proportions.any(axis=0)).tolist():
        tree_indices = np.flatnonzero(proportions[:, index])
        bars = {
            "type": "bar",
            "name": names[index],
            "x": x_indices[tree_indices],
            "y": (proportions[tree_indices, index] * tile_sizes[tree_indices]).round(3),
            "base": bar_bases[tree_indices, index].round(3),
            "width": tile_sizes[tree_indices].round(3),
            "marker": {"color": theme.get_class_color(index), "line": {"width": 0}},
            "customdata": [customdata[i] for i in tree_indices.tolist()],
            "hovertemplate": hover,
        }
        traces.append(bars)
    traces += _make_symbol_traces(
        votes,
        x_indices,
        -y_indices,
        sizes=(min(13, 44 / row_count) * tile_sizes / _TILE_SIZE).round(1),
    )
    fig = make_figure(
        traces,
        _VOTE_GRID_HEIGHT,
        xaxis=HIDDEN_AXIS | {"range": [-0.5, max(column_count, 5) - 0.5]},
        yaxis=HIDDEN_AXIS | {"range": [0.5 - max(row_count, 2), 0.5]},
        barmode="overlay",
        showlegend=True,
    )
    winner_vote_count = int((votes.tree_classes == votes.prediction).sum())
    encoding_text = (
        "colored by its leaf's class proportions"
        if tree_weights is None
        else "sized by its tree weight"
    )
    winner = abbreviate_names(problem, problem.format_target(votes.prediction))
    return (
        fig,
        f"Votes for “{winner}”: {winner_vote_count} of {tree_count}. A tile is a tree, "
        f"{encoding_text}.",
    )


def _get_class_proportions(votes: Votes) -> np.ndarray:
    """Return proportions of shape (n_trees, n_classes); one-hot if the trees have weights."""
    predictions = votes.tree_outputs
    return (
        predictions
        if votes.ensemble.estimator_weights is None
        else np.eye(predictions.shape[1])[votes.tree_classes]
    )


def _make_vote_customdata(problem: Problem, votes: Votes) -> list[list[object]]:
    names = [escape_text(name) for name in problem.class_names]
    tree_weights = votes.ensemble.estimator_weights
    customdata: list[list[object]] = []
    for tree, proportions in enumerate(votes.tree_outputs.tolist()):
        top_classes = sorted(
            (-proportion, index) for index, proportion in enumerate(proportions) if proportion
        )[:6]
        lines = [f"{names[index]}: {-proportion:.0%}" for proportion, index in top_classes]
        if tree_weights is not None:
            lines = [f"votes {names[top_classes[0][1]]}, with tree weight {tree_weights[tree]:.3f}"]
        if votes.is_out_of_bag is not None and votes.is_out_of_bag[tree]:
            lines.append("out-of-bag")
        customdata.append([tree + 1, "<br>".join(lines)])
    return customdata


def _make_symbol_traces(
    votes: Votes, x: np.ndarray, y: np.ndarray, sizes: np.ndarray
) -> list[Trace]:
    symbols = np.array(
        [theme.get_class_symbol(class_index) for class_index in votes.tree_classes.tolist()]
    )
    is_oob = np.zeros(len(x), bool) if votes.is_out_of_bag is None else votes.is_out_of_bag
    traces = []
    for mask, color, has_outline in ((~is_oob, theme.LIGHT, False), (is_oob, theme.DARK, True)):
        marker = {"symbol": symbols[mask], "size": sizes[mask], "opacity": 1, "color": color}
        marker["line"] = {"color": theme.LIGHT, "width": 0.8 if has_outline else 0.0}
        style = {"mode": "markers", "marker": marker, "hoverinfo": "skip", "showlegend": False}
        trace = make_line_trace(x[mask], y[mask], "out-of-bag", color) | style
        if not has_outline:  # otherwise `Chart.description` would list out-of-bag trees
            del trace["name"]
        traces.append(trace)
    return traces


def _make_leaf_value_figure(problem: Problem, votes: Votes) -> tuple[Figure, str]:
    ensemble = votes.ensemble
    leaf_values = votes.tree_outputs[:, 0]
    trees_per_round = ensemble.trees_per_round
    tree_numbers = np.arange(1, len(leaf_values) + 1)
    output_indices = [tree.output_index or 0 for tree in ensemble.trees[:trees_per_round]]
    # Bars for every class would be unreadable, so plot only the highest-scoring classes.
    top_outputs = np.argsort(-votes.cumulative_outputs[-1], kind="stable")[:4]
    traces = []
    names = escape_names(problem.class_names or [problem.target], 24)
    for offset, output in enumerate(output_indices):
        if trees_per_round > 1 and output not in top_outputs:
            continue
        bars = {
            "type": "bar",
            "name": names[output],
            "x": np.arange(1, ensemble.round_count + 1),
            "y": leaf_values[offset::trees_per_round].copy(),
            "marker": {"color": theme.get_class_color(output), "line": {"width": 0}},
            "customdata": tree_numbers[offset::trees_per_round, None].tolist(),
            "hovertemplate": "Round %{x}: %{y:+.4~g}",
        }
        traces.append(bars)
    fig = make_figure(
        [*traces, make_stack_click_bars(traces, "Round %{x}")],
        _HEIGHT,
        xaxis=make_axis("round"),
        yaxis=make_axis("leaf value", zeroline=True),
        barmode="relative",
        bargap=0.1,
        showlegend=problem.is_classification,
    )
    largest_index = int(np.abs(leaf_values).argmax())
    round_number = largest_index // trees_per_round + 1
    caption = (
        f"The largest leaf value, {format_number(leaf_values[largest_index])}, "
        f"is in round {round_number}."
    )
    if len(traces) < trees_per_round:
        caption += f" Showing the {len(traces)} leading classes."
    return fig, caption


def _make_prediction_scatter(problem: Problem, votes: Votes) -> tuple[Figure, str]:
    predictions = votes.tree_outputs[:, 0]
    tree_numbers = np.arange(1, len(predictions) + 1)
    is_oob = (
        np.zeros(len(predictions), bool) if votes.is_out_of_bag is None else votes.is_out_of_bag
    )
    groups = ((~is_oob, "a tree", theme.VALIDATION), (is_oob, "out-of-bag", theme.ERROR))
    traces = []
    digits = problem.get_significant_digits(6)
    for symbol, (mask, name, color) in enumerate(groups):
        markers = make_line_trace(
            tree_numbers[mask], predictions[mask], name, color, mode="markers"
        )
        markers["marker"] |= {"symbol": symbol, "size": 7 if len(predictions) < 200 else 5}
        markers["customdata"] = tree_numbers[mask, None].tolist()
        traces.append(markers | {"hovertemplate": f"Tree %{{x}}: %{{y:.{digits}~g}}"})
    mean_lines = [make_reference_line(theme.ACCENT, "mean", y=float(votes.prediction))]
    fig = make_figure(
        traces, _HEIGHT, xaxis=make_axis("tree"), yaxis=make_axis("prediction"), shapes=mean_lines
    )
    low, high = map(problem.format_target_value, np.percentile(predictions, [10, 90]))
    return fig, f"The middle 80% of the predictions lie between {low} and {high}."


def _make_vote_table(problem: Problem, votes: Votes) -> pd.DataFrame:
    proportion_columns = [f"proportion of {name}" for name in problem.class_names]
    table = pd.DataFrame(
        votes.tree_outputs, columns=proportion_columns if votes.is_class_vote else ["prediction"]
    )
    table.insert(0, "tree", np.arange(1, len(table) + 1))
    if problem.classes and not votes.is_class_vote:
        table["class"] = [problem.class_names[t.output_index or 0] for t in votes.ensemble.trees]
    optional_columns = {
        "tree weight": votes.ensemble.estimator_weights,
        "out-of-bag": votes.is_out_of_bag,
    }
    return table.assign(
        **{name: cells for name, cells in optional_columns.items() if cells is not None}
    )
