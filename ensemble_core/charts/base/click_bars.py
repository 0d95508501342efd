"""Transparent bars that make the short bars of a stacked bar chart clickable."""

from collections.abc import Sequence

import numpy as np

from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import Trace


def make_stack_click_bars(bar_traces: Sequence[Trace], position_label: str) -> Trace:
    """Build transparent bars that fill the plot above and below each stack of `bar_traces`.

    The space above a stack is divided equally among its non-negative bars, and the space below
    among its non-positive bars. If a side has no such bar, all of the stack's bars divide it. Each
    part reports its bar's `customdata`, followed by the bar's value.

    Parameters
    ----------
    bar_traces : sequence of Trace
        Vertical bars with the same "x", in a figure whose barmode is "relative".
    position_label : str
        Plotly template that precedes the value in the hover label, such as "Round %{x}".
    """
    values = np.array([trace["y"] for trace in bar_traces], float)  # (traces, stacks)
    bases, heights, is_target = [], [], []
    for sign in (1, -1):
        stack_ends = np.maximum(sign * values, 0).sum(axis=0)
        is_on_side = sign * values >= 0
        is_on_side |= ~is_on_side.any(axis=0)
        part_heights = is_on_side * (stack_ends.max() - stack_ends) / is_on_side.sum(axis=0)
        bases.append(sign * (stack_ends + part_heights.cumsum(axis=0) - part_heights))
        heights.append(sign * part_heights)
        is_target.append(part_heights > 0)
    indices = np.nonzero(is_target)
    _, trace_indices, stack_indices = indices
    customdata = [
        [
            *bar_traces[trace_index]["customdata"][stack_index],
            values[trace_index, stack_index].item(),
        ]
        for trace_index, stack_index in zip(trace_indices, stack_indices, strict=True)
    ]
    value_index = len(bar_traces[0]["customdata"][0])
    colors = np.array([trace["marker"]["color"] for trace in bar_traces])
    return {
        "type": "bar",
        "x": bar_traces[0]["x"][stack_indices],
        "base": np.array(bases)[indices],
        "y": np.array(heights)[indices],
        "width": 1,
        "marker": {"color": theme.TRANSPARENT, "line": {"width": 0}},
        "showlegend": False,
        "customdata": customdata,
        "hoverlabel": {"bordercolor": colors[trace_indices].tolist()},
        "hovertemplate": f"{position_label}: %{{customdata[{value_index}]:+.4~g}}<extra></extra>",
    }
