"""The Python that draws a page's charts: one line for each chart, and the shared setup."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import numpy as np

import ensemble_core as ec
from ensemble_core.charts.base.chart import Chart
from ensemble_core.datasets import drawn_points
from ensemble_core.exploring import EXPLORED_DATA_NAME
from ensemble_core.export.api_code import Code, format_call, format_fit_call, format_problem_call
from ensemble_core.plots.arguments import resolve_point
from ensemble_core.problems.problem import Problem
from ensemble_core.training.families import ModelSpec
from ensemble_core.training.imported_spec import ImportedSpec
from pages.sidebar.view import View, get_current_view
from pages.sidebar.zoom import read_window
from pages.state import session
from pages.state import url_parameters as url

PROBLEM = Code("problem")


def with_python(chart: Chart, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Chart:
    """Return `chart` with the call of the public plot `function` that draws it.

    A `ModelSpec` among the arguments stands for that model, fitted to the sidebar's problem.
    """
    if not session.get_session_state().renders_widgets:  # a frame displays no code
        return chart
    call = format_call(
        function,
        *map(refer_to_model, args),
        **{name: refer_to_model(value) for name, value in kwargs.items()},
    )
    return replace(chart, python_code=call.source)


def mark_preview(chart: Chart, is_preview: bool) -> Chart:
    """Return `chart`, with a comment on its Python if the page computed it from a sample."""
    comment = "  # all rows; the page shows a sample" if is_preview else ""
    return replace(chart, python_code=chart.python_code + comment)


def refer_to_model(value: Any) -> Any:
    """Return the expression for the model if `value` is a `ModelSpec`, and otherwise `value`."""
    if not isinstance(value, ModelSpec):
        return value
    is_sidebar_model = value.key == get_current_view().spec.key
    return Code("model") if is_sidebar_model else format_fit_call(PROBLEM, value)


def refer_to_full_problem(view: View) -> Code:
    """Return the expression for `view.full_problem`. `view` may show an example data set."""
    if view.source.table is not get_current_view().source.table:
        return format_problem_call(_format_table_call(view), view.full_problem, "auto")
    return PROBLEM if view.problem is view.full_problem else Code("full_problem")


def get_row_argument(view: View) -> int | dict[str, Any]:
    """Return the `row` argument for the selected point: its index, or its values if edited."""
    selection = view.selection
    if not selection.is_edited:
        return selection.row_number - 1
    typical_values = resolve_point(view.problem, None).feature_values
    return describe_changes(view.problem, typical_values, selection.feature_values)


def describe_changes(problem: Problem, before: np.ndarray, after: np.ndarray) -> dict[str, Any]:
    """Return the feature values of `after` that differ from `before`, by feature name."""
    changes: dict[str, Any] = {}
    for feature, old, new in zip(problem.encoding.features, before, after, strict=True):
        if np.isnan(new):
            changes[feature.name] = None
        elif new != old:
            changes[feature.name] = feature.format_value(new) if feature.is_category else new
    return changes


def get_plane_arguments(view: View) -> dict[str, Any]:
    """Return the arguments `features`, `row` and `window` for `view.plane`."""
    return {
        "features": [axis.feature.name for axis in view.plane.axes],
        "row": get_row_argument(view),
        "window": read_window() or (drawn_points.WINDOW if view.source.dataset.sketch else None),
    }


def format_setup_code() -> str:
    """Return the statements that define `problem` and `model` as the sidebar does."""
    view = get_current_view()
    if isinstance(spec := view.spec, ImportedSpec):
        is_prefix = spec.round_count < spec.max_round_count
        comment = "  # all rounds; the page shows the first ones" if is_prefix else ""
        return (
            "import ensemble_core as ec\n\n"
            f"model = ec.import_model(estimator, X, y){comment}\nproblem = model.problem"
        )
    split = session.get_session_state().resolved_params[url.SPLIT]
    problem_call = format_problem_call(Code("table"), view.full_problem, split)
    lines = ["import ensemble_core as ec", "", f"table = {_format_table_call(view).source}"]
    if view.source.dataset.sketch:
        lines[-1] += "  # Data file, on the Export page"
    if view.problem is view.full_problem:
        lines.append(f"problem = {problem_call.source}")
    else:
        lines.append(f"full_problem = {problem_call.source}")
        names = list(view.problem.encoding.names)
        lines.append(f"problem = full_problem.select_features({names!r})")
    lines.append(f"model = {format_fit_call(PROBLEM, view.spec).source}")
    return "\n".join(lines)


def _format_table_call(view: View) -> Code:
    source = view.source
    if source.dataset.name == EXPLORED_DATA_NAME:
        return Code("ec.import_model(estimator, X, y).problem.table")
    if source.dataset.generator:
        params = session.get_session_state().resolved_params
        size, noise = int(params[url.SIZE]), float(params[url.NOISE])
        return format_call(ec.load_dataset, source.dataset.name, size=size, noise=noise)
    options = {
        field.name: getattr(source.options, field.name)
        for field in fields(source.options)
        if getattr(source.options, field.name) != field.default
    }
    if source.is_upload or source.dataset.sketch or options:
        return format_call(ec.read_table, source.table.name, **options)
    return format_call(ec.load_dataset, source.dataset.name)
