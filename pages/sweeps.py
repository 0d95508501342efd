"""Sweeps page: search the hyperparameters of the sidebar's model, and apply a result."""

import streamlit as st

import ensemble_core as ec
from ensemble_core.charts.tuning.curves import (
    make_learning_curve_chart,
    make_validation_curve_chart,
)
from ensemble_core.charts.tuning.grids import make_heatmap_chart
from ensemble_core.experiments.results import ExperimentResults
from ensemble_core.experiments.tuning.learning_curve import LearningCurve
from ensemble_core.experiments.tuning.sweep import Sweep
from ensemble_core.export.api_code import get_explicit_params
from pages.components.python_code import (
    PROBLEM,
    mark_preview,
    with_python,
)
from pages.components.refit_notice import require_trained_model
from pages.rendering.plotly_chart import render_chart
from pages.sections.sweeps.grid import render_grid_section
from pages.sections.sweeps.parameter_choice import (
    render_fold_select,
    render_grid_controls,
    render_out_of_bag_toggle,
    render_sweep,
)
from pages.sidebar.view import get_current_view
from pages.state import url_parameters as url
from pages.widgets import controls
from pages.widgets.experiment_runner import choose_row_sample, render_fit_errors, run_with_progress
from pages.widgets.small_screens import get_scrollable_chart_key

view = get_current_view()
require_trained_model(
    view, "A sweep needs a refit for each setting, and an imported model cannot be fitted again."
)
with st.container(horizontal=True, vertical_alignment="bottom"):
    section = controls.choose_section(url.SWEEPS_SECTION)
    fold_container = st.container(width="content")
    out_of_bag = section in ("curve", "learning") and render_out_of_bag_toggle(view.spec)
    problem = choose_row_sample(url.SWEEP_ALL_ROWS, view.problem)
metric = problem.get_metric()
is_preview = problem is not view.problem
with fold_container:
    fold_count = render_fold_select(view.problem, section, is_preview)

if section == "curve":
    grid = render_grid_controls(view.spec, {url.SWEEP_X: "Parameter"})
    sweep = Sweep(problem, view.spec, grid, metric, fold_count, out_of_bag, is_preview)
    render_sweep(sweep, make_validation_curve_chart, "sweep")
elif section == "heatmap":
    grid = render_grid_controls(
        view.spec, {url.SWEEP_X: "X axis parameter", url.SWEEP_Y: "Y axis parameter"}, 7
    )
    key = get_scrollable_chart_key("sweep", len(next(iter(grid.values()))), max_tick_count=7)
    render_sweep(
        Sweep(problem, view.spec, grid, metric, fold_count, is_preview=is_preview),
        make_heatmap_chart,
        key,
    )
elif section == "grid":
    render_grid_section(view, problem, metric, fold_count)
else:
    learning_curve = LearningCurve(problem, view.spec, metric, fold_count, out_of_bag)
    arguments = {"folds": fold_count, "out_of_bag": out_of_bag} | get_explicit_params(view.spec)

    def render_learning_curve(partial_results: ExperimentResults, key: str) -> None:
        chart = make_learning_curve_chart(learning_curve, partial_results)
        family = view.spec.family.name
        chart = with_python(chart, ec.plot_learning_curve, PROBLEM, family, **arguments)
        render_chart(mark_preview(chart, is_preview), key)

    results = run_with_progress(learning_curve.trials, "learning", render_learning_curve)
    render_fit_errors(
        results, lambda point_index: f"{learning_curve.train_sizes[point_index]} rows"
    )
