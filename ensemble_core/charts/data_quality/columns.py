"""Charts of the input table: target distribution, column distributions and one-hot encoding."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ensemble_core.analysis.data_quality.distributions import (
    Distribution,
    compute_distribution,
    format_cell,
    select_one_hot_examples,
)
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import (
    Chart,
    Trace,
    make_axis,
    make_figure,
    make_labeled_axis,
    make_two_line_ticks,
)
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.formatting.text import abbreviate_uniquely, format_count, format_number
from ensemble_core.problems.encoding import Feature
from ensemble_core.problems.problem import Problem

COLUMNS_PER_PAGE = 12
_TILES_PER_ROW = 4
_TILE_HEIGHT = 160
_MAX_STACKED_CLASSES = 6
_MAX_ONE_HOT_COLUMNS = 20  # beyond this, only columns that hold a 1 are drawn
_SMALL_FONT = {"size": 11}


def make_target_chart(problem: Problem) -> Chart:
    """Build a bar chart of the target's distribution, stacked by training and validation rows."""
    distribution = compute_distribution(problem, problem.target)
    is_training = np.arange(len(problem.y)) < problem.n_train
    traces = []
    colors = [theme.get_class_color(index) for index in range(len(problem.classes))]
    for name, row_mask, opacity in (
        (problem.training_set_name.capitalize(), is_training, 1),
        ("Validation", ~is_training, 0.45),
    ):
        if row_mask.any():
            class_colors = [theme.with_opacity(color, opacity) for color in colors]
            marker = {"color": class_colors or theme.with_opacity(theme.VALIDATION, opacity)}
            traces.append(_make_count_bars(distribution, row_mask, name, marker))
    x_axis = make_labeled_axis(problem.target, distribution.labels)
    x_axis |= (
        _make_end_ticks(distribution)
        if distribution.range_labels
        else make_two_line_ticks(distribution.labels)
    )
    fig = make_figure(
        traces, 210, xaxis=x_axis, yaxis=make_axis("Rows"), barmode="stack", bargap=0.1
    )
    fig["layout"]["legend"]["traceorder"] = "normal"
    title = "Class balance" if problem.classes else "Distribution of the target"
    split_counts = {
        problem.training_set_name.capitalize(): distribution.count_per_bin(is_training),
        "Validation": distribution.count_per_bin(~is_training),
    }
    table = {"Value": distribution.labels} | split_counts
    return Chart(title, fig, _describe_target(problem), lambda: pd.DataFrame(table))


def make_columns_chart(problem: Problem, names: Sequence[str]) -> Chart:
    """Build a grid with one bar chart for each column in `names`.

    A click's customdata[0] is the column's 1-based number in the table.
    """
    distributions = {name: compute_distribution(problem, name) for name in names}
    row_count = math.ceil(len(names) / _TILES_PER_ROW)
    short_names = abbreviate_uniquely(names, 24)
    traces: list[Trace] = []
    layout: dict[str, Any] = {"annotations": []}
    for index, (name, distribution) in enumerate(distributions.items()):
        suffix = str(index + 1) if index else ""
        (row, column) = divmod(index, _TILES_PER_ROW)
        left = column / _TILES_PER_ROW
        top = 1 - row / row_count
        subplot = {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}", "showlegend": not index}
        traces += [trace | subplot for trace in _make_tile_bars(problem, name, distribution)]
        layout[f"xaxis{suffix}"] = _make_tile_ticks(distribution) | {
            "domain": [left + 0.03, left + 1 / _TILES_PER_ROW - 0.03],
            "anchor": f"y{suffix}",
        }
        domain = [top - 0.8 / row_count, top - 0.3 / row_count]
        layout[f"yaxis{suffix}"] = {"domain": domain, "visible": False, "fixedrange": True}
        annotation = _make_tile_annotation(problem, name, distribution, short_names[name])
        layout["annotations"].append(annotation | {"x": left + 0.5 / _TILES_PER_ROW, "y": top})
    layout["showlegend"] = 0 < len(problem.classes) <= _MAX_STACKED_CLASSES
    layout["hovermode"] = "x"  # a click above a bar selects the column, however short the bar
    fig = make_figure(traces, row_count * _TILE_HEIGHT + 40, barmode="stack", bargap=0.08, **layout)
    fig["layout"]["legend"] |= {"traceorder": "normal", "itemclick": False}
    max_missing_fraction, most_missing_name = max(
        (distribution.missing_fraction, name) for name, distribution in distributions.items()
    )
    caption = (
        f"Of these, {short_names[most_missing_name]} has the most missing cells: "
        f"{_format_percentage(max_missing_fraction)}."
    )
    return Chart(
        "Distribution of each column",
        fig,
        caption if max_missing_fraction else "None of these columns has a missing cell.",
        lambda: _make_distribution_table(distributions),
    )


def make_one_hot_chart(problem: Problem, feature: Feature) -> Chart:
    """Build a heatmap of the one-hot columns of `feature` for a few example rows."""
    sample_indices = select_one_hot_examples(problem, feature)
    feature_index = problem.encoding.features.index(feature)
    column_offsets = problem.encoding.column_offsets
    encoded = problem.X[
        sample_indices, column_offsets[feature_index] : column_offsets[feature_index + 1]
    ].astype(int)
    rows = problem.rows[sample_indices]
    cells = [format_cell(cell) or "(missing)" for cell in problem.table.frame[feature.source][rows]]
    x_title = f"the model's {format_count(feature.width, 'column')}"
    shown_columns = np.arange(feature.width)
    if feature.width > _MAX_ONE_HOT_COLUMNS:
        shown_columns = np.flatnonzero(encoded.any(axis=0))
        x_title = f"{len(shown_columns)} of {x_title}"
    levels = [feature.levels[index] for index in shown_columns]
    grid = {
        "type": "heatmap",
        "z": encoded[:, shown_columns].tolist(),
        "texttemplate": "%{z}",
        "textfont": {"size": 14},
        "colorscale": [[0, theme.PALE], [1, theme.get_class_color(0)]],
        "showscale": False,
        "hoverinfo": "skip",
    } | {"zmin": 0, "zmax": 1, "xgap": 3, "ygap": 3}
    short_cells = abbreviate_uniquely(cells, 20)
    row_labels = [
        f"{short_cells[cell]} (row {row + 1})" for cell, row in zip(cells, rows, strict=True)
    ]
    y_options = {"range": [len(rows) - 0.5, -0.5], "showgrid": False}
    y_options["ticktext"] = [theme.escape_text(label) for label in row_labels]
    fig = make_figure(
        [grid],
        36 * len(rows) + 80,
        xaxis=make_labeled_axis(x_title, levels, side="top", showgrid=False),
        yaxis=make_labeled_axis(
            f"{abbreviate_names(problem, feature.name)} in the table", row_labels, **y_options
        ),
    )
    missing_sentence = " A missing cell has no 1 at all." if "(missing)" in cells else ""
    return Chart(
        f"One-hot encoding of {abbreviate_names(problem, feature.name, 50)}",
        fig,
        f"Each row has one 1, in the column of its own category.{missing_sentence}",
        lambda: pd.DataFrame(encoded, pd.Index(cells, name="Cell"), feature.levels).reset_index(
            allow_duplicates=True
        ),
    )


def _make_count_bars(
    distribution: Distribution, row_mask: Any, name: str, marker: dict[str, Any]
) -> Trace:
    return {
        "type": "bar",
        "x": list(range(len(distribution.labels))),
        "y": distribution.count_per_bin(row_mask).tolist(),
        "name": theme.escape_text(name, 32),
        "marker": marker,
        "hovertext": [theme.escape_text(label) for label in distribution.labels],
        "hovertemplate": "%{hovertext}: %{y:,} rows",
    }


def _make_tile_bars(problem: Problem, column: str, distribution: Distribution) -> list[Trace]:
    if 0 < len(problem.classes) <= _MAX_STACKED_CLASSES:
        traces = [
            _make_count_bars(
                distribution, problem.y == index, name, {"color": theme.get_class_color(index)}
            )
            for index, name in enumerate(abbreviate_uniquely(problem.class_names, 24).values())
        ]
    else:
        traces = [
            _make_count_bars(distribution, slice(None), "All rows", {"color": theme.VALIDATION})
        ]
    customdata = [[problem.table.frame.columns.get_loc(column) + 1]] * len(distribution.labels)
    return [trace | {"customdata": customdata} for trace in traces]


def _make_end_ticks(distribution: Distribution) -> dict[str, Any]:
    end_labels = distribution.range_labels or (*distribution.labels[:1], *distribution.labels[-1:])
    tick_values = [0, len(distribution.labels) - 1][: len(end_labels)]
    return {"tickvals": tick_values, "ticktext": theme.escape_names(end_labels, 11)}


def _make_tile_ticks(distribution: Distribution) -> dict[str, Any]:
    """Return ticks for every label if all fit side by side, else for the first and the last."""
    ticks = {"tickangle": 0, "tickfont": _SMALL_FONT, "fixedrange": True, "automargin": False}
    max_length = 22 // max(1, len(distribution.labels))
    if distribution.range_labels or (
        max_length < 11 and max(map(len, distribution.labels)) > max_length
    ):
        return ticks | _make_end_ticks(distribution)
    labels = theme.escape_names(distribution.labels, max(max_length, 6))
    return ticks | {"tickvals": list(range(len(labels))), "ticktext": labels}


def _make_tile_annotation(
    problem: Problem, name: str, distribution: Distribution, short_name: str
) -> Trace:
    column_type = "target" if name == problem.target else problem.table.roles[name].value
    is_used = name == problem.target or name in problem.encoding.source_columns
    missing_text = (
        f"<br>{_format_percentage(distribution.missing_fraction)} missing"
        if distribution.missing_fraction
        else ""
    )
    unused_text = "" if is_used else ", unused"
    text = f"<b>{theme.escape_text(short_name)}</b><br>{column_type}{unused_text}{missing_text}"
    location = {"xref": "paper", "yref": "paper", "xanchor": "center"}
    return location | {"yanchor": "top", "text": text, "showarrow": False, "font": _SMALL_FONT}


def _format_percentage(fraction: float) -> str:
    return f"{format_number(100 * fraction, 2 if fraction < 0.99 else 4)}%"


def _describe_target(problem: Problem) -> str:
    if not problem.is_classification:
        low, median, high = map(format_number, np.percentile(problem.y, [25, 50, 75]))
        return f"The median is {median}, and the middle half lies between {low} and {high}."
    counts = np.bincount(problem.y, minlength=len(problem.classes))
    present_classes = np.flatnonzero(counts)  # a class may occur only in the test set
    rarest = present_classes[counts[present_classes].argmin()]
    if counts[rarest] == counts.max():
        return f"Each class has {format_count(counts[rarest], 'row')}."
    most_frequent, least_frequent = (
        f"{abbreviate_names(problem, problem.class_names[index])} "
        f"({_format_percentage(counts[index] / counts.sum())})"
        for index in (counts.argmax(), rarest)
    )
    return f"The most frequent class is {most_frequent}, and the rarest is {least_frequent}."


def _make_distribution_table(distributions: dict[str, Distribution]) -> pd.DataFrame:
    records = [
        (name, label, int(count))
        for name, distribution in distributions.items()
        for label, count in zip(
            (*distribution.labels, "(missing)"),
            (*distribution.count_per_bin(), (distribution.bin_indices < 0).sum()),
            strict=True,
        )
    ]
    return pd.DataFrame(records, columns=["Column", "Value", "Rows"])
