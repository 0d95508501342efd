"""Charts of a bagged model's bootstrap samples.

For a marker that represents a tree, a click's customdata[0] is the 1-based tree number.
"""

from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.analysis.bagging.bootstrap_samples import (
    ASYMPTOTIC_OOB_FRACTION,
    OutOfBagFractions,
)
from ensemble_core.analysis.prediction.scatter import get_scatter
from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import (
    Chart,
    Trace,
    make_axis,
    make_figure,
    make_line_trace,
    make_reference_line,
)
from ensemble_core.charts.base.labels import format_training_row
from ensemble_core.charts.base.legend import extract_legend
from ensemble_core.charts.base.plane import describe_slice, make_point_traces
from ensemble_core.charts.tree.regions import make_rows_table, make_tree_regions_figure
from ensemble_core.formatting.text import format_count
from ensemble_core.trees.plane import FeaturePlane

_TREES_PER_PAGE = 12
_ROWS_PER_PAGE = 30
_COUNT_COLORS = (
    theme.TRANSPARENT,
    *(theme.with_opacity(theme.VALIDATION, opacity) for opacity in (0.25, 0.5, 0.75)),
)


def make_in_bag_counts_chart(tree_view: TreeView, sample_index: int, is_selected: bool) -> Chart:
    """Build a grid of in-bag counts, with trees on the y axis and training rows on the x axis.

    The grid shows the page of trees that contains `tree_view`, and the page of rows that contains
    the training row `sample_index`. `is_selected` is False if that row substitutes for a selected
    point that is not a training row. A click's customdata[1] is the 1-based row number.
    """
    all_counts = tree_view.model.ensemble.in_bag_counts
    problem = tree_view.problem
    assert all_counts is not None
    row_order = np.argsort(problem.split.train)
    row_rank = int((row_order == sample_index).argmax())
    tree_indices = _get_page_indices(tree_view.index, _TREES_PER_PAGE, len(all_counts))
    sample_indices = row_order[_get_page_indices(row_rank, _ROWS_PER_PAGE, len(row_order))]
    in_bag_counts = all_counts[np.ix_(tree_indices, sample_indices)]
    row_numbers = problem.rows[sample_indices] + 1
    x = row_rank % _ROWS_PER_PAGE
    outlines = [
        _make_outline_shape(
            -0.5, len(row_numbers) - 0.5, tree_view.index + 0.5, tree_view.index + 1.5, theme.ACCENT
        ),
        _make_outline_shape(
            x - 0.5, x + 0.5, tree_indices[0] + 0.5, tree_indices[-1] + 1.5, theme.SELECTED
        ),
    ]
    ticks = {
        "tickvals": list(range(len(row_numbers))),
        "ticktext": row_numbers.astype(str).tolist(),
    }
    x_axis = make_axis("training row", range=[-0.6, len(row_numbers) - 0.4], tickangle=-90, **ticks)
    y_axis = make_axis(
        "tree", range=[tree_indices[-1] + 1.6, tree_indices[0] + 0.4], dtick=1, showgrid=False
    )
    fig = make_figure(
        _make_count_cells(in_bag_counts, tree_indices + 1, row_numbers),
        275,
        xaxis=x_axis | {"showgrid": False, "tickfont": {"size": 10}},
        yaxis=y_axis,
        shapes=outlines,
        showlegend=False,
    )
    subject = format_training_row(problem, sample_index, is_selected)
    oob_count_text = format_count(int((all_counts[:, sample_index] == 0).sum()), "tree")
    caption = (
        f"{subject} is out-of-bag for {oob_count_text}. A blank means out-of-bag. "
        f"Showing {len(tree_indices)} of {format_count(len(all_counts), 'tree')} and "
        f"{len(row_numbers)} of {format_count(problem.n_train, 'row')}."
    )

    def tabulate() -> pd.DataFrame:
        return pd.DataFrame(
            {"tree": tree_indices + 1}
            | {f"row {r}": in_bag_counts[:, i] for i, r in enumerate(row_numbers)}
        )

    return Chart("How often each tree sampled each row", fig, caption, tabulate)


def make_oob_fraction_chart(oob_fractions: OutOfBagFractions, selected_tree: int) -> Chart:
    """Build a chart of each tree's out-of-bag fraction; `selected_tree` is a 0-based index."""
    tree_numbers = np.arange(1, len(oob_fractions.fractions) + 1)
    markers = make_line_trace(
        tree_numbers, oob_fractions.fractions.round(5), "a tree", theme.VALIDATION, mode="markers"
    )
    markers["marker"] = {
        "size": np.where(tree_numbers == selected_tree + 1, 11, 5),
        "color": np.where(
            tree_numbers == selected_tree + 1, theme.ACCENT, theme.VALIDATION
        ).tolist(),
    }
    markers |= {"customdata": tree_numbers[:, None].tolist(), "cliponaxis": False}
    markers |= {"hovertemplate": "Tree %{x}: %{y:.1%}<extra></extra>"}
    is_bootstrap = (
        oob_fractions.with_replacement and oob_fractions.sample_size == oob_fractions.row_count
    )
    reference_lines = [make_reference_line(theme.NEUTRAL, "1/e", y=ASYMPTOTIC_OOB_FRACTION)]
    if not (is_bootstrap or oob_fractions.is_weighted):
        reference_lines.append(
            make_reference_line(theme.ACCENT, "expected", y=oob_fractions.expected_fraction)
        )
    low, high = (
        min(ASYMPTOTIC_OOB_FRACTION, oob_fractions.fractions.min()),
        max(ASYMPTOTIC_OOB_FRACTION, oob_fractions.fractions.max()),
    )
    padding = 0.01 + 0.2 * (high - low)
    fig = make_figure(
        [markers],
        140,
        xaxis=make_axis(
            "tree",
            range=[0, 1.1 * len(tree_numbers) + 1],
            dtick=1 if len(tree_numbers) < 6 else None,
        ),
        yaxis=make_axis("out-of-bag", tickformat=".2~%", range=[low - padding / 2, high + padding]),
        shapes=reference_lines,
        margin={"l": 60, "r": 8, "t": 8, "b": 38},
        showlegend=False,
    )
    formula = (
        f"(1 − 1/{oob_fractions.row_count})^{oob_fractions.sample_size}"
        if oob_fractions.with_replacement
        else f"1 − {oob_fractions.sample_size}/{oob_fractions.row_count}"
    )
    caption = (
        f"On average {oob_fractions.fractions.mean():.1%}; {formula} = "
        f"{oob_fractions.expected_fraction:.1%} is expected"
    )
    caption += f", which nears 1/e = {ASYMPTOTIC_OOB_FRACTION:.1%}." if is_bootstrap else "."
    if oob_fractions.is_weighted:
        caption = (
            f"On average {oob_fractions.fractions.mean():.1%}. Rows are sampled in proportion to "
            "their weights."
        )
    return Chart("Out-of-bag fraction of each tree", fig, caption)


def make_bootstrap_sample_chart(
    tree_view: TreeView, plane: FeaturePlane, selection: Trace
) -> Chart:
    """Build a chart of the tree's regions, with marker area proportional to in-bag count."""
    problem = tree_view.problem
    scatter = get_scatter(tree_view.problem, plane)
    in_bag_counts = np.pad(tree_view.in_bag_counts, (0, problem.n_validation)).astype(float)
    in_bag_row_count = np.count_nonzero(in_bag_counts[scatter.sample_indices])
    unit_size = 13 if in_bag_row_count < 30 else 8 if in_bag_row_count < 200 else 5
    is_oob = (scatter.sample_indices < problem.n_train) & (
        in_bag_counts[scatter.sample_indices] == 0
    )
    oob_markers = make_line_trace(
        scatter.x[is_oob], scatter.y[is_oob], "out-of-bag", theme.TEXT_COLOR, mode="markers"
    )
    oob_markers["marker"] |= {
        "symbol": "x-thin-open",
        "size": min(unit_size, 6),
        "line": {"width": 1},
    }
    oob_markers["marker"]["opacity"] = 0.7
    oob_markers["customdata"] = (problem.rows[scatter.sample_indices[is_oob], None] + 1).tolist()
    oob_markers["hovertemplate"] = "Row %{customdata[0]}: out-of-bag<extra></extra>"
    points = make_point_traces(problem, plane, unit_size * np.sqrt(in_bag_counts))
    fig = make_tree_regions_figure(tree_view, plane, [oob_markers, *points, selection], 430)
    repeated_count = int((tree_view.in_bag_counts > 1).sum())
    oob_count = int((tree_view.in_bag_counts == 0).sum())
    count_sentence = (
        f"{format_count(int(tree_view.in_bag_counts.sum()), 'sample')}: "
        f"{format_count(repeated_count, 'row')} "
        f"repeated and {oob_count:,} out-of-bag. A point's area is its in-bag count."
    )
    caption = " ".join(filter(None, [count_sentence, describe_slice(plane), scatter.note]))
    title = f"Bootstrap sample and regions of tree {tree_view.index + 1}"
    return extract_legend(
        Chart(title, fig, caption, lambda: make_rows_table(tree_view, np.arange(problem.n_train)))
    )


def _get_page_indices(index: int, page_size: int, total_count: int) -> np.ndarray:
    """Return the indices of the page that contains `index`.

    Pages are aligned to multiples of `page_size`, so that a click within a page does not shift it.
    """
    return np.arange(
        index // page_size * page_size, min(total_count, (index // page_size + 1) * page_size)
    )


def _make_count_cells(
    in_bag_counts: np.ndarray, tree_numbers: np.ndarray, row_numbers: np.ndarray
) -> list[Trace]:
    y_indices, x_indices = np.indices(in_bag_counts.shape).reshape(2, -1)
    counts = in_bag_counts.ravel()
    cells = {
        "type": "bar",
        "x": x_indices,
        "base": tree_numbers[y_indices] - 0.45,
        "y": np.full(len(counts), 0.9),
        "width": 0.9,
        "marker": {
            "color": np.array(_COUNT_COLORS)[np.minimum(counts, 3)].tolist(),
            "line": {"width": 0},
        },
        "customdata": np.column_stack(
            [tree_numbers[y_indices], row_numbers[x_indices], counts]
        ).tolist(),
        "hovertemplate": "Tree %{customdata[0]}, row %{customdata[1]}<br>"
        "in-bag count: %{customdata[2]}<extra></extra>",
    }
    is_in_bag = counts > 0
    font = {"size": 11, "color": theme.TEXT_COLOR}
    text_options = {"text": counts[is_in_bag].astype(str).tolist(), "textfont": font}
    geometry = {
        "x": x_indices[is_in_bag],
        "y": tree_numbers[y_indices][is_in_bag],
        "hoverinfo": "skip",
    }
    return [cells, {"type": "scatter", "mode": "text"} | geometry | text_options]


def _make_outline_shape(
    left: float, right: float, top: float, bottom: float, color: str
) -> dict[str, Any]:
    box = {"x0": left, "x1": right, "y0": float(top), "y1": float(bottom)}
    return {"type": "rect", "line": {"color": color, "width": 2}} | box
