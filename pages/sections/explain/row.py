"""Explain page section: the selected row's SHAP values, and what-if edits."""

import streamlit as st

import ensemble_core as ec
from ensemble_core.analysis.inspection.contributions import compute_contributions
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.charts.inspection.contributions import make_contributions_chart
from pages.components.point_picker import render_point_editor, render_row_number_input
from pages.components.python_code import (
    get_row_argument,
    with_python,
)
from pages.rendering.plotly_chart import render_chart
from pages.sections.explain.class_choice import render_class_select
from pages.sidebar.view import View
from pages.widgets import text
from pages.widgets.small_screens import is_phone


def render_row_section(view: View) -> None:
    """Render the SHAP values of the selected point, and the inputs that edit its features."""
    selection = view.selection
    chart_column, side_column = st.columns(2)
    with side_column:
        with st.container(horizontal=True):
            render_row_number_input(view)
            class_index = render_class_select(view)
        text.render_metrics(_format_prediction_and_target(view))
        text.render_heading("What if a value were different?")
        render_point_editor(view)
    with chart_column:
        label = view.problem.classes[class_index] if view.problem.classes else None
        contributions = compute_contributions(
            view.fit_model(), selection.feature_values, class_index
        )
        render_chart(
            with_python(
                make_contributions_chart(
                    view.problem, contributions, selection.description, is_phone()
                ),
                ec.plot_shap_values,
                view.spec,
                row=get_row_argument(view),
                label=label,
            ),
            "contributions",
        )
        if selection.is_edited:
            original_values = view.problem.feature_values[selection.origin_sample_index]
            outputs = (
                compute_contributions(view.fit_model(), original_values, class_index).total,
                contributions.total,
            )
            before, after = map(view.problem.format_target_value, outputs)
            text.render_sentence(f"Your edits took it from {before} to {after}.")


def _format_prediction_and_target(view: View) -> list[tuple[str, str]]:
    model = view.fit_model()
    problem = view.problem
    selection = view.selection
    predicted = model.ensemble.compute_predictions(
        model.get_point_outputs(selection.feature_values)
    )[0]
    values_by_label = {
        f"Prediction for {selection.description}": predicted,
        f"Actual in row {selection.row_number}": problem.y[selection.origin_sample_index],
    }
    return [
        (label, abbreviate_names(problem, problem.format_target(value), 20))
        for label, value in values_by_label.items()
    ]
