"""Data page section: column distributions, column types and feature selection."""

import math
from functools import partial

import numpy as np
import streamlit as st

import ensemble_core as ec
from ensemble_core.analysis.data_quality.distributions import compute_missing_fractions
from ensemble_core.charts.data_quality.columns import COLUMNS_PER_PAGE, make_columns_chart
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.formatting.text import format_count, make_option_labels
from ensemble_core.tables.table import Role, Table
from pages.components.python_code import (
    refer_to_full_problem,
    with_python,
)
from pages.rendering.plotly_chart import PlotlyPoint, get_clicked_number, render_chart
from pages.sidebar.read_options import COLUMN_TYPES, set_column_type
from pages.sidebar.target import (
    get_default_feature_numbers,
    pin_target,
    read_column_numbers,
)
from pages.sidebar.view import View
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import Change
from pages.state.url_parameters import AUTO
from pages.widgets import controls, text


def render_columns_section(view: View) -> None:
    """Render one page of column distributions, and the column type and feature controls."""
    problem = view.full_problem
    names = dict(enumerate(problem.table.roles, start=1))
    missing_fractions = get_or_compute(
        (*problem.key, "missing shares"), lambda: compute_missing_fractions(problem)
    )
    chart_column, controls_column = st.columns([7, 3], gap="medium")
    with controls_column:
        order = controls.choose_value(
            controls.render_selectbox,
            url.DATA_ORDER,
            "Order",
            on_change=partial(session.reset_params, Change.COLUMN_ORDER),
        )
        column_indices = (
            np.argsort(-missing_fractions, kind="stable")
            if order == "missing"
            else np.arange(len(missing_fractions))
        )
        column_order = (column_indices + 1).tolist()
        selected_number = controls.choose_value(
            controls.render_selectbox,
            url.DATA_COLUMN.resolve(column_order[0], options=make_option_labels(names)),
            "Column",
        )
        if view.source.base_table:
            _render_column_type_select(view, view.source.base_table, selected_number)
        _render_feature_selects(view)
        if incomplete_count := int(np.count_nonzero(missing_fractions)):
            text.render_caption(
                f"Cells are missing in "
                f"{format_count(incomplete_count, 'column')} of {len(names):,}."
            )
    with chart_column:
        start = column_order.index(selected_number) // COLUMNS_PER_PAGE * COLUMNS_PER_PAGE
        visible_names = tuple(
            names[number] for number in column_order[start : start + COLUMNS_PER_PAGE]
        )
        chart = get_or_compute(
            (*problem.key, "columns", visible_names),
            lambda: make_columns_chart(problem, visible_names),
        )
        chart = with_python(chart, ec.plot_columns, refer_to_full_problem(view), visible_names)
        render_chart(chart, "columns", _select_clicked_column)
        _render_pagination(column_order, start)


def _render_pagination(column_order: list[int], start: int) -> None:
    """Render Previous and Next buttons. `start` indexes the page's first item in `column_order`."""
    if (page_count := math.ceil(len(column_order) / COLUMNS_PER_PAGE)) == 1:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        for label, index in (
            ("Previous", start - COLUMNS_PER_PAGE),
            ("Next", start + COLUMNS_PER_PAGE),
        ):
            exists = 0 <= index < len(column_order)
            new_params: dict[str, int] = {url.DATA_COLUMN: column_order[index if exists else start]}
            controls.render_button(
                label, new_params, partial(session.set_params, new_params), disabled=not exists
            )
        text.render_caption(f"Page {start // COLUMNS_PER_PAGE + 1:,} of {page_count:,}")


def _render_column_type_select(view: View, original_table: Table, column_number: int) -> None:
    name = original_table.frame.columns[column_number - 1]
    # A text column may contain numbers or dates. If it has none, the reader reports that.
    is_native_date = original_table.frame[name].dtype.kind == "M" and not (
        original_table.recipe and original_table.recipe.columns[name].from_text
    )
    roles = [] if is_native_date else [Role.NUMBER, Role.CATEGORY]
    roles += [] if name == view.full_problem.target else [Role.DATE, Role.ID, Role.TEXT]
    override = dict(view.source.options.roles).get(name)
    automatic_label = (
        "Automatic" if override else f"{view.full_problem.table.roles[name]} (detected)"
    )
    options = {
        option: role.value for option, role in COLUMN_TYPES.items() if role in (*roles, override)
    }
    options = {AUTO: automatic_label} | options
    key = controls.get_widget_key(url.ROLES)

    def store_column_type() -> None:
        set_column_type(original_table, column_number, st.session_state[key])
        pin_target()

    if controls.should_render(url.ROLES, "Column types"):
        st.session_state[key] = override.name.lower() if override else AUTO
        help_text = "Numbers, categories and dates are features. IDs and free text are left out."
        st.selectbox(
            "Column type",
            list(options),
            format_func=options.__getitem__,
            key=key,
            on_change=store_column_type,
            help=help_text,
        )


def _render_feature_selects(view: View) -> None:
    table, target = view.full_problem.table, view.full_problem.target
    options = {
        str(number): name
        for number, (name, role) in enumerate(table.roles.items(), start=1)
        if role.is_feature and name != target
    }
    options = make_option_labels(options)
    features = url.FEATURES.resolve(get_default_feature_numbers(view.source, target))
    for url_parameter, label, placeholder in (
        (features, "Use only", "Every usable column"),
        (url.LEFT_OUT, "Leave out", "None"),
    ):
        selected_codes = [
            code
            for column_number in read_column_numbers(url_parameter, table)
            if (code := str(column_number)) in options
        ]
        if controls.should_render(url_parameter, label):
            binding = controls.bind_widget(
                url_parameter,
                selected_codes,
                partial(session.reset_params, Change.FEATURES),
                ",".join,
            )
            st.multiselect(
                label,
                list(options),
                format_func=options.__getitem__,
                placeholder=placeholder,
                **binding,
            )


def _select_clicked_column(point: PlotlyPoint) -> None:
    if controls.allow_change(url.DATA_COLUMN):
        session.set_params({url.DATA_COLUMN: get_clicked_number(point)})
