"""Bar charts of permutation and split-based importance, in the same feature order."""

import numpy as np

from ensemble_core.analysis.inspection.importance import Importances
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import (
    Chart,
    Figure,
    Trace,
    make_axis,
    make_figure,
    make_labeled_axis,
)
from ensemble_core.formatting.text import format_count, format_number
from ensemble_core.problems.problem import Problem

MAX_IMPORTANCE_BARS = 18


def make_permutation_importance_chart(
    problem: Problem, importances: Importances, noise_feature: str | None = None
) -> Chart:
    """Build a bar chart of permutation importance with standard deviation error bars.

    `noise_feature` names an added random feature, which is always shown and is highlighted.
    """
    shown = _select_features(importances, noise_feature)
    metric_label = problem.get_metric().label
    means = importances.drops.mean(axis=1)
    stds = importances.drops.std(axis=1)
    error_bars = {"array": stds[shown], "color": theme.TEXT_COLOR, "thickness": 1.2, "width": 3}
    bars = _make_importance_bars(importances, shown, means, theme.VALIDATION, noise_feature) | {
        "error_x": error_bars
    }
    top_feature = importances.order[0]
    split_name = "validation" if importances.uses_validation_rows else problem.training_set_name
    caption = (
        f"Shuffling {importances.names[top_feature]} costs the most {metric_label}: "
        f"{format_number(means[top_feature], 3)}."
    )
    if means[top_feature] <= 0:
        caption = f"No feature's shuffling worsens the {metric_label}."
    caption += (
        f" Mean and standard deviation of {format_count(importances.drops.shape[1], 'shuffle')} of "
        f"{format_count(importances.row_count, f'{split_name} row')}. "
        f"Correlated features can mask each "
        "other's importance."
    )
    if len(shown) < len(importances.names):
        caption += f" Showing the leading {len(shown)} of {len(importances.names):,} features."
    fig = _make_bar_figure(
        importances,
        shown,
        bars,
        f"{'decrease' if problem.get_metric().sign > 0 else 'increase'} in {metric_label}",
    )
    return Chart(
        f"Permutation importance, on {split_name} rows", fig, caption, lambda: importances.frame
    )


def make_split_importance_chart(
    importances: Importances, noise_feature: str | None = None
) -> Chart:
    """Build a bar chart of impurity or gain importance, highlighting `noise_feature` if given."""
    shown = _select_features(importances, noise_feature)
    bars = _make_importance_bars(
        importances, shown, importances.split_importances, theme.TRAINING, noise_feature
    )
    fig = _make_bar_figure(importances, shown, bars, "fraction of the total")
    title = f"{importances.split_measure.capitalize()}, on training rows"
    return Chart(
        title,
        fig,
        _describe_split_importance(importances, noise_feature),
        lambda: importances.frame,
    )


def _describe_split_importance(importances: Importances, noise_feature: str | None) -> str:
    fractions = importances.split_importances
    top_feature = int(importances.split_importances.argmax())
    if not fractions.any():
        return "The model made no split."
    if noise_feature is None:
        return (
            f"{importances.names[top_feature]} has the largest fraction: "
            f"{fractions[top_feature]:.0%}. This measure favors features with many values, as "
            "they offer more candidate thresholds."
        )
    index = importances.names.index(noise_feature)
    if not fractions[index]:
        return "No tree split on the noise. It tends to be used deep down, in small, impure nodes."
    return (
        f"The noise is uninformative, yet takes {fractions[index]:.1%}, more than "
        f"{format_count(int((fractions < fractions[index]).sum()), 'real feature')}. "
        f"Its permutation "
        f"importance is {importances.drops[index].mean():.4f}."
    )


def _select_features(importances: Importances, noise_feature: str | None) -> np.ndarray:
    """Return the indices of the top features by either measure, and of `noise_feature`.

    The indices are ordered by permutation importance.
    """
    rank = np.minimum(
        importances.order.argsort(),
        np.argsort(-importances.split_importances, kind="stable").argsort(),
    )
    if noise_feature is not None:
        rank[importances.names.index(noise_feature)] = -1
    return importances.order[
        np.isin(importances.order, rank.argsort(kind="stable")[:MAX_IMPORTANCE_BARS])
    ]


def _make_importance_bars(
    importances: Importances,
    shown: np.ndarray,
    values: np.ndarray,
    color: str,
    noise_feature: str | None,
) -> Trace:
    """Build horizontal bars whose customdata[0] is the feature's index."""
    names = [importances.names[index] for index in shown]
    return {
        "type": "bar",
        "orientation": "h",
        "x": values[shown],
        "y": np.arange(len(shown)),
        "marker": {"color": [theme.ACCENT if name == noise_feature else color for name in names]},
        "customdata": [
            [int(i), theme.escape_text(name)] for i, name in zip(shown, names, strict=True)
        ],
        "hovertemplate": "%{customdata[1]}: %{x:.4f}<extra></extra>",
    }


def _make_bar_figure(
    importances: Importances, shown: np.ndarray, bars: Trace, x_title: str
) -> Figure:
    names = [importances.names[index] for index in shown]
    ticks = {"ticktext": theme.escape_names(names, 24), "showgrid": False}
    y_axis = make_labeled_axis("", names, range=[len(shown) - 0.5, -0.5], **ticks)
    x_axis = make_axis(x_title, zeroline=True, showgrid=True)
    height = min(490, 110 + 34 * len(shown))
    # With this hovermode, a click anywhere in a bar's row selects it, however short the bar.
    return make_figure([bars], height, xaxis=x_axis, yaxis=y_axis, hovermode="y")
