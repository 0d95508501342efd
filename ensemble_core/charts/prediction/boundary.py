"""The decision boundary chart: a model's regions and errors, or the regions of one tree."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.analysis.prediction.regions import (
    get_rasterizer,
    get_staged_point_predictions,
    rasterize_regions,
)
from ensemble_core.analysis.prediction.scatter import get_scatter
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import Chart, Trace, make_axis, make_line_trace
from ensemble_core.charts.base.images import make_layout_image, make_leaf_values_png
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.charts.base.legend import extract_legend
from ensemble_core.charts.base.plane import (
    PLANE_HEIGHT,
    PLANE_MARGIN,
    describe_slice,
    get_plane_bounds,
    is_curve,
    make_plane_figure,
    make_point_traces,
    make_prediction_curve,
)
from ensemble_core.charts.base.region_labels import make_region_images
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.formatting.text import format_count, format_list, truncate_middle
from ensemble_core.training.model import Model
from ensemble_core.trees.ensemble import Aggregation
from ensemble_core.trees.plane import FeaturePlane


@dataclass(frozen=True, eq=False)
class _Stage:
    """The parts of the chart that depend on the model."""

    images: list[dict[str, Any]]  # decision regions and optional class labels
    overlay: Trace  # misclassification markers, or the regression curve
    caption: str


def make_boundary_chart(
    model: Model, plane: FeaturePlane, selection: Trace | None = None, height: int = PLANE_HEIGHT
) -> Chart:
    """Build a chart of the model's predictions on `plane`, with the rows as points.

    Parameters
    ----------
    selection : Trace or None
        The trace that marks the selected point, drawn on top.
    height : int
        Figure height in pixels.
    """
    problem = model.problem
    stage = get_stage(model, plane)
    traces = [*make_point_traces(problem, plane), stage.overlay, *filter(None, [selection])]
    fig = make_plane_figure(problem, plane, traces, stage.images, height, margin=PLANE_MARGIN)
    sentences = describe_slice(plane), stage.caption, get_scatter(problem, plane).note
    subject = "a slice of predicted" if plane.is_slice else "predicted"
    title = f"{describe_model(model)}: {subject} {truncate_middle(problem.target)}"
    chart = Chart(
        title, fig, " ".join(filter(None, sentences)), lambda: _make_prediction_table(model, plane)
    )
    return extract_legend(chart)


def make_single_tree_chart(
    model: Model, plane: FeaturePlane, tree_index: int, selection: Trace, height: int
) -> Chart:
    """Build the chart of `make_boundary_chart` for the tree at the 0-based `tree_index` alone."""
    problem = model.problem
    raster = get_rasterizer(model, plane).rasterize_tree(tree_index)
    shows_leaf_values = model.ensemble.aggregation is Aggregation.SUM
    traces = [*make_point_traces(problem, plane), selection]
    images = []
    layout: dict[str, Any] = {"margin": PLANE_MARGIN}
    caption = "The model combines this tree with the others."
    if is_curve(problem, plane):
        traces.append(make_prediction_curve(plane, raster))
        if shows_leaf_values:  # they are on another scale than the target
            traces = traces[-1:]
            layout["yaxis"] = make_axis("leaf value")
    elif shows_leaf_values:
        images = [
            make_layout_image(make_leaf_values_png(raster), *get_plane_bounds(problem, plane))
        ]
        caption = f"Red raises the score and purple lowers it. {caption}"
    else:
        images = make_region_images(problem, plane, raster)
    fig = make_plane_figure(problem, plane, traces, images, height, **layout)
    title = f"Tree {tree_index + 1} of {len(model.ensemble.trees):,} alone"
    return extract_legend(Chart(title, fig, f"{describe_slice(plane)} {caption}".strip()))


def get_round_unit(model: Model) -> str:
    """Return "tree" if each round of `model` adds one tree, and "round" otherwise."""
    return "tree" if model.ensemble.trees_per_round == 1 else "round"


def describe_model(model: Model) -> str:
    """Return a summary such as "Random forest, 100 trees, depth up to 4"."""
    ensemble = model.ensemble
    parts = [model.spec.family.label]
    if model.spec.is_ensemble:
        suffix = f" of {ensemble.trees_per_round} trees" if ensemble.trees_per_round > 1 else ""
        parts.append(format_count(ensemble.round_count, get_round_unit(model)) + suffix)
    depth = model.spec.values["max_depth"]
    parts.append(f"depth up to {depth}" if depth else "any depth")
    if model.threshold is not None:
        parts.append(f"threshold {model.threshold:g}")
    return ", ".join(parts)


def get_stage(model: Model, plane: FeaturePlane) -> _Stage:
    """Return the cached regions, errors and caption. They do not need `problem.table`."""
    round_count = model.ensemble.round_count

    def build_stage() -> _Stage:
        problem = model.problem
        raster = rasterize_regions(model, plane, round_count)
        caption = _describe_boundary(model, plane, round_count, raster.prediction)
        if is_curve(problem, plane):
            return _Stage([], make_prediction_curve(plane, raster), caption)
        images = make_region_images(problem, plane, raster)
        return _Stage(images, _make_error_trace(model, plane, round_count), caption)

    return get_or_compute((*model.fit_key, "stage", plane.key, round_count), build_stage)


def _compute_error_mask(model: Model, plane: FeaturePlane, round_count: int) -> np.ndarray:
    actual = model.problem.y[get_scatter(model.problem, plane).sample_indices]
    if not model.problem.is_classification:
        return np.zeros(len(actual), bool)
    return get_staged_point_predictions(model, plane)[round_count - 1] != actual


def _make_error_trace(model: Model, plane: FeaturePlane, round_count: int) -> Trace:
    scatter = get_scatter(model.problem, plane)
    is_error = _compute_error_mask(model, plane, round_count)
    size = 16 if len(is_error) < 250 else 12
    marker = {"symbol": "circle-open", "size": size, "color": theme.ERROR, "line": {"width": 1.3}}
    options = {"mode": "markers", "marker": marker, "hoverinfo": "skip"}
    return (
        make_line_trace(scatter.x[is_error], scatter.y[is_error], "mistake", theme.ERROR) | options
    )


def _describe_boundary(
    model: Model, plane: FeaturePlane, round_count: int, predictions: np.ndarray
) -> str:
    problem = model.problem
    if not problem.is_classification:
        low, high = map(problem.format_target_value, (predictions.min(), predictions.max()))
        return f"Predictions here run from {low} to {high}."
    shown_indices = get_scatter(problem, plane).sample_indices
    error_indices = shown_indices[_compute_error_mask(model, plane, round_count)]
    training_error_count = int((error_indices < problem.n_train).sum())
    parts = [f"{training_error_count} {problem.training_set_name}"]
    if problem.n_validation:
        parts.append(f"{len(error_indices) - training_error_count} validation")
    counts = format_list(parts)
    if len(shown_indices) < len(problem.rows):
        counts += " among the points shown"
    caption = f"Ringed mistakes: {counts}. Fainter color means less confident."
    if plane.is_slice:
        caption = f"Rings mark the full model's mistakes ({counts}), whatever lies under them."
    if not len(error_indices):
        caption = "The model gets every point here right. Fainter color means less confident."
    if predictions.min() == predictions.max():
        label = abbreviate_names(problem, problem.format_target(predictions.min()))
        caption += f" It predicts {label} everywhere."
    return caption


def _make_prediction_table(model: Model, plane: FeaturePlane) -> pd.DataFrame:
    problem = model.problem
    sample_indices = get_scatter(model.problem, plane).sample_indices
    columns: dict[str, Any] = {"row": problem.rows[sample_indices] + 1}
    columns["set"] = problem.get_set_names(sample_indices)
    for plane_axis in plane.axes:
        values = problem.feature_values[sample_indices, plane_axis.feature_index]
        feature = plane_axis.feature
        columns[feature.name] = (
            list(map(feature.format_value, values)) if feature.is_category else values
        )
    predicted = get_staged_point_predictions(model, plane)[model.ensemble.round_count - 1]
    for name, values in (("actual", problem.y[sample_indices]), ("predicted", predicted)):
        labels = np.array(problem.class_names)[values] if problem.classes else values
        columns[f"{name} {problem.target}"] = labels
    return pd.DataFrame(columns)
