"""Boosting page section: the loss by round, for the model and for other learning rates."""

from functools import partial

import streamlit as st

import ensemble_core as ec
from ensemble_core.analysis.boosting.losses import compute_loss_curves
from ensemble_core.charts.boosting.losses import make_learning_rates_chart, make_loss_chart
from ensemble_core.experiments.boosting.learning_rates import DEFAULT_RATES, compare_learning_rates
from ensemble_core.training.cost_estimates import estimate_fit_seconds
from ensemble_core.training.families import ModelSpec
from ensemble_core.training.parameters import EARLY_STOPPING
from pages.components.fallback_model import is_sidebar_model, render_model_button
from pages.components.python_code import (
    with_python,
)
from pages.components.refit_notice import render_refit_notice
from pages.rendering.plotly_chart import render_chart
from pages.shell.lesson_panel import shrink_for_lesson_panel
from pages.sidebar.view import View
from pages.state import url_parameters as url
from pages.state.model_settings import apply_spec
from pages.widgets import controls, text

_EARLY_STOPPING_ROUNDS = 10
_SLOW_FIT_SECONDS = 1.5


def render_loss_section(view: View) -> None:
    """Render the model's loss curve beside those of other learning rates, fitting one per rate."""
    problem = view.problem
    spec = view.spec
    loss_column, rates_column = st.columns(2, gap="medium")
    with loss_column:
        render_chart(
            shrink_for_lesson_panel(
                with_python(
                    make_loss_chart(compute_loss_curves(view.fit_model())), ec.plot_loss, spec
                )
            ),
            "loss",
        )
        text.render_notes(view.fit_model().notes)
        if EARLY_STOPPING.name in spec.values:
            _render_early_stopping_button(spec)
    with rates_column:
        if spec.is_imported:
            render_refit_notice(view, "Other learning rates need a refit.")
            return
        chart_container = st.container()
        default_rates = (
            [0.1]
            if estimate_fit_seconds(problem, spec) > _SLOW_FIT_SECONDS
            else list(DEFAULT_RATES)
        )
        selected_rates = controls.choose_value(
            controls.render_multiselect,
            url.LOSS_RATES.resolve(default_rates),
            "Rates beside the model's own",
        )
        losses_by_rate = compare_learning_rates(problem, spec, selected_rates)
        with chart_container:
            render_chart(
                shrink_for_lesson_panel(
                    with_python(
                        make_learning_rates_chart(losses_by_rate),
                        ec.plot_learning_rates,
                        spec,
                        selected_rates,
                    )
                ),
                "rates",
            )


def _render_early_stopping_button(spec: ModelSpec) -> None:
    is_enabled = spec.values[EARLY_STOPPING.name] is not None
    toggled_spec = spec.with_params(
        early_stopping_rounds=None if is_enabled else _EARLY_STOPPING_ROUNDS
    )
    label = f"Turn early stopping {'off' if is_enabled else 'on'}"
    changed_params = [EARLY_STOPPING.name]
    if is_sidebar_model(spec):
        on_click = partial(apply_spec, toggled_spec)
        controls.render_button(label, changed_params, on_click, help=EARLY_STOPPING.help)
    else:
        render_model_button(label, toggled_spec, changed_params)
