"""Explain page section: partial dependence on one feature."""

import streamlit as st

import ensemble_core as ec
from ensemble_core.analysis.inspection.dependence import compute_point_curve, partial_dependence
from ensemble_core.analysis.inspection.importance import get_split_importances
from ensemble_core.charts.inspection.dependence import make_partial_dependence_chart
from pages.components.point_picker import render_row_number_input
from pages.components.python_code import (
    get_row_argument,
    with_python,
)
from pages.rendering.plotly_chart import render_chart
from pages.sections.explain.class_choice import render_class_select
from pages.sidebar.view import View
from pages.state import url_parameters as url


def render_dependence_section(view: View) -> None:
    """Render the partial dependence on the selected feature, and the selected point's curve."""
    model = view.fit_model()
    problem = view.problem
    selection = view.selection
    chart_column, side_column = st.columns([4, 1], gap="medium")
    with side_column:
        top_feature = problem.encoding.names[int(get_split_importances(model).argmax())]
        feature = view.render_feature_selectbox(url.EXPLAIN_FEATURE, "Feature", top_feature)
        class_index = render_class_select(view)
        render_row_number_input(view)
    with chart_column:
        label = problem.classes[class_index] if problem.classes else None
        dependence = partial_dependence(model, feature, label=label)
        selected_curve = (
            selection.description,
            compute_point_curve(model, dependence, selection.feature_values),
        )
        render_chart(
            with_python(
                make_partial_dependence_chart(problem, dependence, selected_curve),
                ec.plot_partial_dependence,
                view.spec,
                feature,
                label=label,
                row=get_row_argument(view),
            ),
            "dependence",
        )
