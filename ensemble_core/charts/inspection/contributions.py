"""A waterfall chart of SHAP values, from the model's average output to one prediction."""

import numpy as np
import pandas as pd

from ensemble_core.analysis.inspection.contributions import Contributions
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import (
    Chart,
    make_axis,
    make_figure,
    make_labeled_axis,
    make_reference_line,
)
from ensemble_core.charts.base.labels import abbreviate_names, get_column_labels
from ensemble_core.formatting.text import (
    abbreviate_uniquely,
    format_count,
    format_number,
    truncate_middle,
)
from ensemble_core.problems.problem import Problem

MAX_WATERFALL_BARS = 14
_MAX_TWO_LINE_BARS = 11  # with more bars, two-line labels do not fit
_MAX_LINE_LENGTH = 24  # characters; longer lines squeeze the bars in a narrow window
_MAX_LABEL_LENGTH = 34
_MAX_NAME_LENGTH = 20
_MAX_NUMBER_LENGTH = 11


def make_contributions_chart(
    problem: Problem, contributions: Contributions, point_label: str, is_narrow: bool = False
) -> Chart:
    """Build the SHAP waterfall of the point named `point_label`, such as "row 7".

    `is_narrow` selects the layout for a phone screen.
    """
    labels, values = _select_bars(problem, contributions)
    waterfall = {
        "type": "waterfall",
        "orientation": "h",
        "base": contributions.base,
        "x": values,
        "y": np.arange(len(values)),
        "text": [_format_signed(value) for value in values],
        "textposition": "outside",
        "cliponaxis": False,
        "hovertext": [theme.escape_text(label) for label in labels],
        "hovertemplate": "%{hovertext}: %{text}<extra></extra>",
        "increasing": {"marker": {"color": theme.POSITIVE}},
        "decreasing": {"marker": {"color": theme.NEGATIVE}},
        "connector": {"line": {"color": theme.FAINT, "width": 1}},
    }
    cumulative = contributions.base + np.append(0, values.cumsum())
    padding = 0.35 * np.ptp(cumulative) or 1
    left = cumulative.min() - padding * (
        2 if is_narrow else 1
    )  # keeps bar text off the tick labels
    x_axis = make_axis(
        abbreviate_names(problem, contributions.output_name, 16),
        range=[left, cumulative.max() + padding],
    )
    x_axis["title"]["text"] = theme.wrap_two_lines(x_axis["title"]["text"], _MAX_LINE_LENGTH)
    names = [theme.escape_text(label, _MAX_LABEL_LENGTH) for label in labels]
    height = 150 + 32 * len(values)
    if is_narrow:
        names = [
            name.replace(" = ", "<br>= ", 1) if len(name) > _MAX_NAME_LENGTH else name
            for name in names
        ]
    elif len(names) <= _MAX_TWO_LINE_BARS:
        names = [theme.wrap_two_lines(name, _MAX_LINE_LENGTH) for name in names]
    ticks = {"ticktext": names, "showgrid": False}
    y_axis = make_labeled_axis("", labels, range=[len(values) + 0.2, -0.8], **ticks)
    below_bars = {"yref": "y", "y0": len(values) - 0.6, "y1": len(values) + 0.2}
    reference_lines = [
        make_reference_line(theme.NEUTRAL, x=contributions.base),
        make_reference_line(theme.SELECTED, x=contributions.total) | below_bars,
    ]
    annotations = [
        {"x": x, "y": y, "yref": "paper", "yanchor": "bottom", "showarrow": False}
        | {"text": theme.escape_text(text), "font": {"color": color}, "xanchor": "left"}
        for x, y, text, color in (
            (contributions.base, 1, "average", theme.NEUTRAL),
            (contributions.total, 0, point_label, theme.SELECTED),
        )
    ]
    layout = {
        "xaxis": x_axis,
        "yaxis": y_axis,
        "shapes": reference_lines,
        "annotations": annotations,
    }
    margin = {"l": 8, "r": 40, "t": 22, "b": 8}
    fig = make_figure(
        [waterfall], height if is_narrow else min(490, height), margin=margin, **layout
    )
    caption = abbreviate_names(problem, _describe_contributions(problem, contributions), 40)
    return Chart(
        f"SHAP values for {point_label}",
        fig,
        caption,
        lambda: _make_contribution_table(contributions),
    )


def _select_bars(problem: Problem, contributions: Contributions) -> tuple[list[str], np.ndarray]:
    order = contributions.order
    shown = order if len(order) <= MAX_WATERFALL_BARS else order[: MAX_WATERFALL_BARS - 1]
    labels = [_format_bar_label(problem, i, contributions.value_texts[i]) for i in shown]
    if len(remaining := order[len(shown) :]):
        labels.append(format_count(len(remaining), "other feature"))
        return labels, np.append(contributions.values[shown], contributions.values[remaining].sum())
    return labels, contributions.values[shown]


def _format_bar_label(problem: Problem, index: int, cell: str) -> str:
    """Format "name = value" within `_MAX_LABEL_LENGTH`; either part can use the other's slack."""
    feature = problem.encoding.features[index]
    available_length = _MAX_LABEL_LENGTH - len(" = ")
    is_category = cell in feature.levels
    value = cell if is_category else truncate_middle(cell, _MAX_NUMBER_LENGTH)
    name_length = min(_MAX_NAME_LENGTH, max(available_length // 2, available_length - len(value)))
    name = get_column_labels(problem, name_length)[feature.name]
    if is_category:
        value = abbreviate_uniquely(
            feature.levels, min(_MAX_LINE_LENGTH, available_length - len(name))
        )[cell]
    return f"{name} = {value}"


def _format_signed(value: float) -> str:
    return f"{'−' if value < 0 else '+'}{format_number(abs(value), 3)}"


def _describe_contributions(problem: Problem, contributions: Contributions) -> str:
    top_feature = contributions.order[0]
    contribution_sum = contributions.values.sum()
    if abs(contributions.base + contribution_sum - contributions.total) > 1e-4 * max(
        abs(contributions.base), abs(contributions.total)
    ):
        contribution_sum = (
            contributions.total - contributions.base
        )  # the sum lost precision through cancellation
    base, total = map(problem.format_target_value, (contributions.base, contributions.total))
    caption = (
        f"The average, {base}, {'minus' if contribution_sum < 0 else 'plus'} "
        f"{format_number(abs(contribution_sum))} from the features gives {total}: the "
        f"{contributions.output_name}"
    )
    if contributions.probability is not None:
        caption += f", which makes a probability of {contributions.probability:.4f}"
    return (
        f"{caption}. {contributions.names[top_feature]} moves it most."
        if contributions.values[top_feature]
        else f"{caption}."
    )


def _make_contribution_table(contributions: Contributions) -> pd.DataFrame:
    frame = contributions.frame
    base_row = pd.DataFrame([["(average)", "", contributions.base]], columns=frame.columns)
    table = pd.concat([base_row, frame], ignore_index=True)
    return table.assign(**{f"running {contributions.output_name}": table["SHAP value"].cumsum()})
