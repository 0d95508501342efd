"""Panels that compare a single tree with an ensemble, each fitted to perturbed training sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd
from plotly.colors import hex_to_rgb

from ensemble_core.analysis.evaluation.scores import format_score, get_default_score_name
from ensemble_core.analysis.prediction.scatter import get_scatter, sample_plot_indices
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import Chart, Trace, make_line_trace
from ensemble_core.charts.base.images import encode_png, get_target_range, make_regions_png
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.charts.base.legend import extract_legend
from ensemble_core.charts.base.panels import (
    Panel,
    make_panels_figure,
    make_small_point_traces,
    sample_scatter_indices,
)
from ensemble_core.charts.base.plane import describe_slice, is_curve, make_prediction_curve
from ensemble_core.charts.base.vertical_panels import make_vertical_panels_figure
from ensemble_core.experiments.variance.perturbations import RowEdit
from ensemble_core.experiments.variance.stability import Stability, compute_prediction_tolerance
from ensemble_core.formatting.text import format_count, format_list, format_number, truncate_middle
from ensemble_core.problems.problem import Problem
from ensemble_core.trees.plane import FeaturePlane

_MAX_SAMPLE_POINTS = 170
_DISAGREEMENT_PALETTE = np.array([(0, 0, 0, 0), (*hex_to_rgb(theme.ERROR), 190)], np.uint8)


@dataclass(frozen=True, eq=False)
class _PanelColumn:
    caption: str
    points: Sequence[Trace]


def make_row_edit_chart(
    problem: Problem,
    plane: FeaturePlane,
    edit: RowEdit,
    stabilities: Sequence[Stability],
    height: int,
    is_narrow: bool = False,
) -> Chart:
    """Build panels of each model's predictions before and after `edit`, and their difference.

    `is_narrow` selects the transposed layout for a phone screen, which ignores `height`.
    """
    sample_index = edit.sample_index
    shown_indices = get_scatter(problem, plane).sample_indices[
        sample_scatter_indices(problem, plane, problem.n_train)
    ]
    other_points = make_small_point_traces(
        problem, plane, shown_indices[shown_indices != sample_index]
    )
    original_marker = _make_edited_row_marker(
        problem,
        plane,
        RowEdit(sample_index, problem.feature_values[sample_index], problem.y[sample_index]),
    )
    columns = [
        _PanelColumn("before", [*other_points, original_marker]),
        _PanelColumn("after", [*other_points, _make_edited_row_marker(problem, plane, edit)]),
    ]
    title = f"Row {problem.rows[sample_index] + 1} {_describe_edit(problem, edit)}"
    return _make_stability_chart(problem, plane, columns, stabilities, title, height, is_narrow)


def make_resampling_chart(
    problem: Problem,
    plane: FeaturePlane,
    samples: Sequence[Problem],
    stabilities: Sequence[Stability],
    height: int,
    is_narrow: bool = False,
) -> Chart:
    """Build panels of each model's predictions per bootstrap sample, and where they disagree.

    `is_narrow` selects the transposed layout for a phone screen, which ignores `height`.
    """
    shown_indices = get_scatter(problem, plane).sample_indices
    columns = []
    for sample_number, sample in enumerate(samples, 1):
        # The annotations spare mypy a slow resolution of NumPy's overloads.
        shown_rows: np.ndarray = problem.rows[shown_indices]
        training_rows: np.ndarray = sample.split.train
        is_in_bag: np.ndarray = np.isin(shown_rows, training_rows)
        in_bag_indices = shown_indices[is_in_bag]
        points = make_small_point_traces(
            problem,
            plane,
            in_bag_indices[sample_plot_indices(len(in_bag_indices), _MAX_SAMPLE_POINTS)],
        )
        columns.append(_PanelColumn(f"sample {sample_number}", points))
    size_text = format_count(samples[0].n_train, "training row")
    title = f"{len(samples)} bootstrap samples of {size_text}"
    return _make_stability_chart(problem, plane, columns, stabilities, title, height, is_narrow)


def _make_stability_chart(
    problem: Problem,
    plane: FeaturePlane,
    columns: Sequence[_PanelColumn],
    stabilities: Sequence[Stability],
    title: str,
    height: int,
    is_narrow: bool,
) -> Chart:
    rows = [_make_model_panels(problem, plane, columns, stability) for stability in stabilities]
    if is_narrow:
        fig = make_vertical_panels_figure(problem, plane, rows)
    else:
        fig = make_panels_figure(problem, plane, list(chain(*rows)), len(columns) + 1, height)
    fractions = ", ".join(f"{m.label} {m.row_disagreement:.1%}" for m in stabilities)
    tolerance_text = (
        ""
        if problem.classes
        else f" by more than {format_number(compute_prediction_tolerance(problem), 2)}"
    )
    caption = (
        f"Fraction of the {problem.evaluation_split} "
        f"rows whose prediction changes{tolerance_text}: "
        f"{fractions}."
    )
    if len(columns) > 2:
        caption += " Fractions are means over the pairs of samples."
        if not is_curve(problem, plane):
            caption += " Red marks where any pair differs."
    elif plane.is_slice:
        caption += (
            " A plot can change far more: it is only a slice through the changed row,"
            " where the change matters most."
        )
        if not problem.classes:
            shifts = ", ".join(
                f"{m.label} {format_number(m.pixel_rms_difference, 2)}" for m in stabilities
            )
            caption += f" Root mean square shift there: {shifts}."
    caption = f"{caption} {describe_slice(plane)}".strip()
    return extract_legend(Chart(title, fig, caption, partial(_make_stability_table, stabilities)))


def _make_model_panels(
    problem: Problem, plane: FeaturePlane, columns: Sequence[_PanelColumn], stability: Stability
) -> list[Panel]:
    panels = []
    curves = []
    for index, (column, raster) in enumerate(zip(columns, stability.rasters, strict=True)):
        caption = f"{stability.label}, {column.caption}\n{_describe_fit(problem, stability, index)}"
        if is_curve(problem, plane):
            style = {"line": {"color": theme.get_class_color(index + 1), "width": 2}}
            curves.append(make_prediction_curve(plane, raster, column.caption) | style)
            panels.append(Panel(caption, None, [*column.points, curves[-1]]))
        else:
            panels.append(Panel(caption, make_regions_png(problem, raster), column.points))
    disagreement_image = (
        None
        if curves
        else encode_png(stability.disagreement_mask.astype(np.uint8), _DISAGREEMENT_PALETTE)
    )
    # Plotly does not draw an axis that has no trace.
    traces = curves or [make_line_trace([np.nan], [np.nan], "changed", theme.ERROR)]
    return [*panels, Panel(_describe_change(problem, plane, stability), disagreement_image, traces)]


def _describe_change(problem: Problem, plane: FeaturePlane, stability: Stability) -> str:
    is_edit = len(stability.rasters) == 2
    fraction = f"{stability.pixel_disagreement:.1%}"
    if is_edit and plane.is_slice:  # the slice's fraction alone would overstate the change
        return f"{stability.row_disagreement:.1%} of rows changed\nand {fraction} of this slice"
    detail = "changed" if is_edit else "differs between two samples"
    if not problem.is_classification:
        return (
            f"{fraction} changed\nroot mean square shift "
            f"{format_number(stability.pixel_rms_difference, 2)}"
        )
    return f"{fraction} of the plot\n{detail}"


def _describe_fit(problem: Problem, stability: Stability, index: int) -> str:
    if stability.root_splits:
        rule = abbreviate_names(problem, stability.root_splits[index], 20)
        return f"root: {truncate_middle(rule, 30 - rule.count('…'))}"  # "…" is two characters wide
    score = f"{get_default_score_name(problem)} {format_score(stability.scores[index])}"
    return f"validation {score}" if problem.n_validation else f"training {score}"


def _make_edited_row_marker(problem: Problem, plane: FeaturePlane, edit: RowEdit) -> Trace:
    """Build the marker of the edited row, preserving its original jitter."""
    sample_index = edit.sample_index
    scatter = get_scatter(problem, plane)

    def locate(feature_values: np.ndarray, target: float) -> np.ndarray:
        y = target if plane.y is None else feature_values[plane.y.feature_index]
        return np.array([feature_values[plane.x.feature_index], y])

    # The annotations spare mypy a slow resolution of NumPy's overloads.
    original: np.ndarray = locate(problem.feature_values[sample_index], problem.y[sample_index])
    location: np.ndarray = (
        original if edit.feature_values is None else locate(edit.feature_values, edit.target_value)
    )
    for index in np.flatnonzero(scatter.sample_indices == sample_index):
        jittered: np.ndarray = np.array([scatter.x[index], scatter.y[index]])
        shifted: np.ndarray = location + jittered
        location = shifted - original
    marker = {"size": 13, "line": {"color": theme.SELECTED, "width": 3}}
    if edit.feature_values is None:
        marker |= {"symbol": "x-thin"}
    elif problem.is_classification:
        class_index = int(edit.target_value)
        marker |= {
            "color": theme.get_class_color(class_index),
            "symbol": theme.get_class_symbol(class_index),
        }
    else:
        low, high = get_target_range(problem)
        scale = {
            "cmin": low,
            "cmax": high,
            "colorscale": theme.make_colorscale(theme.SEQUENTIAL_SCALE),
        }
        marker |= {"color": [edit.target_value]} | scale
    return make_line_trace(
        location[:1], location[1:], "the row", theme.SELECTED, marker=marker, hoverinfo="skip"
    )


def _describe_edit(problem: Problem, edit: RowEdit) -> str:
    if edit.feature_values is None:
        return "is removed"

    def abbreviate(text: str) -> str:
        return truncate_middle(abbreviate_names(problem, text, 20), 20)

    names = (problem.target, *problem.encoding.names)
    formatters = (
        problem.format_target,
        *(feature.format_value for feature in problem.encoding.features),
    )
    before = (problem.y[edit.sample_index], *problem.feature_values[edit.sample_index])
    changes = [
        "{} from {} to {}".format(*map(abbreviate, (name, format_value(old), format_value(new))))
        for name, format_value, old, new in zip(
            names, formatters, before, (edit.target_value, *edit.feature_values), strict=True
        )
        if not np.array_equal(old, new, equal_nan=True)
    ]
    return (
        f"changes {format_list(changes, 3)}" if changes else "is unchanged: edit one of its values"
    )


def _make_stability_table(stabilities: Sequence[Stability]) -> pd.DataFrame:
    columns = ["model", "fraction of the plot changed", "fraction of rows changed"]
    return pd.DataFrame(
        [(m.label, m.pixel_disagreement, m.row_disagreement) for m in stabilities], columns=columns
    )
