"""Charts of the out-of-bag score and its coverage by the number of trees."""

import numpy as np

from ensemble_core.analysis.bagging.out_of_bag import OutOfBagCurve, get_out_of_bag_caveat
from ensemble_core.analysis.evaluation.scores import compute_scores_by_round
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import (
    Chart,
    Figure,
    Trace,
    make_axis,
    make_figure,
    make_line_trace,
)
from ensemble_core.formatting.text import format_count, format_number
from ensemble_core.training.model import Model


def make_oob_score_chart(model: Model, curve: OutOfBagCurve) -> Chart:
    """Build a chart of training, validation and out-of-bag scores by the number of trees."""
    training, validation = compute_scores_by_round(model).T
    series = (
        ("training", training, theme.TRAINING),
        ("validation", validation, theme.VALIDATION),
        ("out-of-bag", curve.scores, theme.OUT_OF_BAG),
    )
    traces = [
        make_line_trace(
            np.arange(len(scores)) + 1, scores.round(6), name, color, hovertemplate="%{y:.4f}"
        )
        for name, scores, color in series
        if name == "out-of-bag" or not np.isnan(scores[0])
    ]
    caption = "Each training row is scored only by the trees for which it is out-of-bag."
    if not np.isnan(gap := curve.scores[-1] - validation[-1]):
        caption += f" With no rows set aside, it ends {format_number(abs(gap), 2)} off validation."
    caption = f"{caption} {get_out_of_bag_caveat(model.problem)}".strip()
    fig = _make_tree_count_figure(traces, make_axis(model.problem.get_metric().label), 330)
    return Chart("Out-of-bag score as trees are added", fig, caption)


def make_oob_coverage_chart(curve: OutOfBagCurve) -> Chart:
    """Build a chart of the fraction of rows with an out-of-bag prediction, by number of trees."""
    tree_counts = np.arange(len(curve.coverage)) + 1
    full_coverage_indices = np.flatnonzero(curve.coverage == 1)
    trace = make_line_trace(
        tree_counts, curve.coverage, "coverage", theme.OUT_OF_BAG, hovertemplate="%{y:.1%}"
    )
    caption = (
        f"From {format_count(int(full_coverage_indices[0]) + 1, 'tree')} "
        f"on, every row is out-of-bag "
        "for some tree."
        if len(full_coverage_indices)
        else "Rows in every bootstrap sample are not scored here. scikit-learn's oob_score_ "
        "would count them as predicted 0, so it differs until coverage is 100%."
    )
    fig = _make_tree_count_figure(
        [trace], make_axis("rows scored", tickformat=".0%", range=[0, 1.05]), 150
    )
    return Chart("Coverage", fig, caption)


def _make_tree_count_figure(traces: list[Trace], y_axis: dict[str, object], height: int) -> Figure:
    x_axis = make_axis("trees", dtick=1 if len(traces[0]["x"]) < 6 else None)
    margin = {"l": 64, "r": 8, "t": 8, "b": 38}
    return make_figure(traces, height, xaxis=x_axis, yaxis=y_axis, margin=margin, hovermode="x")
