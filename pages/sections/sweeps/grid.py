"""Sweeps page section: a ranked grid search, with its choices refitted on all training rows."""

from functools import partial

import pandas as pd
import streamlit as st

from ensemble_core.charts.tuning.curves import format_score_value, get_validation_label
from ensemble_core.charts.tuning.grids import make_grid_search_chart, make_ranking_table
from ensemble_core.experiments.results import ExperimentResults
from ensemble_core.experiments.trials import Trials
from ensemble_core.experiments.tuning.sweep import Sweep, SweepResult
from ensemble_core.problems.metrics import Metric
from ensemble_core.problems.problem import Problem
from pages.rendering.plotly_chart import render_chart
from pages.sections.sweeps.parameter_choice import (
    list_preferred_parameters,
    make_apply_handler,
    render_apply_button,
    render_apply_controls,
    render_values_input,
    with_sweep_python,
)
from pages.sidebar.view import View
from pages.state import url_parameters as url
from pages.widgets import controls, text
from pages.widgets.experiment_runner import render_fit_errors, run_sweep, run_with_progress


def render_grid_section(
    view: View, problem: Problem, metric: Metric, fold_count: int | None
) -> None:
    """Run and render a grid search over the selected hyperparameters.

    `problem` is `view.problem`, or a sample of it for a preview. `fold_count` is the number of
    cross-validation folds, or None to score on the validation rows.
    """
    spec = view.spec
    labels = {name: parameter.label for name, parameter in spec.parameters.items()}
    preferred_names = list_preferred_parameters(spec)
    with st.container(horizontal=True):
        names = controls.choose_value(
            controls.render_multiselect,
            url.SWEEP_GRID.resolve(preferred_names[:3], options=labels),
            "Parameters",
            width=460,
        )
        names = names or preferred_names[:1]
        grid = {name: render_values_input(spec, name, labels[name], 4) for name in names}
    sweep = Sweep(problem, spec, grid, metric, fold_count, is_preview=problem is not view.problem)
    if (results := run_sweep(sweep, "grid", partial(_render_results, sweep))) is None:
        return
    result = SweepResult(sweep, results)
    render_fit_errors(result.results, sweep.describe_point)
    if result.results.completed_fraction == 1 and result.best_point is not None:
        problem_spec_pairs = [
            (view.problem, sweep.specs[point_index]) for point_index in result.refit_points.values()
        ]
        run_with_progress(
            Trials(problem_spec_pairs, metric), "refit", partial(_render_refit_results, result)
        )
    render_apply_controls(result)


def _render_results(sweep: Sweep, results: ExperimentResults, key: str) -> None:
    sweep_result = SweepResult(sweep, results)
    chart_column, table_column = st.columns(2, gap="medium")
    with chart_column:
        render_chart(
            with_sweep_python(make_grid_search_chart(sweep_result), sweep, "grid"),
            key,
            make_apply_handler(sweep_result.sweep),
        )
    with table_column:
        text.render_heading(f"Ranked by {get_validation_label(sweep_result.results)}")
        text.render_table(
            make_ranking_table(sweep_result), highlighted_row=None if sweep.is_preview else 0
        )


def _render_refit_results(result: SweepResult, refit_results: ExperimentResults, key: str) -> None:
    sweep = result.sweep
    choices = result.refit_points
    search_scores = result.results.mean("held_out")
    rows = [
        [
            name,
            *sweep.format_values(sweep.specs[point_index]),
            format_score_value(search_scores[point_index]),
            format_score_value(score),
        ]
        for (name, point_index), score in zip(
            choices.items(), refit_results.mean("held_out"), strict=True
        )
    ]
    column_names = [
        "Choice",
        *(parameter.label for parameter in sweep.parameters),
        "In the grid",
        "Refit, on validation",
    ]
    table_column, button_column = st.columns([4, 1], vertical_alignment="center")
    with table_column:
        text.render_table(pd.DataFrame(rows, columns=column_names, dtype=object))
    for name in list(choices)[:2]:
        spec = sweep.specs[choices[name]]
        label = f"Apply the {name.split()[0].lower()}"
        with button_column:
            render_apply_button(label, spec, key=f"{key}-{name}")
