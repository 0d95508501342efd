"""Plot functions for the charts of the Variance page."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, Literal

import plotly.graph_objects as go

from ensemble_core.analysis.inspection.outputs import get_output_index
from ensemble_core.charts.base.panels import resize_for_panel
from ensemble_core.charts.variance import curves, decomposition, perturbations, row_edit
from ensemble_core.errors import InputError
from ensemble_core.experiments.variance.curves import CosineSampling
from ensemble_core.experiments.variance.decomposition import (
    MAX_REPEATS,
    adapt_spec_to_cosine,
    decompose_by_depth,
    decompose_by_round_count,
    make_bootstrap_samples,
    make_cosine_samples,
)
from ensemble_core.experiments.variance.perturbations import (
    RowEdit,
    make_label_flip,
    make_three_resamples,
)
from ensemble_core.experiments.variance.stability import compute_stability
from ensemble_core.plots.arguments import (
    AxisRanges,
    FeatureNames,
    Row,
    replace_values,
    resolve_plane,
    resolve_point,
    validate_range,
)
from ensemble_core.plots.figure import make_plotly_figure
from ensemble_core.problems.splitting import MAX_SEED
from ensemble_core.tables.columns import FLOAT32_MAX
from ensemble_core.training.families import ModelSpec, transfer_params
from ensemble_core.training.model import Model
from ensemble_core.validation.arguments import validate_arguments

_HEIGHT = 465
_MAX_COSINE_POINTS = 1000


@validate_arguments
def plot_row_edit(
    model: Model,
    row: Row,
    *,
    target: Any = None,
    values: Mapping[str, Any] | None = None,
    remove: bool = False,
    kind: Literal["regions", "gains"] = "regions",
    single_tree: Model | None = None,
    features: FeatureNames = None,
    window: AxisRanges = None,
) -> go.Figure:
    """Plot a single tree and an ensemble before and after one training row is changed.

    Without `target`, `values` or `remove`, the row gets the next class or the farthest target.

    Parameters
    ----------
    model : Model
        From `fit`. Its settings are used to train further models.
    row : int, Series or DataFrame
        A training row, as in `plot_votes`.
    target : class label or float, optional
        The row's new target.
    values : dict, optional
        The row's new values, by feature name.
    remove : bool, default=False
        Whether to remove the row.
    kind : {"regions", "gains"}, default="regions"
        Plot both models' regions, or the gain of each feature at the single tree's root.
    single_tree : Model, optional
        Supplies the settings of the single tree. By default, `model` does.
    features, window : optional
        The axes and their ranges, as in `plot_boundary`.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If `row` is not a training row, or another argument is invalid.
    """
    problem = model.problem
    point = resolve_point(problem, row)
    if point.sample_index is None or point.sample_index >= problem.n_train or problem.n_train < 2:
        raise InputError("row must be one of several training rows, such as problem.train.iloc[0].")
    edit = make_label_flip(problem, point.sample_index)
    if remove or values is not None:
        new_values = None if remove else replace_values(problem, point.feature_values, values or {})
        edit = RowEdit(point.sample_index, new_values, float(problem.y[point.sample_index]))
    if target is not None:
        edit = replace(edit, target_value=_encode_target(model, target))
    plane = resolve_plane(problem, features, point, window)
    specs = _make_tree_spec(model, single_tree), model.spec
    regions, gains = row_edit.make_row_edit_charts(problem, plane, edit, specs, _HEIGHT)
    return make_plotly_figure(gains if kind == "gains" else regions)


@validate_arguments
def plot_resamples(
    model: Model,
    sample_size: int | None = None,
    *,
    seed: int = 0,
    single_tree: Model | None = None,
    features: FeatureNames = None,
    row: Row = None,
    window: AxisRanges = None,
) -> go.Figure:
    """Plot a single tree and an ensemble, each fitted to three bootstrap samples.

    Parameters
    ----------
    model : Model
        From `fit`. Its settings are used to train further models.
    sample_size : int, optional
        The rows in each sample. By default, a third of the training rows.
    seed : int, default=0
        Selects the three samples.
    single_tree : Model, optional
        Supplies the settings of the single tree. By default, `model` does.
    features, row, window : optional
        The axes, the point that fixes the other features and the ranges, as in `plot_boundary`.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If `sample_size` or `seed` is out of range, or another argument is invalid.
    """
    problem = model.problem
    sample_size = max(2, problem.n_train // 3) if sample_size is None else sample_size
    validate_range("sample_size", sample_size, 2, max(2, problem.n_train))
    validate_range("seed", seed, 0, MAX_SEED)
    samples = make_three_resamples(problem, sample_size, seed)
    plane = resolve_plane(problem, features, resolve_point(problem, row), window)
    plane = resize_for_panel(problem, plane)
    specs = _make_tree_spec(model, single_tree), model.spec
    stabilities = [compute_stability(problem, samples, spec, plane) for spec in specs]
    chart = perturbations.make_resampling_chart(problem, plane, samples, stabilities, _HEIGHT)
    return make_plotly_figure(chart)


@validate_arguments
def plot_curve_fits(
    degree: int | None = None,
    *,
    max_depth: int | None = None,
    point_count: int = 40,
    noise: float = 0.1,
    fit_count: int = 30,
    fresh: bool = False,
    seed: int = 0,
) -> go.Figure:
    """Plot polynomials or trees fitted to many samples of a noisy cosine, and their average.

    Parameters
    ----------
    degree : int, optional
        The degree of the polynomials. If it is omitted, trees are fitted.
    max_depth : int, optional
        The depth limit of the trees.
    point_count : int, default=40
        The points in each sample.
    noise : float, default=0.1
        The standard deviation of the noise.
    fit_count : int, default=30
        The number of samples.
    fresh : bool, default=False
        Whether each sample has new points, instead of being a bootstrap sample.
    seed : int, default=0
        Seeds the points and the samples.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If an argument is out of range.
    """
    _validate_cosine(point_count, noise)
    validate_range("fit_count", fit_count, 1, MAX_REPEATS)
    validate_range("seed", seed, 0, MAX_SEED - 1)
    sampling = CosineSampling(point_count, noise, fit_count, bool(fresh), seed)
    if degree is not None:
        validate_range("degree", degree, 0, 30)
        return make_plotly_figure(curves.make_polynomial_fits_chart(sampling, degree, _HEIGHT))
    if max_depth is not None:
        validate_range("max_depth", max_depth, 1, _MAX_COSINE_POINTS)
    return make_plotly_figure(curves.make_tree_fits_chart(sampling, max_depth, _HEIGHT))


@validate_arguments
def plot_bias_variance(
    model: Model,
    *,
    by: Literal["trees", "depth"] = "trees",
    n_estimators: int | None = None,
    repeats: int = 20,
    cosine: bool = False,
    point_count: int = 40,
    noise: float = 0.3,
) -> go.Figure:
    """Plot the bias and variance of an ensemble by its size, or of a single tree by its depth.

    Parameters
    ----------
    model : Model
        From `fit`. Its settings are used to train further models.
    by : {"trees", "depth"}, default="trees"
        The x axis.
    n_estimators : int, optional
        The largest tree count. By default, the model's.
    repeats : int, default=20
        The number of training samples, from 2 to 100.
    cosine : bool, default=False
        Whether to use fresh samples of a noisy cosine, whose true function is known, instead of
        bootstrap samples of the model's training rows.
    point_count, noise : optional
        The size and the noise of a cosine sample, as in `plot_curve_fits`.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If an argument is out of range, or `by` is "trees" for a single tree.
    """
    validate_range("repeats", repeats, 2, MAX_REPEATS)
    if cosine:
        _validate_cosine(point_count, noise)
        samples = make_cosine_samples(point_count, noise, repeats)
    else:
        samples = make_bootstrap_samples(model.problem, repeats)
    if by == "depth":
        by_depth = decompose_by_depth(samples, model.spec)
        return make_plotly_figure(decomposition.make_depth_chart(samples, by_depth))
    spec = adapt_spec_to_cosine(model.spec) if cosine else model.spec
    spec = spec.with_params(n_estimators=spec.round_count if n_estimators is None else n_estimators)
    by_count = decompose_by_round_count(samples, spec)
    return make_plotly_figure(decomposition.make_round_count_chart(samples, spec, by_count))


def _make_tree_spec(model: Model, single_tree: Model | None) -> ModelSpec:
    return transfer_params((single_tree or model).spec, "decision_tree", model.problem.task)


def _encode_target(model: Model, target: Any) -> float:
    if model.problem.classes:
        return float(get_output_index(model, target))
    if not (isinstance(target, Real) and abs(float(target)) <= FLOAT32_MAX):
        raise InputError(f"target must be a finite number; got {target!r}.")
    return float(target)


def _validate_cosine(point_count: int, noise: float) -> None:
    validate_range("point_count", point_count, 4, _MAX_COSINE_POINTS)
    validate_range("noise", noise, 0, 10)
