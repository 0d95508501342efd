"""The split that the user tries at a node: its feature, and its category or threshold."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import streamlit as st

from ensemble_core.analysis.tree.node_splits import NodeSplits
from ensemble_core.analysis.tree.splits import Split, compute_threshold_gains, evaluate_split
from ensemble_core.formatting.text import make_option_labels
from pages.rendering.plotly_chart import PlotlyPoint
from pages.sections.tree.threshold import ThresholdCodec, make_threshold_codec
from pages.sidebar.view import View
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import Change, UrlParameter
from pages.widgets import controls
from pages.widgets.presentation import get_slider_container

_MAX_SLIDER_STEPS = 100


class _FeatureSplits:
    """The splits of one feature at one node."""

    def __init__(self, view: View, node_splits: NodeSplits, feature_name: str) -> None:
        encoding = view.problem.encoding
        feature_index = encoding.names.index(feature_name)
        self.node_splits = node_splits
        self.feature = encoding.features[feature_index]
        self.first_column = int(encoding.column_offsets[feature_index])
        self.codec = ThresholdCodec()
        if not self.feature.is_category:
            self.codec = make_threshold_codec(view, feature_index)
        self.suggested_split = node_splits.suggest_split(feature_name) or evaluate_split(
            node_splits.node_samples, self.first_column, math.inf
        )

    def resolve_category(self) -> UrlParameter[int]:
        """Return the declaration of the 1-based category."""
        options = make_option_labels(dict(enumerate(self.feature.levels, 1)))
        suggested_level = self.suggested_split.column - self.first_column + 1
        return url.SPLIT_CATEGORY.resolve(suggested_level, options=options)

    def get_threshold(self, split: Split) -> float | None:
        """Return the threshold of `split` in the table's units; None if it tests missingness."""
        condition = self.node_splits.make_condition(split)
        return None if condition.operator == "is" else float(condition.value)

    def read_threshold(self) -> float | None:
        """Return the threshold in the URL, by default the suggested split's."""
        parameter = url.SPLIT_THRESHOLD.resolve(self.get_threshold(self.suggested_split))
        return session.read_param(parameter, self.codec.parse, self.codec.serialize)

    def list_thresholds(self) -> set[float | None]:
        """Return the suggested threshold and at most `_MAX_SLIDER_STEPS` other candidates."""
        samples = self.node_splits.node_samples
        candidates = compute_threshold_gains(samples, self.first_column).thresholds
        candidates = candidates[np.isfinite(candidates)]
        splits = [
            replace(self.suggested_split, inclusive_threshold=candidate)
            for candidate in candidates[:: len(candidates) // _MAX_SLIDER_STEPS + 1].tolist()
        ]
        return set(map(self.get_threshold, [*splits, self.suggested_split]))


def render_trial_inputs(view: View, node_splits: NodeSplits, default_feature: str) -> str:
    """Render the inputs of the trial split, and return the name of its feature."""
    with st.container(horizontal=True):
        feature_name = view.render_feature_selectbox(
            url.SPLIT_FEATURE,
            "Try a feature",
            default_feature,
            on_change=partial(session.reset_params, Change.SPLIT_FEATURE),
        )
        splits = _FeatureSplits(view, node_splits, feature_name)
        if splits.feature.is_category:
            controls.choose_value(controls.render_selectbox, splits.resolve_category(), "Category")
        elif controls.should_render(url.SPLIT_THRESHOLD, "Threshold"):
            _render_threshold_inputs(splits)
    return feature_name


def read_trial_split(view: View, node_splits: NodeSplits, feature_name: str) -> Split:
    """Return the split of `feature_name` that the URL parameters select."""
    splits = _FeatureSplits(view, node_splits, feature_name)
    samples = node_splits.node_samples
    if splits.feature.is_category:
        level = session.read_param(splits.resolve_category())
        return evaluate_split(samples, splits.first_column + level - 1, 0.5)
    threshold = splits.read_threshold()
    if threshold == splits.get_threshold(splits.suggested_split):
        return splits.suggested_split
    if threshold is None:
        return evaluate_split(samples, splits.first_column, math.inf, False)
    return node_splits.evaluate_threshold(splits.first_column, threshold)


def select_clicked_threshold(
    view: View, node_splits: NodeSplits, feature_name: str, point: PlotlyPoint
) -> None:
    """Try the threshold `point["x"]`, which is in the table's units."""
    if controls.allow_change(url.SPLIT_THRESHOLD):
        splits = _FeatureSplits(view, node_splits, feature_name)
        scaled_threshold = (point["x"] - splits.feature.offset) * splits.feature.scale
        split = evaluate_split(node_splits.node_samples, splits.first_column, scaled_threshold)
        threshold_text = splits.codec.serialize(splits.get_threshold(split))
        session.set_params({url.SPLIT_THRESHOLD: threshold_text})


def _render_threshold_inputs(splits: _FeatureSplits) -> None:
    """Render a number input, which is empty for the split on missingness, and a slider."""
    threshold = splits.read_threshold()
    step = 10.0 ** math.floor(
        math.log10(abs(splits.get_threshold(splits.suggested_split) or 1)) - 1
    )
    binding = controls.bind_widget(url.SPLIT_THRESHOLD, threshold, serialize=splits.codec.serialize)
    st.number_input(
        "Threshold", value=None, step=step, format="%.12g", placeholder="is missing", **binding
    )
    values = sorted(value for value in splits.list_thresholds() | {threshold} if value is not None)
    if len(values) > 1:
        labels = {splits.codec.serialize(value): f"{value:.12g}" for value in values}
        text = splits.codec.serialize(values[-1] if threshold is None else threshold)
        with get_slider_container():
            controls.render_text_slider(
                url.SPLIT_THRESHOLD, "Drag the threshold", labels, text, key_suffix="-slider"
            )
