"""Charts of how three losses respond to one outlier: their fits and their pseudo-residuals."""

from typing import Any

import numpy as np

from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import Chart, Trace, make_axis, make_figure, make_line_trace
from ensemble_core.charts.base.legend import extract_legend
from ensemble_core.experiments.boosting.outlier import OutlierFits
from ensemble_core.formatting.text import format_count, format_list

_HEIGHT = 390
# By loss: its label, and its index in the palette of class colors and symbols.
_LOSS_STYLES = {
    "squared_error": ("squared", 1),
    "absolute_error": ("absolute", 0),
    "huber": ("Huber", 2),
}


def make_outlier_fits_chart(result: OutlierFits) -> Chart:
    """Build a chart of the points and of each loss's prediction for them."""
    index = result.outlier_index
    points = {"color": theme.NEUTRAL, "size": 6}
    traces = [_make_marker_trace(result.x, result.y, "points", points)]
    for loss, fit in result.fits.items():
        label, style_index = _LOSS_STYLES[loss]
        line = make_line_trace(result.x, fit.predictions, label, theme.get_class_color(style_index))
        traces.append(line | {"line": line["line"] | {"shape": "hvh"}})
    traces.append(_make_outlier_trace(result.x[[index]], result.y[[index]]))
    predictions = format_list(
        f"{fit.predictions[index]:.2f} under {_LOSS_STYLES[loss][0]} loss"
        for loss, fit in result.fits.items()
    )
    neighbor_mean = result.y[[index - 1, index + 1]].mean()
    caption = (
        f"The outlier is at {result.y[index]:.2f}, and its two neighbors average "
        f"{neighbor_mean:.2f}. The prediction there is {predictions}."
    )
    figure = make_figure(traces, _HEIGHT, xaxis=make_axis("x"), yaxis=make_axis("y"))
    title = f"Three losses after {format_count(result.round_count, 'round')}"
    return extract_legend(Chart(title, figure, caption))


def make_pseudo_residuals_chart(result: OutlierFits) -> Chart:
    """Build a chart of each point's pseudo-residual against its residual, for each loss."""
    traces = []
    outlier_points = []
    shares = []
    for loss, fit in result.fits.items():
        label, style_index = _LOSS_STYLES[loss]
        residuals = result.y - fit.predictions
        order = np.argsort(residuals)
        color = theme.get_class_color(style_index)
        marker = {"color": color, "size": 6, "symbol": theme.get_class_symbol(style_index)}
        trace = _make_marker_trace(residuals[order], fit.pseudo_residuals[order], label, marker)
        traces.append(trace | {"mode": "lines+markers", "line": {"color": color, "width": 1}})
        pseudo_residual = fit.pseudo_residuals[result.outlier_index]
        outlier_points.append((residuals[result.outlier_index], pseudo_residual))
        share = pseudo_residual**2 / (fit.pseudo_residuals**2).sum()
        shares.append(f"{share:.0%} under {label} loss")
    traces.append(_make_outlier_trace(*np.transpose(outlier_points)))
    figure = make_figure(
        traces,
        _HEIGHT,
        xaxis=make_axis("residual: actual − predicted"),
        yaxis=make_axis("pseudo-residual: the negative gradient"),
    )
    caption = (
        f"The next tree minimizes the squares of these {len(result.x)} pseudo-residuals. "
        f"The outlier's share of them is {format_list(shares)}."
    )
    return extract_legend(Chart("What the next tree is fitted to", figure, caption))


def _make_marker_trace(x: np.ndarray, y: np.ndarray, name: str, marker: dict[str, Any]) -> Trace:
    hover = "%{x:.3~g}, %{y:.3~g}"
    options = {"mode": "markers", "marker": marker, "hovertemplate": hover}
    return make_line_trace(x, y, name, marker["color"]) | options


def _make_outlier_trace(x: np.ndarray, y: np.ndarray) -> Trace:
    ring = {"color": theme.ERROR, "symbol": "circle-open", "size": 16, "line": {"width": 2}}
    return _make_marker_trace(x, y, "outlier", ring)
