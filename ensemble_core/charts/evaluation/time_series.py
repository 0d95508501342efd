"""Actual and predicted values over time, for a problem that is split by time."""

import numpy as np
import pandas as pd

from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import (
    Chart,
    make_axis,
    make_figure,
    make_line_trace,
    make_reference_line,
)
from ensemble_core.formatting.text import truncate_middle
from ensemble_core.training.model import Model

_MAX_POINT_COUNT = 400
_MIN_CLASS_ROWS_PER_POINT = 5


def make_time_chart(model: Model) -> Chart:
    """Plot the target and its prediction, averaged over consecutive rows in time order.

    For classes, both are the fraction of rows in the positive class, or else the most frequent.
    """
    problem = model.problem
    column = str(model.problem.split_column)
    actual = problem.y
    predicted = model.predict_samples()[0]
    label = truncate_middle(problem.target)
    rows_per_point = 1.0
    if problem.classes:
        index = problem.positive_index
        index = int(np.bincount(actual).argmax()) if index is None else index
        actual, predicted = actual == index, predicted == index
        label = f"fraction “{truncate_middle(problem.class_names[index], 16)}”"
        rows_per_point = _MIN_CLASS_ROWS_PER_POINT
    times = problem.table.frame[column].to_numpy()[problem.rows]
    frame = pd.DataFrame({"time": times, "actual": actual, "predicted": predicted})
    frame["is_validation"] = np.arange(len(frame)) >= problem.n_train
    frame = frame.dropna().sort_values("time", kind="stable")
    rows_per_point = max(rows_per_point, len(frame) / _MAX_POINT_COUNT)
    bins = (frame["time"].rank(method="min") - 1) // rows_per_point
    means = frame.groupby(["is_validation", bins.to_numpy()]).mean()

    is_date = times.dtype.kind == "M"
    x = means["time"].astype(str if is_date else float).tolist()
    series = ("actual", theme.NEUTRAL), ("predicted", theme.VALIDATION)
    traces = [
        make_line_trace([0, 0], means[name], name, color) | {"x": x} for name, color in series
    ]
    traces[0]["line"]["width"] = 5  # stays visible under the prediction line
    traces[0]["opacity"] = 0.5
    start = frame.loc[frame["is_validation"], "time"].min()
    shapes = []
    if problem.n_validation:
        shapes = [make_reference_line(theme.ACCENT, x=str(start) if is_date else float(start))]
        shapes[0] |= {"name": "validation begins", "showlegend": True}
    x_axis = make_axis(column, type="date" if is_date else "linear")
    fig = make_figure(
        traces, 260, xaxis=x_axis, yaxis=make_axis(label), shapes=shapes, hovermode="x"
    )
    caption = "Training rows are left of the dotted line, and validation rows are right of it."
    if len(means) < len(frame):
        caption += f" A point averages about {len(frame) / len(means):.0f} rows."
    return Chart("Actual and predicted over time", fig, caption if problem.n_validation else "")
