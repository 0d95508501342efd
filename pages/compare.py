"""Compare page: every model family, a baseline and a neural network on the same splits."""

import streamlit as st

import ensemble_core as ec
from ensemble_core.charts.comparison.model_comparison import make_comparison_regions_chart
from ensemble_core.experiments.comparison.model_comparison import Comparison, ComparisonResult
from ensemble_core.experiments.results import ExperimentResults
from pages.components.python_code import (
    PROBLEM,
    get_plane_arguments,
    mark_preview,
    with_python,
)
from pages.components.refit_notice import require_trained_model
from pages.rendering.plotly_chart import render_chart
from pages.sections.compare.candidates import (
    get_models_arguments,
    omit_slow_boosters,
    read_candidates,
    render_candidate_select,
    render_pin_controls,
)
from pages.sections.compare.mistakes import render_mistakes_section
from pages.sections.compare.scores import render_scores_section, render_split_count_select
from pages.sections.compare.thresholds import render_thresholds_section
from pages.shell.lesson_panel import shrink_for_lesson_panel
from pages.sidebar.view import get_current_view
from pages.state import url_parameters as url
from pages.widgets import controls, text
from pages.widgets.experiment_runner import choose_row_sample, render_fit_errors, run_with_progress
from pages.widgets.small_screens import get_stacked_chart_key, is_phone

view = get_current_view()
candidates = read_candidates(view.spec)
excluded_section = None if view.problem.is_classification else "thresholds"

toolbar = st.container(horizontal=True, vertical_alignment="bottom")
with toolbar:
    sections = url.COMPARE_SECTION
    if view.spec.is_imported:  # open on a section that needs no refit
        sections = sections.resolve(options={"mistakes": "", **sections.options})
    section = controls.choose_section(sections, exclude=excluded_section)

if section in ("mistakes", "thresholds"):
    with toolbar:
        candidate = render_candidate_select(candidates, view.spec)
    render_section = render_mistakes_section if section == "mistakes" else render_thresholds_section
    render_section(view, candidate, toolbar)
else:
    require_trained_model(
        view,
        "Comparing models needs refits on the same splits, and an imported model cannot be "
        "fitted again. Mistakes works without one.",
    )
    with toolbar:
        repeats_container = st.container(width="content")
        problem = choose_row_sample(url.COMPARE_ALL_ROWS, view.problem)
        render_pin_controls(view.spec)  # above the results, whose height changes as they arrive
    candidates, omission_note = omit_slow_boosters(candidates, problem, view.spec)
    metric = problem.get_metric()
    if section == "scores":
        with repeats_container:
            repeats = render_split_count_select(candidates, problem)
        results = render_scores_section(
            candidates, problem, metric, repeats, problem is not view.problem
        )
    else:
        comparison = Comparison(candidates, [problem], metric)

        def render_boundaries(partial_results: ExperimentResults, key: str) -> None:
            chart = make_comparison_regions_chart(
                ComparisonResult(comparison, partial_results), view.plane, is_phone()
            )
            arguments = get_models_arguments(candidates) | get_plane_arguments(view)
            chart = with_python(chart, ec.plot_boundaries, PROBLEM, **arguments)
            chart = mark_preview(chart, problem is not view.problem)
            render_chart(shrink_for_lesson_panel(chart), get_stacked_chart_key(key))

        results = run_with_progress(comparison, "boundaries", render_boundaries)
    render_fit_errors(results, lambda index: candidates[index].label)
    if omission_note:
        text.render_notes([omission_note])
