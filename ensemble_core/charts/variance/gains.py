"""The chart of each feature's best gain at the root, before and after a row edit."""

from collections.abc import Sequence

import numpy as np

from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import Chart, make_axis, make_figure, make_labeled_axis
from ensemble_core.formatting.text import abbreviate_uniquely

_MAX_FEATURES = 4
_GAIN_NAMES = {"entropy": "information gain", "gini": "Gini gain"}


def make_root_gains_chart(
    names: Sequence[str], gains: Sequence[np.ndarray], root_splits: Sequence[str], impurity: str
) -> Chart:
    """Build a grouped bar chart of the features with the highest gain at the root.

    Parameters
    ----------
    names : Sequence[str]
        Feature names.
    gains : pair of ndarray of shape (n_features,)
        Each feature's best gain, before and after the edit.
    root_splits : pair of str
        The root's split condition, before and after the edit.
    impurity : str
        The split criterion, which selects the x axis title.
    """
    shown = np.sort(np.argsort(-np.maximum(*gains), kind="stable")[:_MAX_FEATURES])
    series = zip(("before", "after"), gains, (theme.NEUTRAL, theme.SELECTED), strict=True)
    max_gain = float(np.max(gains)) or 1.0
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "name": name,
            "x": values[shown],
            "y": list(range(len(shown))),
            "marker": {"color": color},
            "texttemplate": "%{x:.3~g}",
            "textposition": "outside",
            "hovertemplate": "%{x:.4~g}",
        }
        for name, values, color in series
    ]
    x_axis = make_axis(
        _GAIN_NAMES.get(impurity, "squared error removed"), range=[0, 1.35 * max_gain]
    )
    labels = list(abbreviate_uniquely(names, 20).values())
    y_axis = make_labeled_axis(
        "", [labels[index] for index in shown], range=[len(shown) - 0.5, -0.5]
    )
    before, after = root_splits
    change_text = f"moves from “{before}” to “{after}”" if before != after else f"stays “{before}”"
    fig = make_figure(bars, 90 + 36 * len(shown), xaxis=x_axis, yaxis=y_axis)
    return Chart("Best gains at the root", fig, f"The single tree's root split {change_text}.")
