"""The stacked bar chart of the bias-variance decomposition of squared error."""

import math

import numpy as np

from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import (
    Chart,
    make_axis,
    make_figure,
    make_labeled_axis,
    make_line_trace,
)
from ensemble_core.experiments.variance.decomposition import (
    BiasVarianceDecomposition,
    BiasVarianceSamples,
)
from ensemble_core.formatting.text import format_number
from ensemble_core.training.families import ModelSpec


def make_depth_chart(
    samples: BiasVarianceSamples, decomposition: BiasVarianceDecomposition
) -> Chart:
    """Build the chart of a single tree's `decomposition` by depth."""
    return _make_bias_variance_chart(samples, decomposition, "One tree as it deepens", "depth")


def make_round_count_chart(
    samples: BiasVarianceSamples, spec: ModelSpec, decomposition: BiasVarianceDecomposition
) -> Chart:
    """Build the chart of the `decomposition` of the ensemble `spec` by its size."""
    unit = "rounds" if "learning_rate" in spec.values else "trees"
    title = f"{spec.family.label} as {unit} are added"
    return _make_bias_variance_chart(samples, decomposition, title, unit)


def _make_bias_variance_chart(
    samples: BiasVarianceSamples,
    decomposition: BiasVarianceDecomposition,
    title: str,
    parameter_name: str,
) -> Chart:
    """Build one stacked bar of noise, bias² and variance for each value of `parameter_name`."""
    error_name = (
        "squared error of the class proportions" if samples.problem.classes else "squared error"
    )
    bar_indices = np.arange(len(decomposition.steps))
    labels = ["no limit" if step is None else str(step) for step in decomposition.steps]
    bias_label = "bias² and noise" if decomposition.noise_variance is None else "bias²"
    layers = [
        (bias_label, decomposition.squared_bias, theme.VALIDATION),
        ("variance", decomposition.variance, theme.ACCENT),
    ]
    if decomposition.noise_variance is not None:
        layers.insert(
            0, ("noise", np.full(len(bar_indices), decomposition.noise_variance), theme.NEUTRAL)
        )
    hover = {"hovertemplate": "%{y:.3~g}"}
    traces = [
        {"type": "bar", "name": name, "x": bar_indices, "y": values, "marker": {"color": color}}
        | hover
        for name, values, color in layers
    ]
    if decomposition.noise_variance is not None:
        marker = {"color": theme.LIGHT, "size": 9, "line": {"width": 2, "color": theme.OUTLINE}}
        measured = make_line_trace(
            bar_indices,
            decomposition.mean_squared_error,
            "measured error",
            theme.OUTLINE,
            marker=marker,
        )
        traces.append(measured | hover | {"mode": "markers"})
    y_axis = make_axis(error_name, rangemode="tozero", exponentformat="e")
    fig = make_figure(
        traces, 390, xaxis=make_labeled_axis(parameter_name, labels), yaxis=y_axis, barmode="stack"
    )
    fig["layout"]["legend"] |= {"traceorder": "normal", "itemclick": False}
    # Digits far below the total error are sampling noise, so round them away.
    decimals = 2 - math.floor(math.log10(decomposition.mean_squared_error.max() or 1))
    variance_text, bias_text = (
        f"from {format_number(round(values[0], decimals), 3)} "
        f"to {format_number(round(values[-1], decimals), 3)}"
        for values in (decomposition.variance, decomposition.squared_bias)
    )
    caption = (
        f"Left to right, variance goes {variance_text}, and {bias_label} {bias_text}. The error "
        f"is lowest at {parameter_name} = "
        f"{labels[(decomposition.variance + decomposition.squared_bias).argmin()]}."
    )
    if decomposition.is_constant:
        caption = (
            f"The error is the same in every bar: "
            f"{format_number(decomposition.mean_squared_error[0], 3)}."
        )
    return Chart(title, fig, caption)
