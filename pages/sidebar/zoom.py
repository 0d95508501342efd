"""Zoom of the feature plane, stored in the `window` parameter as "left,right,bottom,top"."""

import math
from collections.abc import Iterable

import numpy as np
import streamlit as st

from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.problems.problem import Problem
from ensemble_core.trees.plane import Axis, FeaturePlane, Window
from pages.state import session
from pages.state import url_parameters as url
from pages.widgets import controls, text

_BOUND_LABELS = ("X min", "X max", "Y min", "Y max")


def read_window() -> Window | None:
    """Return the zoom window in data coordinates, or None if the plane is not zoomed."""
    return session.read_param(
        url.WINDOW, _parse_window, lambda window: _serialize_window(window or ())
    )


def set_zoom(window: Iterable[float]) -> None:
    """Zoom to `window`, given as (left, right, bottom, top)."""
    session.set_params({url.WINDOW: _serialize_window(window)})


def reset_zoom() -> None:
    """Return the plane to its full extent."""
    session.drop_params(url.WINDOW)


def render_zoom_out_button(key: str) -> None:
    """Render a Zoom out button if the plane is zoomed. `key` prefixes its widget key."""
    if session.get_session_state().query_params.get(url.WINDOW):
        controls.render_button("Zoom out", [url.WINDOW], reset_zoom, key=f"{key}-zoom-out")


def render_zoom_inputs(problem: Problem, plane: FeaturePlane, window: Window | None) -> None:
    """Render number inputs for the zoom bounds, as the keyboard alternative to box selection.

    A categorical axis has no inputs, since it always shows every category.
    """
    numeric_axes = {
        2 * index: axis for index, axis in enumerate(plane.axes) if not axis.feature.is_category
    }
    if not (numeric_axes and controls.should_render(url.WINDOW, "Zoom")):
        return
    expander = st.expander("Zoom", key="zoom", on_change="rerun")
    if not expander.open:
        return
    bounds = list(window or (0.0, 1.0, 0.0, 1.0))
    with expander:
        for low_index, axis in numeric_axes.items():
            if window is None:
                bounds[low_index : low_index + 2] = _compute_data_range(problem, axis)
            text.render_caption(abbreviate_names(problem, axis.feature.name))
            with st.container(horizontal=True, gap="xsmall"):
                _render_bound_input(bounds, low_index, axis)
                _render_bound_input(bounds, low_index + 1, axis)
        render_zoom_out_button("typed")


def _render_bound_input(bounds: list[float], bound_index: int, axis: Axis) -> None:
    key = f"zoom-{bound_index}"

    def handle_change() -> None:
        new_bounds = [
            *bounds[:bound_index],
            st.session_state.get(key, bounds[bound_index]),
            *bounds[bound_index + 1 :],
        ]
        if _is_valid_window(new_bounds):
            set_zoom(new_bounds)
        else:
            low, high = _BOUND_LABELS[bound_index // 2 * 2 :][:2]
            session.add_notice(f"“{low}” must be less than “{high}”, so the zoom stays as it was.")

    st.session_state[key] = bounds[bound_index]
    step = 10.0 ** math.floor(math.log10((axis.high - axis.low) / 5))  # of the arrow keys
    st.number_input(
        _BOUND_LABELS[bound_index],
        step=step,
        format="%.9g",
        key=key,
        on_change=handle_change,
        width=86,
    )


def _compute_data_range(problem: Problem, axis: Axis) -> tuple[float, float]:
    """Return the data range, not the axis limits: their margin would be added to a window again."""
    values = problem.feature_values[:, axis.feature_index]
    low = float(np.fmin.reduce(values))
    high = float(np.fmax.reduce(values))
    return (low, high) if _is_valid_range(low, high) else (float(axis.low), float(axis.high))


def _serialize_window(window: Iterable[float]) -> str:
    return ",".join(map(repr, window))


def _parse_window(serialized: str) -> Window | None:
    if not serialized:
        return None
    left, right, bottom, top = bounds = list(map(float, serialized.split(",")))
    if not _is_valid_window(bounds):
        raise ValueError(serialized)
    return left, right, bottom, top


def _is_valid_window(bounds: list[float]) -> bool:
    return _is_valid_range(*bounds[:2]) and _is_valid_range(*bounds[2:])


def _is_valid_range(low: float, high: float) -> bool:
    return math.isfinite(high - low) and high - low > max(1e-100, 1e-12 * abs(high))
