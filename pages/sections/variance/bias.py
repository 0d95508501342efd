"""Variance page section: the bias-variance decomposition by depth and by tree count."""

from typing import Any

import streamlit as st

import ensemble_core as ec
from ensemble_core.charts.variance.decomposition import make_depth_chart, make_round_count_chart
from ensemble_core.experiments.variance.decomposition import (
    BiasVarianceSamples,
    adapt_spec_to_cosine,
    decompose_by_depth,
    decompose_by_round_count,
    get_deepest_tree_notes,
    make_bootstrap_samples,
    make_cosine_samples,
)
from ensemble_core.formatting.text import format_count
from ensemble_core.training.families import ModelSpec
from pages.components.python_code import (
    with_python,
)
from pages.rendering.plotly_chart import render_chart
from pages.sections.variance.curve import render_cosine_controls
from pages.sidebar.view import View
from pages.state import url_parameters as url
from pages.widgets import controls, text

_MAX_DEFAULT_TREE_COUNT = 50
_MAX_DEFAULT_SECONDS = 4.0
_DEFAULT_NOISE = 0.3  # enough for a deep tree to overfit visibly


def render_bias_section(view: View, sidebar_spec: ModelSpec) -> None:
    """Render the decomposition for a single tree by depth, and for the ensemble by tree count.

    The single tree takes its hyperparameters from `sidebar_spec`, and the ensemble from
    `view.spec`, which may be a fallback model.
    """
    left, right = st.columns(2, gap="medium")
    with st.container(horizontal=True, gap="medium"):
        is_cosine = (
            controls.choose_value(controls.render_segmented_control, url.BIAS_DATA, "Data")
            == "cosine"
        )
        repeats = controls.choose_value(controls.render_select_slider, url.BIAS_REPEATS, "Repeats")
        arguments: dict[str, Any] = {"repeats": repeats, "cosine": is_cosine}
        if is_cosine:
            point_count, noise = render_cosine_controls(_DEFAULT_NOISE)
            arguments |= {"point_count": point_count, "noise": noise}
            samples = make_cosine_samples(point_count, noise, repeats)
            spec = adapt_spec_to_cosine(view.spec)
        else:
            samples = make_bootstrap_samples(view.problem, repeats)
            spec = view.spec
        tree_count = controls.choose_value(
            controls.render_select_slider,
            url.BIAS_TREES.resolve(_compute_default_tree_count(samples, spec)),
            "Max trees",
        )
    text.render_caption(_describe_method(samples))
    if spec.family is not view.spec.family:
        labels = view.spec.family.label, spec.family.label
        text.render_notes(
            ["{} is not offered for regression, so the cosine gets {}.".format(*labels)]
        )
    by_depth = decompose_by_depth(samples, sidebar_spec)
    by_count = decompose_by_round_count(samples, spec.with_params(n_estimators=tree_count))
    with left:
        chart = make_depth_chart(samples, by_depth)
        chart = with_python(chart, ec.plot_bias_variance, sidebar_spec, by="depth", **arguments)
        render_chart(chart, "by-depth")
        if by_depth.is_constant:
            text.render_notes(get_deepest_tree_notes(samples, sidebar_spec))
    with right:
        chart = make_round_count_chart(samples, spec, by_count)
        arguments["n_estimators"] = tree_count
        render_chart(with_python(chart, ec.plot_bias_variance, view.spec, **arguments), "by-count")


def _compute_default_tree_count(samples: BiasVarianceSamples, spec: ModelSpec) -> int:
    """Return the largest tree count option within the default limits, or else the smallest."""
    max_tree_count = (
        _MAX_DEFAULT_SECONDS
        / url.BIAS_REPEATS.default
        / samples.estimate_fit_seconds(spec.with_params(n_estimators=1))
    )
    return max(
        (
            count
            for count in url.BIAS_TREES.options
            if count <= min(max_tree_count, _MAX_DEFAULT_TREE_COUNT)
        ),
        default=min(url.BIAS_TREES.options),
    )


def _describe_method(samples: BiasVarianceSamples) -> str:
    repeats, sample_size = samples.train_indices.shape
    if samples.true_values is not None:
        return (
            f"Each model is fitted to {repeats} fresh samples of {sample_size} points. "
            "Bias is how far the average fit lies from the true curve, and variance is how far "
            "the fits lie from their average. With the noise they add up to the error, which the "
            f"dots measure on {len(samples.evaluation_indices):,} other noisy points."
        )
    return (
        f"Each model is fitted to {repeats} bootstrap samples of {sample_size:,} training rows, "
        f"and scored on {format_count(len(samples.evaluation_indices), 'held-out row')}. "
        "The true function is unknown, so bias cannot be told from noise; and bootstrap samples "
        "only imitate fresh data, so variance is an estimate."
    )
