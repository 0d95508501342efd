"""Charts of loss by boosting round, for one model and for several learning rates."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ensemble_core.analysis.boosting.losses import (
    EARLY_STOPPING_SET,
    TRAINING_SET,
    VALIDATION_SET,
    LossCurves,
)
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import (
    Chart,
    Figure,
    Trace,
    make_axis,
    make_figure,
    make_line_trace,
    make_reference_line,
)
from ensemble_core.formatting.text import format_count, format_number

_SPLIT_COLORS = {
    TRAINING_SET: theme.TRAINING,
    EARLY_STOPPING_SET: theme.ACCENT,
    VALIDATION_SET: theme.VALIDATION,
}
_HEIGHT = 440


def make_loss_chart(losses: LossCurves) -> Chart:
    """Build a chart of each split's loss by round, marking the best and the last round."""
    labels = {TRAINING_SET: losses.training_set_name}
    traces = [
        _make_loss_trace(values, labels.get(split_name, split_name), _SPLIT_COLORS[split_name])
        for split_name, values in losses.curves.items()
    ]
    best_round = losses.best_round_number
    last_round = losses.round_count
    reference_lines = [
        make_reference_line(
            theme.NEUTRAL, "last" if best_round < last_round else "best and last", x=last_round
        )
    ]
    if best_round < last_round:
        reference_lines.append(
            make_reference_line(_SPLIT_COLORS[losses.selection_set], "best", x=best_round)
        )
    fig = _make_loss_figure(traces, losses.name, last_round, shapes=reference_lines)
    return Chart(f"{losses.name.capitalize()} by round", fig, _describe_losses(losses))


def make_learning_rates_chart(losses_by_rate: Mapping[float, LossCurves]) -> Chart:
    """Build a chart of loss by round, with one color for each learning rate."""
    first_losses = next(iter(losses_by_rate.values()))
    split_name = first_losses.selection_set
    traces = []
    for index, (rate, losses) in enumerate(sorted(losses_by_rate.items())):
        color = theme.get_class_color(index)
        name = f"rate {rate:g}"
        values = losses.curves[split_name]
        legend_options = {"legendgroup": name, "showlegend": False}
        if split_name != TRAINING_SET:
            training = losses.curves[TRAINING_SET]
            traces.append(
                _make_loss_trace(training, f"{name}, training", color, "dot") | legend_options
            )
        traces.append(_make_loss_trace(values, name, color) | {"legendgroup": name})
        best_marker = make_line_trace(
            [losses.best_round_number], [values.min()], f"{name}, best", color
        )
        traces.append(best_marker | legend_options | {"marker": {"color": color, "size": 10}})
    fig = _make_loss_figure(
        traces, first_losses.name, max(losses.round_count for losses in losses_by_rate.values())
    )
    rate = min(
        sorted(losses_by_rate), key=lambda rate: losses_by_rate[rate].curves[split_name].min()
    )
    dotted_sentence = "Dotted: training. " if split_name != TRAINING_SET else ""
    caption = (
        f"Solid: {split_name}, with a dot at its best round. {dotted_sentence}Rate {rate:g} "
        f"reaches the lowest loss, "
        f"{format_number(losses_by_rate[rate].curves[split_name].min(), 3)} "
        f"in round {losses_by_rate[rate].best_round_number}."
    )
    return Chart("Learning rates compared", fig, caption)


def _make_loss_trace(values: np.ndarray, name: str, color: str, dash: str = "solid") -> Trace:
    rounds = np.arange(1, len(values) + 1)
    hover = "%{y:.4~g} after round %{x}"
    return make_line_trace(rounds, values, name, color, dash, hovertemplate=hover)


def _make_loss_figure(
    traces: list[Trace], loss_name: str, last_round: int, **layout: Any
) -> Figure:
    x_axis = make_axis(
        "round",
        dtick=1 if last_round < 6 else None,
        range=[0.5 - 0.04 * last_round, 0.5 + 1.04 * last_round],
    )
    y_axis = make_axis(loss_name, rangemode="tozero", exponentformat="e")
    legend = {"orientation": "h", "x": 0, "y": 1.05, "yanchor": "bottom"}
    return make_figure(
        traces, _HEIGHT, xaxis=x_axis, yaxis=y_axis, legend=legend, showlegend=True, **layout
    )


def _describe_losses(losses: LossCurves) -> str:
    split_name = losses.selection_set
    best_round = losses.best_round_number
    last_round = losses.round_count
    minimum_text = (
        f"in round {best_round} of {last_round} "
        f"({format_number(losses.curves[split_name].min(), 3)})"
    )
    if split_name == EARLY_STOPPING_SET:
        return (
            f"Early-stopping loss is lowest {minimum_text}. The model stores "
            f"{format_count(last_round, 'round')} and predicts with the first {best_round}."
        )
    if split_name == TRAINING_SET != losses.training_set_name:
        return f"On the {losses.training_set_name} rows, the loss is lowest {minimum_text}."
    if split_name == TRAINING_SET:
        return (
            f"Training loss is lowest {minimum_text}. There are no validation rows to show "
            "overfitting."
        )
    return f"Validation loss is lowest {minimum_text}. The model predicts with every round."
