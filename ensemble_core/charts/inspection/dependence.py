"""The chart of partial dependence and individual conditional expectation (ICE) curves."""

import numpy as np
import pandas as pd

from ensemble_core.analysis.inspection.dependence import PartialDependence
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.category_axis import make_category_axis
from ensemble_core.charts.base.chart import (
    Chart,
    downcast_floats,
    make_axis,
    make_figure,
    make_line_trace,
)
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.formatting.text import format_count, format_number
from ensemble_core.problems.problem import Problem

MAX_ICE_CURVES = 40


def make_partial_dependence_chart(
    problem: Problem, dependence: PartialDependence, selected: tuple[str, np.ndarray] | None = None
) -> Chart:
    """Build a chart of the partial dependence over up to `MAX_ICE_CURVES` ICE curves.

    Parameters
    ----------
    selected : tuple of (str, ndarray of shape (n_grid_points,)) or None
        The label and the ICE curve of a point to highlight.
    """
    feature = dependence.feature
    grid = dependence.grid
    ice_curves = dependence.curves[:MAX_ICE_CURVES]
    # One trace with NaN separators renders much faster than one trace per row.
    ice_y = np.column_stack([ice_curves, np.full(len(ice_curves), np.nan)])
    ice_x = np.tile(np.append(grid, np.nan), len(ice_curves))
    ice_style = {
        "line": {"color": theme.with_opacity(theme.NEUTRAL, 0.4), "width": 1},
        "hoverinfo": "skip",
    }
    traces = [
        make_line_trace(ice_x, downcast_floats(ice_y.ravel()), "single rows", theme.NEUTRAL)
        | ice_style
    ]
    if selected:
        traces.append(make_line_trace(grid, selected[1], selected[0], theme.SELECTED, "dash"))
    average_style = {"line": {"color": theme.VALIDATION, "width": 4}, "mode": "lines+markers"}
    traces.append(
        make_line_trace(grid, dependence.average, "average", theme.VALIDATION) | average_style
    )
    name = abbreviate_names(problem, feature.name, 40)
    x_axis = make_category_axis(name, feature.levels) if feature.levels else make_axis(name)
    y_axis = make_axis(abbreviate_names(problem, dependence.output_name))
    hover_mode = "x"
    if None in x_axis.get("tickvals", ()):  # "x" mode would show an unlabeled category's index
        hover_mode = "closest"
        hover = {
            "hovertext": theme.escape_names(feature.levels, 60),
            "hovertemplate": "%{hovertext}: %{y}",
        }
        traces[1:] = [trace | hover for trace in traces[1:]]
    fig = make_figure(traces, 480, xaxis=x_axis, yaxis=y_axis, hovermode=hover_mode)

    def tabulate() -> pd.DataFrame:
        curves = {
            f"row {row + 1}": curve for row, curve in zip(problem.rows, ice_curves, strict=False)
        }
        if selected:
            curves[f"selected: {selected[0]}"] = selected[1]
        return pd.concat([dependence.frame, pd.DataFrame(curves)], axis=1)

    caption = abbreviate_names(problem, _describe_dependence(problem, dependence), 40)
    return Chart(f"Partial dependence on {feature.name}", fig, caption, tabulate)


def _describe_dependence(problem: Problem, dependence: PartialDependence) -> str:
    average = dependence.average
    feature = dependence.feature
    low, high = (
        f"{problem.format_target_value(average[index], 3)} at "
        + (
            feature.levels[index]
            if feature.is_category
            else format_number(dependence.grid[index], 6)
        )
        for index in (int(average.argmin()), int(average.argmax()))
    )
    row_count_text = format_count(len(dependence.curves), f"{problem.training_set_name} row")
    if not np.ptp(dependence.curves, axis=1).any():
        return f"Changing {feature.name} changes the prediction for none of {row_count_text}."
    return (
        f"Averaged over {row_count_text}, the prediction runs from {low} to {high}. Each thin "
        f"line is one row with only {feature.name} changed; where they are not parallel, its "
        "effect depends on other features. This describes the model, not a cause."
    )
