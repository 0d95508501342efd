"""Four-panel charts of a boosting round.

The panels show the model before the round, the residuals or weights, the new tree, and the model
after the round.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.analysis.boosting.output_names import get_summed_output_name
from ensemble_core.analysis.boosting.round_summary import RoundSummary
from ensemble_core.analysis.prediction.regions import get_rasterizer
from ensemble_core.analysis.prediction.scatter import get_scatter
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import Chart, Trace, make_axis
from ensemble_core.charts.base.images import make_leaf_values_png, make_regions_png
from ensemble_core.charts.base.legend import extract_legend
from ensemble_core.charts.base.panels import (
    Panel,
    describe_subsample,
    make_panels_figure,
    make_small_point_traces,
    resize_for_panel,
    sample_scatter_indices,
)
from ensemble_core.charts.base.plane import describe_slice, is_curve, make_prediction_curve
from ensemble_core.charts.boosting.captions import get_row_quantity_name, make_round_captions
from ensemble_core.charts.prediction.boundary import describe_model
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.training.model import Model
from ensemble_core.trees.plane import FeaturePlane
from ensemble_core.trees.rasterizing import DecisionRaster
from ensemble_core.trees.tree import LEAF

_MIN_DIAMETER = 2.5  # pixels
_DEFAULT_DIAMETER = 7  # pixels
_MAX_DIAMETER = 26  # pixels


def make_round_chart(
    model: Model,
    plane: FeaturePlane,
    summary: RoundSummary,
    selection: Trace,
    height: int,
    column_count: int = 2,
) -> Chart:
    """Build the four panels of one round. `selection` marks the selected point in the first."""
    first, *others = _make_round_panels(model, plane, summary)
    panels = [replace(first, traces=[*first.traces, selection]), *others]
    fig = make_panels_figure(model.problem, plane, panels, column_count, height)
    title = f"{describe_model(model)}: round {summary.round_number}"
    return extract_legend(
        Chart(title, fig, _describe_round(model, plane), partial(_make_round_table, model, summary))
    )


def _make_round_panels(model: Model, plane: FeaturePlane, summary: RoundSummary) -> list[Panel]:
    problem = model.problem
    n_fitted = model.fit.fitted.n_fitted
    make_panels = _make_curve_panels if is_curve(problem, plane) else _make_region_panels
    key = *model.fit_key, "round panels", plane.key, summary.tree_index
    before, quantity_panel, tree_panel, after = get_or_compute(
        key, lambda: make_panels(model, plane, summary)
    )
    key = *problem.key, "small points", plane.axes_key, n_fitted
    sample_indices = get_scatter(problem, plane).sample_indices[
        sample_scatter_indices(problem, plane, n_fitted)
    ]
    points = get_or_compute(key, lambda: make_small_point_traces(problem, plane, sample_indices))
    before, after = (replace(panel, traces=[*points, *panel.traces]) for panel in (before, after))
    captioned = zip(
        (before, quantity_panel, tree_panel, after),
        make_round_captions(model, summary),
        strict=True,
    )
    return [replace(panel, caption=caption) for panel, caption in captioned]


def _make_region_panels(model: Model, plane: FeaturePlane, summary: RoundSummary) -> list[Panel]:
    problem = model.problem
    is_adaboost = model.ensemble.estimator_weights is not None
    before, tree_raster, after = _rasterize_round(model, plane, summary)
    point_traces = [_make_sized_points(model, plane, summary)]
    fitted_tree = model.fit.fitted.ensemble.trees[summary.tree_index]
    max_magnitude = float(
        np.abs(fitted_tree.value[fitted_tree.left == LEAF]).max()
    )  # a slice may omit that leaf
    return [
        Panel(
            "",
            None
            if is_adaboost and summary.round_number == 1
            else make_regions_png(problem, before),
        ),
        Panel("", None, point_traces),
        Panel(
            "",
            make_regions_png(problem, tree_raster)
            if is_adaboost
            else make_leaf_values_png(tree_raster, max_magnitude),
            point_traces,
        ),
        Panel("", make_regions_png(problem, after)),
    ]


def _make_curve_panels(model: Model, plane: FeaturePlane, summary: RoundSummary) -> list[Panel]:
    before, tree_raster, after = _rasterize_round(model, plane, summary)
    residuals = _make_sized_points(model, plane, summary)
    residuals["y"] = residuals["marker"]["color"]
    y_limit = (
        1.2 * max(np.abs(summary.residuals_or_weights).max(), np.abs(tree_raster.prediction).max())
        or 1.0
    )
    y_axis = make_axis(
        "residual", range=[-y_limit, y_limit], zeroline=True, zerolinecolor=theme.NEUTRAL
    )
    previous_curve = make_prediction_curve(plane, before, "before") | {
        "line": {"color": theme.NEUTRAL, "dash": "dot"}
    }
    tree_curve = make_prediction_curve(plane, tree_raster, "next tree") | {
        "line": {"color": theme.get_class_color(2)}
    }
    return [
        Panel("", None, [make_prediction_curve(plane, before)]),
        Panel("", None, [residuals], y_axis),
        Panel("", None, [residuals, tree_curve], y_axis),
        Panel("", None, [previous_curve, make_prediction_curve(plane, after)]),
    ]


def _rasterize_round(
    model: Model, plane: FeaturePlane, summary: RoundSummary
) -> tuple[DecisionRaster, ...]:
    """Return the rasters of the model before the round, the round's tree, and the model after."""
    rasterizer = get_rasterizer(model, resize_for_panel(model.problem, plane))
    before = (
        rasterizer.rasterize(summary.round_number - 1)
        if summary.round_number > 1
        else _rasterize_base_score(model, rasterizer.plane)
    )
    return (
        before,
        rasterizer.rasterize_tree(summary.tree_index),
        rasterizer.rasterize(summary.round_number),
    )


def _rasterize_base_score(model: Model, plane: FeaturePlane) -> DecisionRaster:
    ensemble = model.ensemble
    (height, width) = plane.shape
    base = ensemble.base[None]
    confidence = (
        ensemble.compute_class_support(base).max(keepdims=True) if ensemble.is_classifier else None
    )
    return DecisionRaster(
        ensemble.compute_predictions(base)[None], confidence, *np.array([[height], [width]])
    )


def _make_sized_points(model: Model, plane: FeaturePlane, summary: RoundSummary) -> Trace:
    """Build markers whose area is proportional to each row's absolute residual or weight.

    A residual is colored by its value, and a weight by the row's class. All classes share one
    trace, to keep frames small.
    """
    problem = model.problem
    name = get_row_quantity_name(model)
    scatter = get_scatter(problem, plane)
    scatter_indices = sample_scatter_indices(problem, plane, len(summary.residuals_or_weights))
    sample_indices = scatter.sample_indices[scatter_indices]
    magnitudes = np.abs(summary.residuals_or_weights)
    values = summary.residuals_or_weights[sample_indices]
    value_per_area = (
        max(magnitudes.mean() / _DEFAULT_DIAMETER**2, magnitudes.max() / _MAX_DIAMETER**2) or 1.0
    )
    marker: dict[str, Any] = {
        "size": np.maximum(np.sqrt(np.abs(values) / value_per_area), _MIN_DIAMETER).round(1),
        "opacity": 0.85,
        "line": {"width": 0.6, "color": theme.TEXT_COLOR if name == "weight" else theme.OUTLINE},
    }
    if problem.is_classification:
        marker["symbol"] = list(map(theme.get_class_symbol, problem.y[sample_indices].tolist()))
    if name == "weight":
        marker["color"] = list(map(theme.get_class_color, problem.y[sample_indices].tolist()))
    else:
        marker |= {
            "color": values,
            "cmid": 0,
            "colorscale": theme.make_colorscale(theme.DIVERGING_SCALE),
        }
    row_numbers = (problem.rows[sample_indices] + 1).tolist()
    hover_options = {
        "customdata": [list(pair) for pair in zip(row_numbers, values.tolist(), strict=True)],
        "hovertemplate": f"Row %{{customdata[0]}}<br>{name} %{{customdata[1]:.3~g}}<extra></extra>",
    }
    points = {"type": "scatter", "mode": "markers", "name": name, "showlegend": False}
    geometry = {"x": scatter.x[scatter_indices], "y": scatter.y[scatter_indices], "marker": marker}
    return points | geometry | hover_options


def _describe_round(model: Model, plane: FeaturePlane) -> str:
    problem = model.problem
    name = get_row_quantity_name(model)
    signs = ": red if positive, purple if negative" if name == "residual" else ""
    parts = [f"A larger point has a larger {name}{signs}."]
    if model.ensemble.estimator_weights is None and not is_curve(problem, plane):
        quantity = get_summed_output_name(model.ensemble)
        parts.append(f"The tree raises the {quantity} where it is red and lowers it where purple.")
    parts += [describe_slice(plane), describe_subsample(problem, plane, model.fit.fitted.n_fitted)]
    return " ".join(filter(None, parts))


def _make_round_table(model: Model, summary: RoundSummary) -> pd.DataFrame:
    name = get_row_quantity_name(model)
    row_numbers = model.problem.rows[: model.fit.fitted.n_fitted] + 1
    column_name = f"{name} before round {summary.round_number}"
    return pd.DataFrame({"row": row_numbers, column_name: summary.residuals_or_weights})
