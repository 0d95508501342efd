"""Explain page section: permutation importance beside split-based importance."""

import streamlit as st

import ensemble_core as ec
from ensemble_core.analysis.inspection.importance import (
    estimate_interactive_row_count,
    get_permuted_sample_indices,
    importances,
)
from ensemble_core.charts.inspection.importance import (
    make_permutation_importance_chart,
    make_split_importance_chart,
)
from ensemble_core.experiments.inspection.noise_feature import get_noise_feature_name, with_noise
from pages.components.python_code import (
    with_python,
)
from pages.rendering.plotly_chart import PlotlyPoint, get_clicked_number, render_chart
from pages.sidebar.view import View
from pages.state import url_parameters as url
from pages.widgets import controls, navigation, text


def render_importance_section(view: View) -> None:
    """Render both importance charts. A click on a bar opens that feature's partial dependence."""
    model = view.fit_model()
    noise_feature = None
    row_count = estimate_interactive_row_count(model)
    available_row_count = len(get_permuted_sample_indices(model))
    with st.container(horizontal=True, gap="medium", vertical_alignment="center"):
        help_text = "Trains the model again with a column of random numbers, as a baseline."
        if not view.spec.is_imported and controls.choose_value(
            controls.render_toggle, url.EXPLAIN_NOISE, "Add a pure-noise column", help=help_text
        ):
            model = with_noise(model)
            noise_feature = get_noise_feature_name(view.problem)
        label = f"Shuffle all {available_row_count:,} rows (slower)"
        if available_row_count > row_count and controls.choose_value(
            controls.render_toggle, url.EXPLAIN_ALL_ROWS, label
        ):
            row_count = available_row_count
        text.render_caption("Click a bar to see how that feature acts.")
    importance_result = importances(model, rows=row_count)

    def open_dependence(point: PlotlyPoint) -> None:
        name = importance_result.names[get_clicked_number(point) or 0]
        names = view.problem.encoding.names
        if name != noise_feature and controls.allow_change(
            url.EXPLAIN_SECTION, url.EXPLAIN_FEATURE
        ):
            feature_code = names.index(name) + 1 if view.source.is_upload else name
            navigation.switch_page(
                "explain", {url.EXPLAIN_SECTION: "dependence", url.EXPLAIN_FEATURE: feature_code}
            )

    arguments = {"rows": row_count, "noise": noise_feature is not None}
    left, right = st.columns(2, gap="medium")
    with left:
        render_chart(
            with_python(
                make_permutation_importance_chart(view.problem, importance_result, noise_feature),
                ec.plot_importances,
                view.spec,
                **arguments,
            ),
            "permutation",
            open_dependence,
        )
    with right:
        render_chart(
            with_python(
                make_split_importance_chart(importance_result, noise_feature),
                ec.plot_importances,
                view.spec,
                kind="split",
                **arguments,
            ),
            "splits",
            open_dependence,
        )
    if not importance_result.uses_validation_rows:
        text.render_notes(
            ["Too few validation rows, so both sides reward what the model memorised."]
        )
