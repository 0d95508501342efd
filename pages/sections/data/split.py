"""The Data page's split strategy and weight column, and the score under another split."""

from collections.abc import Callable, Iterable
from functools import partial

import pandas as pd
import streamlit as st

import ensemble_core as ec
from ensemble_core.analysis.evaluation.scores import format_score
from ensemble_core.charts.evaluation.time_series import make_time_chart
from ensemble_core.errors import InputError
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.experiments.results import ExperimentResults
from ensemble_core.experiments.trials import Trials
from ensemble_core.formatting.text import make_option_labels, truncate_middle
from ensemble_core.problems.duplicates import find_duplicates
from ensemble_core.problems.problem import Problem
from ensemble_core.problems.problem_builder import with_splitter
from ensemble_core.problems.split_selection import find_possible_group_columns, make_group_splitter
from ensemble_core.problems.splitting import Splitter
from ensemble_core.problems.weights import find_likely_weight_column, list_weight_columns
from ensemble_core.tables.table import Role
from pages.components.python_code import (
    with_python,
)
from pages.rendering.plotly_chart import render_chart
from pages.sidebar.target import NO_COLUMN, get_column_codes
from pages.sidebar.view import View
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import Change, UrlParameter
from pages.widgets import controls, text
from pages.widgets.experiment_runner import run_with_progress

_SPLIT_HELP = (
    "A score is honest if the validation rows differ from the training rows as new data will. "
    "By group keeps all rows of one patient or customer on one side. By time trains on earlier "
    "rows and scores on later ones."
)


def render_split_controls(view: View) -> None:
    """Render the drop-downs for the split strategy, the split column and the weight column."""
    problem = view.full_problem
    parameter = url.SPLIT.resolve(view.source.dataset.split)
    option = session.read_param(parameter)
    labels = dict(parameter.options)
    if option == "auto":
        labels["auto"] += f": {labels[problem.split_strategy].lower()}"
    elif parameter.default == "random":
        del labels["auto"]
    with st.container(horizontal=True):
        controls.render_selectbox(
            parameter.resolve(options=labels),
            "Split",
            option,
            partial(_select_default_column, view),
            help=_SPLIT_HELP,
        )
        if problem.split_strategy != "random":
            names = _list_split_columns(problem, problem.split_strategy)
            empty_label = None if problem.split_column else "copies of a record"
            on_change = partial(_set_parameters, {url.SPLIT: problem.split_strategy})
            _render_column_select(
                view,
                url.SPLIT_COLUMN,
                "Split column",
                names,
                problem.split_column,
                empty_label,
                on_change,
            )
        key = problem.table.digest, "weight columns", problem.target
        names = get_or_compute(key, lambda: list_weight_columns(problem.table, problem.target))
        if names:
            _render_column_select(
                view,
                url.WEIGHT_COLUMN,
                "Weight column",
                names,
                problem.weight_column,
                "none",
                partial(session.reset_params, Change.FEATURES),
            )


def render_weight_suggestion(view: View) -> None:
    """Suggest a column that looks like a frequency or a survey weight as the weight column."""
    problem = view.full_problem
    if problem.weight_column or controls.is_hidden(url.WEIGHT_COLUMN):
        return
    if column := find_likely_weight_column(problem.table, problem.target):
        message_column, button_column = st.columns([4, 1], vertical_alignment="center")
        with message_column:
            text.render_notes(
                [
                    f"{truncate_middle(column)} may say how "
                    f"many cases each row stands for. If so, it "
                    "should weight the rows in training and in scores, and not be a feature."
                ]
            )
        code = get_column_codes(view.source)[column]
        button_column.button(
            "Use it as weights", on_click=partial(_set_parameters, {url.WEIGHT_COLUMN: code})
        )


def render_split_comparison(view: View) -> None:
    """Render the score under this split and under the alternative. This may fit two models."""
    problem = view.problem
    column = _find_undecided_group_column(view)
    if not problem.n_validation or (problem.split_strategy == "random" and column is None):
        return
    key = *problem.key, "alternative split", column
    try:
        splitter = make_group_splitter(problem.table, column) if column else Splitter()
        alternative = get_or_compute(key, lambda: with_splitter(problem, splitter))
    except InputError:  # too few groups remain in these rows, or no other feature
        return
    trials = Trials([(problem, view.spec), (alternative, view.spec)], problem.get_metric())
    scores_container, chart_container = (
        st.columns([4, 5], gap="medium")
        if problem.split_strategy == "time"
        else (st.container(), None)
    )
    with scores_container:
        results = run_with_progress(trials, "splits", partial(_render_scores, view, alternative))
        if column and not controls.is_hidden(url.SPLIT, url.SPLIT_COLUMN):
            code = get_column_codes(view.source)[column]
            with st.container(horizontal=True):
                split_by_group = partial(
                    _set_parameters, {url.SPLIT: "group", url.SPLIT_COLUMN: code}
                )
                st.button(
                    text.escape_markdown(f"New ones: split by {truncate_middle(column)}"),
                    on_click=split_by_group,
                )
                st.button(
                    "The same ones: split at random",
                    on_click=partial(session.set_params, {url.SPLIT: "random"}),
                )
    if chart_container and results.completed_fraction == 1 and not results.error_messages:
        with chart_container:
            chart_key = *view.fit_model().key, "time chart"
            chart = get_or_compute(chart_key, lambda: make_time_chart(view.fit_model()))
            render_chart(with_python(chart, ec.plot_time_series, view.spec), "time")


def _get_possible_group_columns(problem: Problem) -> list[str]:
    """Return the cached result of `find_possible_group_columns` for `problem`."""
    key = problem.table.digest, "possible groups", problem.target
    return get_or_compute(key, lambda: find_possible_group_columns(problem.table, problem.target))


def _find_undecided_group_column(view: View) -> str | None:
    """Return a column that may identify groups, unless a strategy was chosen or detected."""
    problem = view.full_problem
    if (
        problem.split_strategy != "random"
        or session.get_session_state().resolved_params[url.SPLIT] != "auto"
    ):
        return None
    columns = _get_possible_group_columns(problem)
    return columns[0] if columns else None


def _render_scores(view: View, alternative: Problem, results: ExperimentResults, key: str) -> None:
    problem = view.problem
    is_undecided = problem.split_strategy == "random"
    column = truncate_middle(str(alternative.split_column))
    if is_undecided:
        text.render_heading(f"Will you predict for new values of {column}, or for the same ones?")
    else:
        text.render_heading("What a random split would have claimed")
    rows = [
        [scored_problem.splitter.description + suffix, format_score(score)]
        for scored_problem, suffix, score in zip(
            (problem, alternative), (", in use", ""), results.mean("held_out"), strict=True
        )
    ]
    column_names = ["Split", f"{view.spec.family.label}: validation {results.metric.label}"]
    text.render_table(pd.DataFrame(rows, columns=column_names), highlighted_row=0)
    if is_undecided:
        text.render_sentence(
            f"A random split scores rows whose {column} the model has seen. A split by group "
            "scores rows whose value it has not."
        )
    elif problem.split_strategy == "time":
        text.render_sentence(
            "A random split trains on rows from just before and after each scored row."
        )
    else:
        text.render_sentence(
            "A random split lets the model recognize a scored row by its relatives."
        )


def _list_split_columns(problem: Problem, strategy: str) -> list[str]:
    """Return the columns that `strategy` can split by, the likeliest first."""
    table = problem.table
    excluded_roles = Role.EMPTY, Role.CONSTANT
    names = [
        name
        for name, role in table.roles.items()
        if role not in excluded_roles and name != problem.target
    ]
    if strategy == "group":
        likely_names = _get_possible_group_columns(problem)
        return sorted(
            names,
            key=lambda name: (name not in likely_names, table.roles[name] is not Role.CATEGORY),
        )
    dtypes = table.frame.dtypes
    names = [name for name in names if dtypes[name].kind in "iufM"]
    return sorted(
        names, key=lambda name: (table.roles[name] is not Role.DATE, "year" not in name.lower())
    )


def _render_column_select(
    view: View,
    url_parameter: UrlParameter[str | None],
    label: str,
    names: Iterable[str],
    selected: str | None,
    empty_label: str | None,
    on_change: Callable[[], None],
) -> None:
    """Render a drop-down for a URL parameter that the sidebar has already read.

    `selected` is the column in use, which may have been detected rather than set.
    """
    if not controls.should_render(url_parameter, label):
        return
    codes = get_column_codes(view.source)
    options = {NO_COLUMN: empty_label} if empty_label else {}
    options |= make_option_labels(
        {codes[name]: name for name in [*names, *filter(None, [selected])]}
    )
    binding = controls.bind_widget(
        url_parameter, codes[selected] if selected else NO_COLUMN, on_change
    )
    st.selectbox(label, list(options), format_func=options.__getitem__, **binding)


def _select_default_column(view: View) -> None:
    """Set `split_column` for a new strategy: the current column if valid, else the likeliest."""
    problem = view.full_problem
    strategy = session.get_session_state().query_params[url.SPLIT]
    session.reset_params(Change.SPLIT_STRATEGY)
    if strategy in ("auto", "random"):
        return
    if strategy == problem.split_strategy:
        column = problem.split_column
    elif strategy == "group" and find_duplicates(problem.table):
        column = None
    else:
        column = next(iter(_list_split_columns(problem, strategy)), None)
    if column:
        session.set_params({url.SPLIT_COLUMN: get_column_codes(view.source)[column]})


def _set_parameters(values: session.ParamValues) -> None:
    """Set parameters that may add or remove a feature."""
    session.set_params(values)
    session.reset_params(Change.FEATURES)
