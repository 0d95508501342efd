"""Bagging page section: bagging, pasting, random features, random patches and random forest."""

import streamlit as st

import ensemble_core as ec
from ensemble_core.charts.bagging.methods import (
    make_ensemble_gain_chart,
    make_error_correlation_chart,
    make_method_regions_chart,
    make_root_splits_chart,
)
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.experiments.bagging.methods import compare_methods, limit_rows, make_method_specs
from ensemble_core.training.parameters import MAX_FEATURES_PER_TREE, MAX_SAMPLES, Parameter
from pages.components.python_code import (
    get_plane_arguments,
    with_python,
)
from pages.rendering.plotly_chart import render_chart
from pages.shell.lesson_panel import shrink_for_lesson_panel
from pages.sidebar.view import View
from pages.state import url_parameters as url
from pages.state.declaration import UrlParameter
from pages.state.streamlit_internals import DeltaGenerator
from pages.widgets import controls, text
from pages.widgets.small_screens import get_stacked_chart_key, is_phone

_METHODS_CAPTION = (
    "Bagging draws rows with replacement, and pasting without. Random features gives each tree "
    "every row but only some columns, and random patches some of both. A forest is bagging with "
    "the square root of the columns drawn afresh at each split."
)


def render_methods_section(view: View, toolbar: DeltaGenerator) -> None:
    """Render the comparison of the five methods, with the sampling controls in `toolbar`."""
    key = *view.source.key, "methods sample", view.problem.key
    problem = get_or_compute(key, lambda: limit_rows(view.problem))
    with toolbar:
        max_samples = _render_sample_size_select(
            url.METHODS_ROWS, "Rows in pasting and patches", MAX_SAMPLES, problem.n_train
        )
        max_features = _render_sample_size_select(
            url.METHODS_FEATURES, "Columns in features and patches", MAX_FEATURES_PER_TREE, 1
        )
    methods = compare_methods(problem, make_method_specs(view.spec, max_samples, max_features))
    sizes_by_name = {"max_samples": max_samples, "max_features": max_features}
    regions_chart = with_python(
        make_method_regions_chart(methods, view.plane, is_phone()),
        ec.plot_bagging_methods,
        view.spec,
        **sizes_by_name,
        **get_plane_arguments(view),
    )
    render_chart(regions_chart, get_stacked_chart_key("method-regions"))
    chart_factories = {
        "roots_chart": (make_root_splits_chart, "root_splits"),
        "correlation_chart": (make_error_correlation_chart, "correlation"),
        "lift_chart": (make_ensemble_gain_chart, "scores"),
    }
    columns = st.columns([6, 5, 5], gap="medium")
    for column, (chart_key, (make_chart, kind)) in zip(
        columns, chart_factories.items(), strict=True
    ):
        with column:
            chart = shrink_for_lesson_panel(make_chart(methods), 0.5)
            chart = with_python(
                chart, ec.plot_bagging_methods, view.spec, kind=kind, **sizes_by_name
            )
            render_chart(chart, chart_key)
    text.render_caption(_METHODS_CAPTION)
    tree_count = methods[0].model.spec.round_count
    if tree_count < view.spec.round_count or len(problem.rows) < len(view.problem.rows):
        sizes = f"{problem.n_train:,} training rows and {tree_count} trees"
        text.render_notes([f"To stay quick, this comparison uses {sizes}."])


def _render_sample_size_select(
    url_parameter: UrlParameter[float], label: str, parameter: Parameter, upper_bound: int
) -> float:
    """Render a drop-down of the `parameter` choices below `upper_bound`, and return its value."""
    options = {
        value: parameter.format_value(value)
        for value in parameter.choices
        if value is not None and value < upper_bound
    }
    return controls.choose_value(
        controls.render_selectbox, url_parameter.resolve(options=options), label, width=220
    )
