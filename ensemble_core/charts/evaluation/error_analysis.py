"""Confusion matrix and residual charts of one model.

For a marker that represents a row, a click's customdata[0] is the 1-based row number.
"""

import math
import re
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.analysis.evaluation.error_analysis import EvaluationPredictions
from ensemble_core.analysis.prediction.scatter import sample_plot_indices
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import (
    HIDDEN_AXIS,
    Chart,
    Figure,
    Trace,
    make_axis,
    make_figure,
    make_labeled_axis,
    make_line_trace,
    make_reference_line,
    make_two_line_ticks,
)
from ensemble_core.charts.base.theme import escape_names
from ensemble_core.formatting.text import abbreviate_uniquely, format_count, format_number
from ensemble_core.problems.problem import Problem

HEIGHT = 430
MAX_PLOTTED_ROWS = 500
MAX_COMPACT_CLASSES = 12  # up to this count, the confusion matrix fits half a page
_MAX_ANNOTATED_CLASSES = 30  # up to this count, a cell is large enough for its text
_ROW_HEIGHT = 17  # pixels
_FOOTER_HEIGHT = 50  # pixels
_CHARACTER_WIDTH = 5  # pixels
_MAX_IMAGE_COLUMNS = 6
_MAX_IMAGES = 24
_CELL_HOVER = "%{customdata[2]}, predicted %{customdata[3]}: %{customdata[4]}<extra></extra>"
_PIXEL_NAME_PATTERN = re.compile(r"pixel_(\d+)_(\d+)")


def make_confusion_matrix_chart(
    problem: Problem, evaluation: EvaluationPredictions, cell: tuple[int, int]
) -> Chart:
    """Build the confusion matrix, outlining `cell`, an (actual, predicted) pair of class indices.

    A click's customdata starts with the same pair.
    """
    counts = evaluation.confusion_matrix
    names = problem.class_names
    fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    is_diagonal = np.eye(len(names), dtype=bool)
    # The square root keeps rare errors visible beside a dominant diagonal.
    heatmap = {
        "type": "heatmap",
        "z": np.where(is_diagonal, fractions, -np.sqrt(fractions)).round(3).tolist(),
    }
    colors = theme.with_opacity(theme.ERROR, 0.6), theme.with_opacity(theme.NEUTRAL, 0.07)
    scale = theme.make_colorscale((*colors, theme.with_opacity(theme.VALIDATION, 0.6)))
    style = {"zmin": -1, "zmax": 1, "colorscale": scale, "showscale": False, "xgap": 1, "ygap": 1}
    actual, predicted = np.nonzero((counts > 0) | (len(names) <= MAX_COMPACT_CLASSES))
    cells = list(zip(actual.tolist(), predicted.tolist(), strict=True))
    hover_names = escape_names(names, 60)
    cell_markers = {
        "type": "scatter",
        "mode": "markers+text" if len(names) <= _MAX_ANNOTATED_CLASSES else "markers",
        "x": predicted,
        "y": actual,
        "text": [_format_cell_count(counts[index], len(names)) for index in cells],
        "textfont": {"size": 18 if len(names) <= 5 else 12, "color": theme.TEXT_COLOR},
        "marker": {"color": theme.TRANSPARENT, "size": 12},
        "customdata": [
            [a, p, hover_names[a], hover_names[p], f"{counts[a, p]:,}"] for a, p in cells
        ],
        "hovertemplate": _CELL_HOVER,
    }
    box = {"x0": cell[1] - 0.5, "x1": cell[1] + 0.5, "y0": cell[0] - 0.5, "y1": cell[0] + 0.5}
    y_range = [len(names) - 0.5, -0.5]
    font = {"size": 12 if len(names) <= _MAX_ANNOTATED_CLASSES else 10}
    ticks = {"showgrid": False, "tickfont": font} | make_two_line_ticks(names)
    rotated_tick_length = min(max(map(len, names)), 20) if len(names) > MAX_COMPACT_CLASSES else 0
    fig = make_figure(
        [heatmap | style | {"hoverinfo": "skip"}, cell_markers],
        max(
            HEIGHT,
            _ROW_HEIGHT * min(len(names), _MAX_ANNOTATED_CLASSES)
            + _FOOTER_HEIGHT
            + _CHARACTER_WIDTH * rotated_tick_length,
        ),
        xaxis=make_labeled_axis("predicted", names, **ticks),
        yaxis=make_labeled_axis("actual", names, range=y_range, **ticks),
        shapes=[{"type": "rect", "line": {"color": theme.SELECTED, "width": 3}} | box],
        showlegend=False,
        hoverdistance=max(10, 400 // len(names)),
    )

    def tabulate() -> pd.DataFrame:
        rows = [(names[a], names[p], counts[a, p]) for a, p in np.ndindex(counts.shape)]
        return pd.DataFrame(rows, columns=["actual", "predicted", "rows"])

    title = (
        f"Confusion matrix of the "
        f"{format_count(len(evaluation.actual), f'{evaluation.split_name} row')}"
    )
    return Chart(title, fig, _describe_confusion(problem, evaluation), tabulate)


def make_confusion_cell_chart(
    problem: Problem, evaluation: EvaluationPredictions, cell: tuple[int, int]
) -> Chart:
    """Build a chart of the rows in the confusion matrix's (actual, predicted) `cell`.

    Rows are drawn as images if the features are pixels, and otherwise by predicted probability.
    """
    cell_indices = evaluation.get_cell_indices(*cell)
    names = abbreviate_uniquely(problem.class_names, 24)
    actual, predicted = (names[problem.class_names[index]] for index in cell)
    row_numbers = evaluation.row_numbers[cell_indices]
    probabilities = evaluation.get_class_probabilities(cell[1])[cell_indices]
    images = _extract_images(problem, evaluation.sample_indices[cell_indices[:_MAX_IMAGES]])
    max_rows = MAX_PLOTTED_ROWS if images is None else _MAX_IMAGES
    if images is None:
        shown = np.arange(len(cell_indices))[:max_rows]
        markers = _make_row_markers(
            probabilities[shown], shown, row_numbers[shown], "probability %{x:.3f}", 11
        )
        y_axis = make_axis("", range=[max(len(shown), 4), -1], visible=False)
        if len(shown) <= 20:
            y_axis = make_labeled_axis("", [f"row {n}" for n in row_numbers], range=y_axis["range"])
        x_axis = make_axis(f"probability of {predicted}", range=[0, 1.03])
        fig = make_figure([markers], HEIGHT, xaxis=x_axis, yaxis=y_axis, showlegend=False)
    else:
        fig = _make_image_grid(images, row_numbers[:max_rows])
    caption = f"Showing the {max_rows} most confident. " if len(cell_indices) > max_rows else ""
    return Chart(
        f"{format_count(len(cell_indices), 'row')} of “{actual}” predicted as “{predicted}”",
        fig,
        f"{caption}Click a row to see its votes." if len(cell_indices) else "",
        lambda: pd.DataFrame({"row": row_numbers, "probability": probabilities}),
    )


def make_residual_charts(
    problem: Problem, evaluation: EvaluationPredictions
) -> tuple[Chart, Chart]:
    """Build the actual-against-predicted chart and the residual (actual - predicted) chart."""
    residuals = evaluation.residuals
    worst_index = int(np.abs(residuals).argmax())
    shown = sample_plot_indices(len(residuals), MAX_PLOTTED_ROWS)
    if worst_index not in shown:  # the caption refers to this row
        shown[-1] = worst_index
    x = evaluation.predicted[shown]
    row_numbers = evaluation.row_numbers[shown]
    x_axis = make_axis(f"predicted {problem.target}")
    limits = [evaluation.actual.min(), evaluation.actual.max()]
    columns = {
        "row": evaluation.row_numbers,
        "actual": evaluation.actual,
        "predicted": evaluation.predicted,
    }
    sample_sentence = ""
    if len(shown) < len(residuals):
        sample_sentence = f" Showing {len(shown):,} of {len(residuals):,}."
    digits = problem.get_significant_digits(4)

    def make_chart(
        title: str, y: np.ndarray, name: str, caption: str, reference_line: dict[str, Any]
    ) -> Chart:
        markers = _make_row_markers(
            x, y[shown], row_numbers, f"%{{x:.{digits}~g}}, %{{y:.{digits}~g}}", 7
        )
        fig = make_figure(
            [markers], HEIGHT, xaxis=x_axis, yaxis=make_axis(name), shapes=[reference_line]
        )
        return Chart(title, fig, caption, lambda: pd.DataFrame(columns | {"residual": residuals}))

    diagonal = dict(zip(("x0", "x1", "y0", "y1"), map(float, limits * 2), strict=True))
    identity_line = {"type": "line", "line": {"color": theme.NEUTRAL, "dash": "dot"}} | diagonal
    median_sentence = (
        f"Median absolute error: {format_number(float(np.median(np.abs(residuals))), 3)}."
    )
    residual_caption = (
        f"The mean residual is {format_number(float(residuals.mean()), 3)}; the largest is row "
        f"{evaluation.row_numbers[worst_index]}'s, "
        f"{format_number(float(residuals[worst_index]), 3)}."
    )
    return (
        make_chart(
            f"Actual against predicted, {evaluation.split_name} rows",
            evaluation.actual,
            f"actual {problem.target}",
            f"{median_sentence}{sample_sentence} Click a point to see its votes.",
            identity_line,
        ),
        make_chart(
            "Residuals",
            residuals,
            "actual − predicted",
            residual_caption,
            make_reference_line(theme.NEUTRAL, y=0),
        ),
    )


def _make_row_markers(
    x: np.ndarray, y: np.ndarray, row_numbers: np.ndarray, hover: str, size: int
) -> Trace:
    marker = {"color": theme.VALIDATION, "size": size, "opacity": 0.75}
    options = {"customdata": row_numbers[:, None].tolist(), "mode": "markers", "marker": marker}
    options["hovertemplate"] = f"Row %{{customdata[0]}}: {hover}<extra></extra>"
    return make_line_trace(x, y, "rows", theme.VALIDATION) | options


def _format_cell_count(count: int, n_classes: int) -> str:
    """Format `count`, in thousands if a small cell cannot fit it. The tooltip has all digits."""
    if count >= 1000 and n_classes > MAX_COMPACT_CLASSES:
        return f"{count / 1000:.0f}k"
    return f"{count:,}" if count else ""


def _describe_confusion(problem: Problem, evaluation: EvaluationPredictions) -> str:
    if not (error_count := int((evaluation.actual != evaluation.predicted).sum())):
        return "No row is misclassified. Click a cell to see its rows."
    names = abbreviate_uniquely(problem.class_names)
    count = evaluation.confusion_matrix[evaluation.most_common_error]
    actual, predicted = (
        names[problem.class_names[index]] for index in evaluation.most_common_error
    )
    return (
        f"{format_count(error_count, 'mistake')}, most often “{actual}” predicted as “{predicted}” "
        f"({count:,}). Click a cell to see its rows."
    )


def _extract_images(problem: Problem, sample_indices: np.ndarray) -> np.ndarray | None:
    """Return images of shape (n_rows, height, width), or None if the features are not pixels.

    Pixel features are named pixel_0_0, pixel_0_1 and so on.
    """
    matches = [_PIXEL_NAME_PATTERN.fullmatch(name) for name in problem.encoding.names]
    pixel_indices = np.array([match.groups() for match in matches if match], float).astype(int)
    if (
        len(pixel_indices) < max(len(matches), 9)
        or not 0 <= pixel_indices.min() <= pixel_indices.max() < 64
    ):
        return None
    images = np.zeros(
        (len(sample_indices), *(pixel_indices.max(axis=0) + 1))
    )  # blank pixels have no feature
    images[:, pixel_indices[:, 0], pixel_indices[:, 1]] = problem.feature_values[sample_indices]
    return images


def _make_image_grid(images: np.ndarray, row_numbers: np.ndarray) -> Figure:
    count, height, width = images.shape
    column_count = min(_MAX_IMAGE_COLUMNS, max(2, math.ceil(math.sqrt(count))))
    row_count = max(1, math.ceil(count / column_count))
    step_y = height + 2
    step_x = width + 1
    canvas = np.full((row_count * step_y, column_count * step_x), np.nan)
    tops = np.arange(count) // column_count * step_y + 2
    lefts = np.arange(count) % column_count * step_x
    for image, top, left in zip(images, tops, lefts, strict=True):
        canvas[top : top + height, left : left + width] = image
    grayscale = theme.make_colorscale((theme.LIGHT, theme.DARK))
    pixels = {"type": "heatmap", "z": canvas.tolist(), "colorscale": grayscale, "showscale": False}
    click_markers = _make_row_markers(
        lefts + width / 2 - 0.5, tops + height / 2 - 0.5, row_numbers, "click to open", 30
    )
    click_markers["marker"]["color"] = theme.TRANSPARENT
    captions = {"type": "scatter", "mode": "text", "x": click_markers["x"], "y": tops - 1.2}
    captions["text"] = [f"row {n}" for n in row_numbers]
    no_hover = {"hoverinfo": "skip"}
    y_axis = HIDDEN_AXIS | {"autorange": "reversed", "scaleanchor": "x"}
    traces = [pixels | no_hover, captions | no_hover, click_markers]
    return make_figure(
        traces, HEIGHT, xaxis=HIDDEN_AXIS, yaxis=y_axis, showlegend=False, hoverdistance=80
    )
