"""Run an experiment on a page, with a cost estimate, partial results and a Stop button."""

import math
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial

import streamlit as st

from ensemble_core.execution.progress import observe_progress
from ensemble_core.experiments.folds import subsample_problem
from ensemble_core.experiments.results import (
    CostEstimate,
    Experiment,
    ExperimentResults,
    run_to_completion,
)
from ensemble_core.experiments.tuning.sweep import Sweep
from ensemble_core.formatting.text import format_list
from ensemble_core.problems.problem import Problem
from pages.state import session
from pages.state.declaration import UrlParameter
from pages.state.streamlit_internals import DeltaGenerator
from pages.widgets import controls, text
from pages.widgets.experiment_cost import describe_cost, track_backlog

_CONFIRMATION_THRESHOLD_SECONDS = 45  # an experiment estimated at this or more needs a Run click
_MAX_SAMPLE_ROWS = 2000
_MAX_SAMPLE_CELLS = 130_000  # rows times encoded columns
_RENDER_INTERVAL_SECONDS = 0.8
_MAX_RENDER_FRACTION = 0.1  # of the time, spent on partial results
_MAX_UNCONFIRMED_POINTS = 1000  # larger grids take seconds to set up and draw, even with no fit
_RUN_REQUESTS_KEY = "experiment orders"
_CONFIRMED_SWEEP_KEY = "confirmed sweep"


def choose_row_sample(parameter: UrlParameter[bool], problem: Problem) -> Problem:
    """Return a large `problem` limited to its first training rows, unless the user asks for all.

    `parameter` is the URL parameter of the toggle, which is rendered only for a large problem.
    """
    sample_size = min(
        _MAX_SAMPLE_ROWS, max(200, _MAX_SAMPLE_CELLS // int(problem.encoding.column_offsets[-1]))
    )
    if problem.n_train <= sample_size:
        return problem
    label = f"Use all {problem.n_train:,} training rows, not a sample of {sample_size:,}"
    return (
        problem
        if controls.choose_value(controls.render_toggle, parameter, label)
        else subsample_problem(problem, sample_size)
    )


def render_all_rows_button(parameter: UrlParameter[bool], label: str) -> None:
    """Render a button that replaces a preview's sample with all rows, unless it is hidden."""
    controls.render_button(
        label, [parameter], partial(session.set_params, {parameter: True}), type="primary"
    )


def run_sweep(
    sweep: Sweep, name: str, render_results: Callable[[ExperimentResults, str], None]
) -> ExperimentResults | None:
    """Call `run_with_progress` for `sweep`, once the user has confirmed a very large grid.

    Until then, render its cost and a Run button, and return None.
    """
    point_count = math.prod(sweep.shape)
    is_large = point_count > _MAX_UNCONFIRMED_POINTS
    sweep_id = sweep.problem.key, sweep.base_spec.key, repr(sweep.grid), sweep.folds
    if is_large and st.session_state.get(_CONFIRMED_SWEEP_KEY) != sweep_id:
        cost_text = describe_cost(sweep.estimate_max_cost())
        with st.container(horizontal=True, vertical_alignment="center"):
            text.render_notes([f"The grid has {point_count:,} combinations. {cost_text}"])
            confirm = partial(st.session_state.update, {_CONFIRMED_SWEEP_KEY: sweep_id})
            st.button("Run", key=f"{name}-confirm", on_click=confirm)
        return None
    return run_with_progress(sweep.trials, name, render_results, is_confirmed=is_large)


def run_with_progress(
    experiment: Experiment,
    name: str,
    render_results: Callable[[ExperimentResults, str], None],
    is_confirmed: bool = False,
) -> ExperimentResults:
    """Run `experiment`, render its results as they arrive, and return the latest results.

    Parameters
    ----------
    experiment : Experiment
        If it is long, it starts only after the user clicks Run.
    name : str
        Identifies the experiment on the page, and prefixes its widget keys.
    render_results : callable
        Called as `render_results(results, key)`. Only the last call has `name` as its key, since a
        rerun may not use a key twice.
    is_confirmed : bool, default=False
        Whether the user has already accepted the cost.

    Returns
    -------
    ExperimentResults
        Incomplete if the experiment was stopped or has not been started.
    """
    experiment_id = hash(experiment.key)
    cost = experiment.estimate_cost()
    run_requests = st.session_state.setdefault(_RUN_REQUESTS_KEY, {}).get(name, {})
    is_short = cost.seconds < _CONFIRMATION_THRESHOLD_SECONDS
    may_run = run_requests.get(experiment_id, is_short or is_confirmed)
    earlier_charts = dict(session.get_session_state().charts)
    status = st.empty()
    # Created lazily, since an empty placeholder would remove the previous rerun's chart.
    results_slot: DeltaGenerator | None = None
    with closing(experiment.run()) as updates:
        if cost.fit_count and not may_run:
            results = next(updates)
            with status.container(horizontal=True, vertical_alignment="center"):
                text.render_notes([f"{results.completed_fraction:.0%} done. {describe_cost(cost)}"])
                _render_run_or_stop_button("Run", name, experiment_id)
        elif cost.seconds < _RENDER_INTERVAL_SECONDS:
            results = run_to_completion(experiment)
        else:
            key = f"running-{name}"  # style.css gives it a fixed position, to avoid layout shift
            with status.container(key=key, horizontal=True, vertical_alignment="center"):
                progress_bar = st.empty()
                _render_run_or_stop_button("Stop", name, experiment_id)
            with closing(_show_progress(updates, cost, progress_bar)) as shown_updates:
                for results, should_render in _throttle_updates(shown_updates):
                    if should_render:
                        results_slot = results_slot or st.empty()
                        with results_slot.container():
                            render_results(results, f"{name}-{len(results.trial_results)}")
            status.empty()
    # A partial result's chart may have had another title, under which it is still registered.
    session.get_session_state().charts.clear()
    session.get_session_state().charts.update(earlier_charts)
    with st.container() if results_slot is None else results_slot.container():
        render_results(results, name)
    return results


def render_fit_errors(results: ExperimentResults, describe_candidate: Callable[[int], str]) -> None:
    """Render up to three fit errors, or a note if the metric is undefined on every split.

    `describe_candidate` returns the display name for a candidate's index.
    """
    names_by_error: dict[str, list[str]] = {}
    for candidate_index, error_message in results.error_messages.items():
        names_by_error.setdefault(error_message, []).append(describe_candidate(candidate_index))
    notes = [
        f"Could not fit {format_list(names, 3)}. {error_message}"
        for error_message, names in names_by_error.items()
    ][:3]
    if (
        results.completed_fraction == 1
        and results.best_point is None
        and results.get_values("rows").any()
        and not names_by_error
    ):
        notes.append(
            f"The validation rows are too few or too alike to give {results.metric.label}."
        )
    text.render_notes(notes)


def _show_progress(
    updates: Iterator[ExperimentResults], cost: CostEstimate, progress_bar: DeltaGenerator
) -> Generator[ExperimentResults]:
    """Yield `updates`, and keep the remaining time in `progress_bar` current, also while queued."""
    results = next(updates)
    initial_fraction = results.completed_fraction
    shown_at = -math.inf
    with track_backlog(cost) as backlog:

        def update_bar() -> None:
            nonlocal shown_at
            if time.monotonic() - shown_at >= _RENDER_INTERVAL_SECONDS:
                shown_at = time.monotonic()
                label = describe_cost(backlog.cost, backlog)
                progress_bar.progress(results.completed_fraction, label)

        while True:
            update_bar()
            yield results
            with observe_progress(update_bar):
                if (latest_results := next(updates, None)) is None:
                    return
            results = latest_results
            remaining = (1 - results.completed_fraction) / (1 - initial_fraction)
            backlog.cost = results.remaining_cost or CostEstimate(
                math.ceil(cost.fit_count * remaining), cost.seconds * remaining
            )


def _throttle_updates(
    updates: Iterator[ExperimentResults],
) -> Iterator[tuple[ExperimentResults, bool]]:
    """Yield (results, should_render), rate-limited because a chart flickers when it is replaced.

    The interval also grows with the time that the caller takes to render.
    """
    rendered_counts = (-1, -1)
    due_at = -math.inf
    for results in updates:
        started_at = time.monotonic()
        if results.completed_fraction == 1 or started_at < due_at:
            yield results, False
            continue
        counts = len(results.ranking), results.finished_split_count
        yield results, counts > rendered_counts
        interval = (time.monotonic() - started_at) / _MAX_RENDER_FRACTION
        if counts > rendered_counts:
            interval = max(interval, _RENDER_INTERVAL_SECONDS)
        rendered_counts = counts
        due_at = started_at + interval


def _render_run_or_stop_button(label: str, name: str, experiment_id: int) -> None:
    """Render Run or Stop. The choice is not stored in the URL, so no link starts a long run."""
    run_request = {name: {experiment_id: label == "Run"}}
    st.button(
        label,
        key=f"{name}-{label}",
        on_click=st.session_state[_RUN_REQUESTS_KEY].update,
        args=(run_request,),
    )
