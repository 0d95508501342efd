"""Compare page section: scores over repeated splits, and a paired test of two models."""

from dataclasses import replace
from functools import partial

import streamlit as st

import ensemble_core as ec
from ensemble_core.charts.comparison.model_comparison import (
    describe_trees_vs_network,
    make_comparison_scores_chart,
    make_leaderboard_table,
)
from ensemble_core.experiments.comparison.candidates import Candidate
from ensemble_core.experiments.comparison.model_comparison import Comparison, ComparisonResult
from ensemble_core.experiments.folds import get_repeated_splits
from ensemble_core.experiments.results import ExperimentResults
from ensemble_core.export.api_code import format_call
from ensemble_core.problems.metrics import Metric
from ensemble_core.problems.problem import Problem
from pages.components.python_code import (
    PROBLEM,
    mark_preview,
    with_python,
)
from pages.rendering.plotly_chart import render_chart
from pages.sections.compare.candidates import get_models_arguments
from pages.shell.lesson_panel import shrink_for_lesson_panel
from pages.state import session
from pages.state import url_parameters as url
from pages.widgets import controls, text
from pages.widgets.experiment_runner import render_all_rows_button, run_with_progress

_MAX_DEFAULT_SECONDS = 20
_FINAL_CHART_KEY = "scores"  # the key of the final render, the only one that may contain widgets


def render_split_count_select(candidates: list[Candidate], problem: Problem) -> int:
    """Render the drop-down for the number of splits, and return its value.

    The default depends on the estimated fit time of the default candidates only, so that adding a
    pin does not change the splits.
    """
    default_candidates = [
        candidate
        for candidate in candidates
        if candidate.spec is None or candidate.name == candidate.spec.family.name
    ]
    seconds_per_split = sum(
        candidate.make_job(problem).estimated_seconds for candidate in default_candidates
    )
    default = next(
        (count for count in (10, 5) if count * seconds_per_split < _MAX_DEFAULT_SECONDS), 3
    )
    help_text = "Each divides the training and validation rows afresh. More give surer verdicts."
    return controls.choose_value(
        controls.render_selectbox,
        url.COMPARE_REPEATS.resolve(default),
        "Splits",
        width=110,
        help=help_text,
    )


def render_scores_section(
    candidates: list[Candidate],
    problem: Problem,
    metric: Metric,
    split_count: int,
    is_preview: bool,
) -> ExperimentResults:
    """Score `candidates` on `split_count` splits, render results as they arrive, and return them.

    `is_preview` means that `problem` is a sample of the rows, so no verdict is shown.
    """
    comparison = Comparison(
        candidates, get_repeated_splits(problem, split_count), metric, is_preview
    )
    return run_with_progress(
        comparison, _FINAL_CHART_KEY, partial(_render_results, comparison, split_count)
    )


def _render_results(
    comparison: Comparison, split_count: int, results: ExperimentResults, key: str
) -> None:
    finished_count = results.finished_split_count
    is_provisional = 0 < finished_count < results.n_splits
    comparison_result = ComparisonResult(comparison, results)
    if is_provisional:  # shown as a preview, since stopping at a good moment would bias a verdict
        comparison_result = ComparisonResult(
            replace(comparison, splits=comparison.splits[:finished_count], is_preview=True),
            results.select_splits(finished_count),
        )
    chart = make_comparison_scores_chart(comparison_result)
    if is_provisional:
        chart = replace(
            chart, caption=f"Provisional: {finished_count} of {results.n_splits} splits."
        )
    arguments = get_models_arguments(comparison.candidates)
    call = format_call(ec.compare, PROBLEM, **arguments, repeats=split_count)
    chart = mark_preview(with_python(chart, ec.plot_comparison, call), comparison.is_preview)
    chart_column, table_column = st.columns([9, 11], gap="medium")
    with chart_column:
        render_chart(shrink_for_lesson_panel(chart, 0.6), key)
        if key == _FINAL_CHART_KEY and comparison.is_preview:
            render_all_rows_button(url.COMPARE_ALL_ROWS, "Get a verdict on all rows")
        elif key == _FINAL_CHART_KEY and len(results.ranking) > 1 and not is_provisional:
            _render_verdict(comparison_result)
    with table_column, st.container(key=f"standings-{key}"):
        text.render_heading("Score, training time and size")
        text.render_table(
            make_leaderboard_table(comparison_result),
            highlighted_row=None if comparison.is_preview or is_provisional else 0,
        )
        text.render_sentence(describe_trees_vs_network(comparison_result))
        text.render_caption(
            "Splits share rows, so the intervals and the paired t-test are widened to match. "
            "Too close to call means that these splits cannot tell, not that two are equal."
        )


def _render_verdict(result: ComparisonResult) -> None:
    ranked_candidates = [result.comparison.candidates[index] for index in result.results.ranking]
    labels = {candidate.name: candidate.label for candidate in ranked_candidates}
    with st.container(horizontal=True):
        first = controls.choose_value(
            controls.render_selectbox,
            url.COMPARE_A.resolve(ranked_candidates[0].name, options=labels),
            "Verdict on",
        )
        del labels[first]
        second = controls.choose_value(
            controls.render_selectbox,
            url.COMPARE_B.resolve(next(iter(labels)), options=labels),
            "against",
        )
    text.render_sentence(result.verdict(first, second))
    split_count = int(session.get_session_state().resolved_params[url.COMPARE_REPEATS])
    next_split_count = next(
        (count for count in url.COMPARE_REPEATS.options if count >= 1.5 * max(split_count, 5)), None
    )
    can_add_splits = result.results.n_splits == split_count
    if next_split_count and can_add_splits and result.needs_more_splits(first, second):
        add_splits = partial(session.set_params, {url.COMPARE_REPEATS: next_split_count})
        controls.render_button(f"Use {next_split_count} splits", [url.COMPARE_REPEATS], add_splits)
