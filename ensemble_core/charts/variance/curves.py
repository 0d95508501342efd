"""The chart of repeated fits to a noisy cosine, with their average and the true curve."""

import numpy as np
import pandas as pd

from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import Chart, make_axis, make_figure, make_line_trace
from ensemble_core.datasets.generators import compute_true_cosine
from ensemble_core.experiments.variance.curves import (
    X_GRID,
    CosineSampling,
    CurveFits,
    compute_curve_mse,
    fit_polynomials,
    fit_trees,
)
from ensemble_core.formatting.text import format_count, format_number


def make_polynomial_fits_chart(sampling: CosineSampling, degree: int, height: int) -> Chart:
    """Build the chart of a polynomial of `degree` fitted to each sample."""
    fits = fit_polynomials(sampling, degree)
    return _make_curve_fits_chart(sampling, fits, f"Polynomials of degree {degree}", height)


def make_tree_fits_chart(sampling: CosineSampling, max_depth: int | None, height: int) -> Chart:
    """Build the chart of a regression tree fitted to each sample."""
    label = f"Trees of depth up to {max_depth}" if max_depth else "Trees of any depth"
    return _make_curve_fits_chart(sampling, fit_trees(sampling, max_depth), label, height)


def _make_curve_fits_chart(
    sampling: CosineSampling, fits: CurveFits, model_label: str, height: int
) -> Chart:
    """Build a chart of `fits`, their average and the true curve; `model_label` starts the title."""
    y_limit = 1.5 + 2 * sampling.noise
    # One trace with NaN separators, clipped so that extreme values cannot stall the browser.
    fit_y = np.pad(
        fits.sample_predictions.clip(-20, 20), ((0, 0), (0, 1)), constant_values=np.nan
    ).round(3)
    fit_x = np.tile(np.append(X_GRID, np.nan), sampling.fit_count).round(3)
    fit_style = {
        "line": {"color": theme.with_opacity(theme.VALIDATION, 0.35), "width": 1},
        "hoverinfo": "skip",
    }
    average_style = {"line": {"color": theme.ACCENT, "width": 3.5}}
    traces = [
        make_line_trace(fit_x, fit_y.ravel(), "single fits", theme.VALIDATION) | fit_style,
        make_line_trace(X_GRID, fits.average, "their average", theme.ACCENT) | average_style,
        make_line_trace(X_GRID, compute_true_cosine(X_GRID), "true curve", theme.ERROR, "dash"),
    ]
    if not sampling.is_independent:
        marker = {"color": theme.NEUTRAL, "size": 7, "line": {"width": 1, "color": theme.OUTLINE}}
        x, y = sampling.generate_original().T
        traces.append(make_line_trace(x, y, "points", theme.NEUTRAL, mode="markers", marker=marker))
    axes = {
        "xaxis": make_axis("x", range=[0, 1]),
        "yaxis": make_axis("y", range=[-y_limit, y_limit]),
    }
    sample_count_text = format_count(
        sampling.fit_count, "fresh sample" if sampling.is_independent else "bootstrap sample"
    )
    title = f"{model_label} on {sample_count_text}"
    return Chart(
        title,
        make_figure(traces, height, **axes),
        _describe_fits(sampling, fits),
        lambda: _make_fit_table(fits),
    )


def _describe_fits(sampling: CosineSampling, fits: CurveFits) -> str:
    single_error, average_error, full_sample_error = map(
        compute_curve_mse, (fits.sample_predictions, fits.average, fits.original_prediction)
    )
    sentence = (
        f"Squared distance from the true curve: "
        f"{format_number(single_error, 2)} for the single fits, "
        f"{format_number(average_error, 2)} for their average"
    )
    if sampling.is_independent:
        return f"{sentence}. What averaging removes is variance; with many fits, the rest is bias²."
    sentence += (
        f", and {format_number(full_sample_error, 2)} "
        f"for one fit to all {sampling.point_count} points"
    )
    if len(fits.sample_predictions) == 1:
        return f"{sentence}. One fit leaves nothing to average."
    if format_number(average_error, 2) == format_number(full_sample_error, 2):
        return f"{sentence}, so bagging makes next to no difference here."
    return (
        f"{sentence}, so bagging "
        f"{'helps' if average_error < full_sample_error else 'does not help'} here."
    )


def _make_fit_table(fits: CurveFits) -> pd.DataFrame:
    summary = {"x": X_GRID, "true curve": compute_true_cosine(X_GRID), "average": fits.average}
    return pd.DataFrame(
        summary | {f"fit {n}": fit for n, fit in enumerate(fits.sample_predictions, 1)}
    )
