"""The view that every page shares: the data, model, feature plane and selected point."""

import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from ensemble_core.analysis.prediction.initial_view import rank_axis_features
from ensemble_core.charts.evaluation.first_picture import add_first_picture
from ensemble_core.datasets import drawn_points
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.execution.jobs import Job, prefetch_job, run_job
from ensemble_core.problems.problem import Problem
from ensemble_core.training.families import ModelSpec
from ensemble_core.training.fitting import FitResult
from ensemble_core.training.model import Model, fit_spec, make_fit_job
from ensemble_core.trees.plane import FeaturePlane, make_plane
from pages.sidebar.dataset import DataSource, choose_source
from pages.sidebar.imported_model import choose_imported_model
from pages.sidebar.model import choose_model
from pages.sidebar.scoring import apply_scoring, choose_scoring, migrate_url_parameters
from pages.sidebar.target import choose_problem
from pages.sidebar.uploader import render_model_uploader
from pages.sidebar.zoom import read_window, render_zoom_inputs
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import Change, UrlParameter
from pages.state.selection import Selection, read_selection
from pages.state.test_set_log import get_test_set_log
from pages.state.uploads import UPLOAD
from pages.widgets import controls

_NO_AXIS = "(none)"


@dataclass(frozen=True, eq=False)
class View:
    """Everything that the sidebar's controls select."""

    source: DataSource
    full_problem: Problem  # with every feature
    problem: Problem  # the model's: `full_problem`, or only its plotted features
    spec: ModelSpec
    plane: FeaturePlane
    selection: Selection

    def fit_model(self, with_picture: bool = False) -> Model:
        """Return the sidebar's model, blocking until it is fitted unless it is cached.

        Also prefetches the fit with the maximum number of trees. With `with_picture`,
        a new fit's worker also computes what the Boundary page draws.
        """
        # A weak reference, since callbacks retain a view until its session closes. Only the cache
        # may keep a model alive.
        if (model_reference := self.__dict__.get("_model")) and (model := model_reference()):
            return model
        if with_picture and not self.spec.is_imported:
            fit = run_job(self._make_fit_job(self.spec, with_picture))
            model = Model(self.problem, self.spec, fit)
        else:
            model = fit_spec(self.problem, self.spec)
        self.__dict__["_model"] = weakref.ref(model)
        if self.spec.is_ensemble and not self.spec.is_imported:
            largest_spec = self.spec.with_params(n_estimators=url.MAX_TREE_COUNT)
            prefetch_job(self._make_fit_job(largest_spec, with_picture))
        return model

    def _make_fit_job(self, fitted_spec: ModelSpec, with_picture: bool) -> Job[FitResult]:
        job = make_fit_job(self.problem, fitted_spec)
        return add_first_picture(job, self.problem, self.spec, self.plane) if with_picture else job

    def render_feature_selectbox(
        self,
        parameter: UrlParameter[str],
        label: str,
        default: str,
        on_change: controls.ChangeCallback = None,
        **widget_kwargs: Any,
    ) -> str:
        """Render a drop-down of the model's features, and return the selected name."""
        names = list(self.problem.encoding.names)
        return self.source.render_name_selectbox(
            parameter, label, names, default, on_change, **widget_kwargs
        )


def get_current_view() -> View:
    """Return the view that the sidebar selected in this rerun."""
    return st.session_state["view"]


def make_view(params: Mapping[str, str]) -> View:
    """Return the view that the URL parameters `params` define, without rendering widgets."""
    with session.headless_session(params):
        return choose_view()


def choose_view() -> View:
    """Render the sidebar's controls, and return the view that they select."""
    migrate_url_parameters()
    source = choose_source()
    if imported_model := choose_imported_model(source):
        full_problem, spec = imported_model.problem, imported_model.spec
    else:
        full_problem = choose_problem(source)
        if session.get_session_state().renders_widgets:
            get_test_set_log().record_used_rows(full_problem)
        spec = choose_model(full_problem.task, source.dataset.seed)
    x, y = _choose_axes(source, full_problem)
    plotted_features = frozenset([x, y or x])
    problem = full_problem
    has_unplotted_features = len(full_problem.encoding.features) > len(plotted_features)
    if has_unplotted_features and not spec.is_imported and _choose_train_on_axes(source):
        key = *source.key, *full_problem.key, "narrowed", plotted_features
        problem = get_or_compute(key, lambda: full_problem.select_features(plotted_features))
    scoring = choose_scoring(full_problem)
    is_feature_subset = problem is not full_problem
    full_problem = apply_scoring(source, full_problem, scoring)
    problem = apply_scoring(source, problem, scoring) if is_feature_subset else full_problem
    selection = read_selection(full_problem, problem, source.dataset.row)
    window = read_window()
    if source.dataset.sketch:
        window = window or drawn_points.WINDOW  # or the plane would shift under each new point
    plane = make_plane(problem, x, y, selection.feature_values, window)
    render_zoom_inputs(problem, plane, window)
    if source.is_upload and controls.should_render(UPLOAD, "Upload"):
        render_model_uploader()
    return View(source, full_problem, problem, spec, plane, selection)


def _choose_axes(source: DataSource, full_problem: Problem) -> tuple[str, str | None]:
    names = list(full_problem.encoding.names)
    if len(names) == 1:
        return names[0], None
    ranked_features = get_or_compute(
        (*full_problem.data_key, "telling"), lambda: rank_axis_features(full_problem)[:3]
    )
    preferred = [name for name in source.dataset.axes if name in names]
    preferred += names if len(names) == 2 else ranked_features
    x_help = "The feature on the chart's horizontal axis."
    y_help = "The feature on the chart's vertical axis."
    x = source.render_name_selectbox(
        url.X, "X axis", names, preferred[0], on_change=_handle_axis_change, help=x_help
    )
    default_y = next(name for name in preferred[1:] + preferred[:1] if name != x)
    if (
        session.get_session_state().query_params.get(url.Y)
        == session.get_session_state().resolved_params[url.X]
    ):
        session.drop_params(url.Y)
    y = source.render_name_selectbox(
        url.Y, "Y axis", [*names, _NO_AXIS], default_y, on_change=_handle_axis_change, help=y_help
    )
    return x, None if y == _NO_AXIS else y


def _choose_train_on_axes(source: DataSource) -> bool:
    default = "axes" if source.dataset.train_on_axes else "all"
    help_text = (
        "With all features, a chart shows the model with the "
        "other features fixed at the selected row's values."
    )
    selected = controls.choose_value(
        controls.render_segmented_control,
        url.TRAIN_ON.resolve(default),
        "Train on",
        on_change=partial(session.reset_params, Change.FEATURE_INDICES),
        help=help_text,
    )
    return selected == "axes"


def _handle_axis_change() -> None:
    session.reset_params(Change.AXIS)
    if session.get_session_state().resolved_params.get(url.TRAIN_ON) == "axes":
        session.reset_params(Change.FEATURE_INDICES)
