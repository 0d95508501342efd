"""Controls that the Sweeps sections share: the values to search, and applying a result."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import streamlit as st

import ensemble_core as ec
from ensemble_core.charts.base.chart import Chart
from ensemble_core.errors import InputError
from ensemble_core.experiments.results import ExperimentResults
from ensemble_core.experiments.tuning.parameter_values import sort_unique_values, suggest_values
from ensemble_core.experiments.tuning.sweep import Sweep, SweepResult
from ensemble_core.export.api_code import format_call, get_explicit_params
from ensemble_core.formatting.text import format_count
from ensemble_core.formatting.url_values import parse_value
from ensemble_core.problems.problem import Problem
from ensemble_core.training.families import ModelSpec
from ensemble_core.training.parameters import N_ESTIMATORS, Parameter
from pages.components.python_code import (
    PROBLEM,
    mark_preview,
    with_python,
)
from pages.rendering.plotly_chart import PlotlyPoint, get_clicked_number, render_chart
from pages.shell.lesson_panel import shrink_for_lesson_panel
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import UrlParameter
from pages.state.model_settings import apply_spec, get_changed_params, serialize_parameter
from pages.state.url_parameters import MAX_TREE_COUNT
from pages.widgets import controls, text
from pages.widgets.experiment_runner import (
    render_all_rows_button,
    render_fit_errors,
    run_sweep,
)

_MAX_VALUES = 500
_LARGE_VALIDATION_COUNT = 2000  # rows, from which one split is reliable enough
_PREFERRED_PARAMETERS = (
    "max_depth",
    "n_estimators",
    "learning_rate",
    "min_samples_split",
    "min_samples_leaf",
)


def render_fold_select(problem: Problem, section: str, is_preview: bool) -> int | None:
    """Render the scoring drop-down and return the fold count, or None for the validation rows."""
    options: dict[int | None, str] = {None: "validation rows"} if problem.n_validation else {}
    max_folds = problem.splitter.count_possible_folds(problem.split.train)
    options |= {k: f"{k}-fold cross-validation" for k in (2, 3, 5, 10) if k <= max_folds}
    options = options or {2: "2-fold cross-validation"}  # fails with an explanatory error
    preferred: list[int | None] = [5, 3, 2, None]
    if section in ("grid", "learning"):
        preferred.remove(5)
    elif (
        is_preview  # it recommends nothing, so speed matters more than precision
        or problem.n_validation >= _LARGE_VALIDATION_COUNT
        or url.LESSON in session.get_session_state().query_params
    ):
        preferred.insert(0, None)  # a lesson quotes the scores of the single split
    default = next(fold_count for fold_count in preferred if fold_count in options)
    help_text = (
        "Cross-validation divides the training rows into folds, by the same rule as the main "
        "split, and scores each fold with a model trained on the others."
    )
    return controls.choose_value(
        controls.render_selectbox,
        url.SWEEP_FOLDS.resolve(default, options=options),
        "Scored on",
        width=220,
        help=help_text,
    )


def render_out_of_bag_toggle(spec: ModelSpec) -> bool:
    """Render the out-of-bag toggle and return its value, or False if `spec` samples no rows."""
    if not (spec.values.get("bootstrap") or spec.values.get("max_samples")):
        return False
    help_text = "Scores each training row with only the trees that did not sample it."
    return controls.choose_value(
        controls.render_toggle, url.SWEEP_OOB, "Out-of-bag", help=help_text
    )


def list_preferred_parameters(spec: ModelSpec) -> list[str]:
    """Return the hyperparameters of `spec` to search by default, most preferred first."""
    return [name for name in _PREFERRED_PARAMETERS if name in spec.parameters]


def render_grid_controls(
    spec: ModelSpec, axes: Mapping[UrlParameter[str], str], max_count: int | None = None
) -> dict[str, tuple[Any, ...]]:
    """Render a hyperparameter drop-down and a values input for each axis of a sweep.

    Parameters
    ----------
    spec : ModelSpec
        The model to tune.
    axes : mapping of UrlParameter to str
        The label of each drop-down, by URL parameter.
    max_count : int, optional
        Maximum number of default values per axis. See `render_values_input`.

    Returns
    -------
    dict of str to tuple
        The values to search, by hyperparameter name.
    """
    grid: dict[str, tuple[Any, ...]] = {}
    with st.container(horizontal=True):
        for url_parameter, label in axes.items():
            unused_labels = {
                name: parameter.label
                for name, parameter in spec.parameters.items()
                if name not in grid
            }
            default = next(
                name for name in list_preferred_parameters(spec) if name in unused_labels
            )
            name = controls.choose_value(
                controls.render_selectbox,
                url_parameter.resolve(default, options=unused_labels),
                label,
                width=220,
            )
            grid[name] = render_values_input(spec, name, "Values", max_count)
    return grid


def render_values_input(
    spec: ModelSpec, name: str, label: str, max_count: int | None
) -> tuple[Any, ...]:
    """Render a text input for the values of hyperparameter `name`, and return them sorted.

    Blank or invalid text gives at most `max_count` default values. If `max_count` is None, as for a
    validation curve, the value in `spec` is always included.
    """
    parameter = spec.parameters[name]
    url_parameter = url.SWEEP_VALUES[name]
    default_values = suggest_values(parameter, spec.values[name], max_count)
    default_text = ", ".join(serialize_parameter(parameter, value) for value in default_values)
    entered_text = session.read_param(url_parameter.resolve(default_text), _parse_non_blank)
    if controls.should_render(url_parameter, label):
        help_text = "Separate values with commas; 1..20 is a range. Clear it for the usual ones."
        st.text_input(label, help=help_text, **controls.bind_widget(url_parameter, entered_text))
    required_values = [] if max_count else [spec.values[name]]
    try:
        return sort_unique_values(
            parameter, required_values + _parse_values(parameter, entered_text)
        )
    except InputError as error:
        session.add_notice(f"{error} The usual values are shown instead.")
        return default_values


def with_sweep_python(chart: Chart, sweep: Sweep, kind: str | None = None) -> Chart:
    """Return `chart` with the Python that runs `sweep` and plots it as `kind`."""
    spec = sweep.base_spec
    options = {"folds": sweep.folds, "out_of_bag": sweep.out_of_bag} | get_explicit_params(spec)
    call = format_call(ec.sweep, PROBLEM, spec.family.name, sweep.grid, **options)
    return mark_preview(with_python(chart, ec.plot_sweep, call, kind=kind), sweep.is_preview)


def render_sweep(sweep: Sweep, make_chart: Callable[[SweepResult], Chart], chart_key: str) -> None:
    """Run `sweep`, render `make_chart` of its results as they arrive, then the Apply controls."""

    def render_results(results: ExperimentResults, key: str) -> None:
        render_chart(
            with_sweep_python(
                shrink_for_lesson_panel(make_chart(SweepResult(sweep, results))), sweep
            ),
            key,
            make_apply_handler(sweep),
        )

    if (results := run_sweep(sweep, chart_key, render_results)) is None:
        return
    render_apply_controls(SweepResult(sweep, results))
    render_fit_errors(results, sweep.describe_point)


def make_apply_handler(sweep: Sweep) -> Callable[[PlotlyPoint], None]:
    """Return a chart click handler that makes the clicked grid point the sidebar's model."""

    def apply_clicked_point(point: PlotlyPoint) -> None:
        if sweep.is_preview or (point_index := get_clicked_number(point)) is None:
            return
        if controls.allow_change(*get_changed_params(sweep.specs[point_index])):
            apply_spec(sweep.specs[point_index])

    return apply_clicked_point


def render_apply_controls(result: SweepResult) -> None:
    """Render a drop-down of the ranked grid points, and a button that applies the selected one.

    For a preview, render a button that reruns the sweep on all rows instead.
    """
    sweep = result.sweep
    point_indices = result.results.ranking[:_MAX_VALUES]
    if sweep.is_preview:
        render_all_rows_button(url.SWEEP_ALL_ROWS, "Find the best on all rows")
    if sweep.is_preview or not point_indices:
        return
    # The value includes the hyperparameter names, so that it cannot match a sweep over others.
    prefix = f"{'|'.join(sweep.grid)}:"
    indices_by_values = {
        prefix + "|".join(sweep.format_values(sweep.specs[point_index])): point_index
        for point_index in point_indices
    }
    session_state = session.get_session_state()
    if (
        url.SWEEP_PICK in session_state.unvalidated_names
        and ":" not in session_state.query_params.get(url.SWEEP_PICK, ":")
    ):
        # A link may omit the hyperparameter names.
        session.set_params({url.SWEEP_PICK: prefix + session_state.query_params[url.SWEEP_PICK]})
    labels = {
        values: sweep.describe_point(point_index)
        for values, point_index in indices_by_values.items()
    }
    labels[best_values := next(iter(labels))] += " (best)"
    with st.container(horizontal=True, vertical_alignment="center"):
        selected_values = controls.choose_value(
            controls.render_selectbox,
            url.SWEEP_PICK.resolve(best_values, options=labels),
            "Setting to apply",
            width=150 + 150 * min(3, len(sweep.grid)),
            label_visibility="collapsed",
        )
        render_apply_button("Apply", sweep.specs[indices_by_values[selected_values]])
        if not sweep.folds and sweep.problem.n_validation < _LARGE_VALIDATION_COUNT:
            text.render_caption(
                f"The best of many tries on {format_count(sweep.problem.n_validation, 'row')} is "
                "partly luck. Cross-validation gives a steadier choice."
            )


def render_apply_button(label: str, spec: ModelSpec, **widget_kwargs: Any) -> None:
    """Render a button that makes `spec` the sidebar's model."""
    changed_params = get_changed_params(spec)
    controls.render_button(label, changed_params, partial(apply_spec, spec), **widget_kwargs)


def _parse_non_blank(entered_text: str) -> str:
    if not entered_text.strip():
        raise ValueError(entered_text)
    return entered_text


def _parse_values(parameter: Parameter, entered_text: str) -> list[Any]:
    values_by_label = {serialize_parameter(parameter, value): value for value in parameter.choices}
    values_by_label |= {parameter.format_value(value): value for value in parameter.choices}
    values = []
    for token in _iter_tokens(entered_text.lower(), values_by_label):
        values.append(
            values_by_label[token]
            if token in values_by_label
            else parameter.validate_value(parse_value(token))
        )
        if len(values) > _MAX_VALUES:
            raise InputError(f"Give {parameter.name} at most {_MAX_VALUES} values.")
    if not values:
        raise InputError(f"Give {parameter.name} one or more values.")
    if parameter.name == N_ESTIMATORS.name and max(values) > MAX_TREE_COUNT:
        raise InputError(f"{parameter.label} goes up to {MAX_TREE_COUNT} here.")
    return values


def _iter_tokens(entered_text: str, values_by_label: Mapping[str, Any]) -> Iterator[str]:
    """Yield the value tokens in `entered_text`, expanding integer ranges such as "1..20"."""
    for part in map(str.strip, re.split("[,;]", entered_text.strip("[]() "))):
        for token in [part] if part in values_by_label else part.split():
            if range_match := re.fullmatch(r"(\d{1,10})(?:\.\.|-)(\d{1,10})", token):
                low, high = sorted(map(int, range_match.groups()))
                yield from map(str, range(low, high + 1))
            else:
                yield token.strip("'\"")
