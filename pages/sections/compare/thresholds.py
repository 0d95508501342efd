"""Compare page section: ROC, precision-recall and calibration curves."""

from functools import partial

import streamlit as st

import ensemble_core as ec
from ensemble_core.analysis.evaluation.error_analysis import (
    ClassCurves,
    EvaluationPredictions,
    compute_class_curves,
    make_evaluation_predictions,
)
from ensemble_core.analysis.evaluation.scores import format_score
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.charts.evaluation.thresholds import (
    make_calibration_chart,
    make_precision_recall_chart,
    make_roc_chart,
)
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.experiments.comparison.candidates import Candidate
from ensemble_core.formatting.text import format_number, make_option_labels
from ensemble_core.problems.problem import Problem
from pages.components.python_code import (
    with_python,
)
from pages.live.scene import Outputs, Scene, start_scene
from pages.rendering.plotly_chart import render_chart, render_markup
from pages.sidebar.scoring import choose_positive_class, choose_threshold, resolve_positive_class
from pages.sidebar.view import View
from pages.state import session
from pages.state import url_parameters as url
from pages.state.streamlit_internals import DeltaGenerator
from pages.widgets import controls, text
from pages.widgets.presentation import get_slider_container

_CHART_KEYS = ("roc", "precision-recall", "calibration")


def render_thresholds_section(view: View, candidate: Candidate, toolbar: DeltaGenerator) -> None:
    """Render the curves of `candidate` and its counts at the threshold that `toolbar` sets."""
    problem = view.problem
    with toolbar:
        if problem.positive_index is None:  # one-vs-rest, in this section only
            choose_positive_class(problem, width=180)
        # With two classes the sidebar has this slider too, but it may be scrolled out of view.
        with get_slider_container():
            threshold = choose_threshold(key_suffix="-compare", width=240)
    outputs = start_scene(Scene(partial(_make_outputs, candidate), [url.THRESHOLD]), view)
    curves = _get_curves(problem, candidate)
    if curves:
        for column, key in zip(st.columns(3, gap="medium"), _CHART_KEYS, strict=True):
            with column:
                render_chart(outputs[key], key)
    render_markup("threshold-counts", outputs["threshold-counts"])
    if curves and problem.n_validation:
        _render_cost_controls(curves, threshold)


def _get_curves(problem: Problem, candidate: Candidate) -> ClassCurves | None:
    """Return the positive class's curves, or None unless it and another class both have rows."""
    positive_index = session.read_param(resolve_positive_class(problem))
    predictions = get_predictions(problem, candidate)
    key = *candidate.make_cache_key(problem), "class curves", positive_index
    return get_or_compute(key, lambda: compute_class_curves(predictions, positive_index))


def _make_outputs(candidate: Candidate, view: View) -> Outputs:
    problem = view.problem
    predictions = get_predictions(problem, candidate)
    positive_index = session.read_param(resolve_positive_class(problem))
    threshold = session.read_param(url.THRESHOLD)
    class_name = abbreviate_names(problem, problem.class_names[positive_index])
    if (curves := _get_curves(problem, candidate)) is None:
        note = (
            f"These curves need {predictions.split_name} rows both of {class_name} "
            "and of another class."
        )
        return {"threshold-counts": text.format_notes_html([note])}
    if problem.positive_index is None:
        counts = curves.count_at_threshold(threshold)
    else:
        counts = curves.count_predictions(predictions.predicted == positive_index)
    spec = candidate.spec or view.spec
    arguments = {
        "label": problem.classes[positive_index],
        "reference": None if candidate.spec else candidate.name,
    }
    marked = {"threshold": threshold if problem.positive_index is None else None} | arguments
    charts = (
        with_python(make_roc_chart(curves, counts), ec.plot_roc, spec, **marked),
        with_python(
            make_precision_recall_chart(curves, counts), ec.plot_precision_recall, spec, **marked
        ),
        with_python(make_calibration_chart(curves), ec.plot_calibration, spec, **arguments),
    )
    rates = counts.precision, counts.recall, counts.false_positive_rate
    labels = "Precision", "Recall", "False-positive rate"
    metrics = text.format_metrics_html(list(zip(labels, map(format_score, rates), strict=True)))
    sentence = text.format_sentence_html(
        f"Predicting “{class_name}” at a threshold of {threshold:g} finds "
        f"{format_number(counts.true_positives)} of the {format_number(counts.positives)} such "
        f"{predictions.split_name} rows, with {format_number(counts.false_positives)} false "
        f"positives among the other {format_number(counts.negatives)}"
        + (", all counted by weight." if problem.weight_column else ".")
    )
    return {**dict(zip(_CHART_KEYS, charts, strict=True)), "threshold-counts": metrics + sentence}


def _render_cost_controls(curves: ClassCurves, threshold: float) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        miss_cost = controls.choose_value(
            controls.render_number_input,
            url.MISS_COST,
            "Cost of a false negative",
            step=1.0,
            format="%g",
            width=260,
            help="The cost of one false negative, counted in false positives. The threshold with "
            "the lowest total cost is found on the validation rows; test rows play no part.",
        )
        lowest_cost_threshold = curves.find_cost_threshold(miss_cost)
        controls.render_button(
            f"Use the lowest-cost threshold, {lowest_cost_threshold:g}",
            [url.THRESHOLD],
            partial(session.set_params, {url.THRESHOLD: lowest_cost_threshold}),
            disabled=lowest_cost_threshold == threshold,
        )


def get_predictions(problem: Problem, candidate: Candidate) -> EvaluationPredictions:
    """Return the cached evaluation predictions of `candidate`, fitting it if necessary."""
    key = *candidate.make_cache_key(problem), "judged"
    return get_or_compute(
        key, lambda: make_evaluation_predictions(problem, *candidate.predict_samples(problem))
    )


def get_class_options(problem: Problem) -> dict[int, str]:
    """Return a short drop-down label for each class index."""
    return make_option_labels(dict(enumerate(problem.class_names)), 12)
