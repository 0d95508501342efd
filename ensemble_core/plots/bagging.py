"""Plot functions for the charts of the Bagging page."""

from typing import Literal

import plotly.graph_objects as go

from ensemble_core.analysis.bagging.bootstrap_samples import compute_out_of_bag_fractions
from ensemble_core.analysis.bagging.out_of_bag import get_out_of_bag_curve
from ensemble_core.analysis.prediction.initial_view import find_similar_sample
from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.charts.bagging import bootstrap_samples, methods, out_of_bag
from ensemble_core.errors import InputError
from ensemble_core.experiments.bagging.methods import compare_methods, limit_rows, make_method_specs
from ensemble_core.plots.arguments import (
    AxisRanges,
    FeatureNames,
    Row,
    resolve_plane,
    resolve_point,
    resolve_tree,
)
from ensemble_core.plots.figure import make_plotly_figure, make_thumbnails_figure
from ensemble_core.training.model import Model
from ensemble_core.validation.arguments import validate_arguments

_METHOD_CHARTS = {
    "root_splits": methods.make_root_splits_chart,
    "correlation": methods.make_error_correlation_chart,
    "scores": methods.make_ensemble_gain_chart,
}


@validate_arguments
def plot_in_bag_counts(model: Model, tree: int = 0, *, row: Row = None) -> go.Figure:
    """Plot how often each tree sampled each training row, for the trees near `tree`.

    Parameters
    ----------
    model : Model
        From `fit` or `import_model`.
    tree : int, default=0
        The 0-based index of the tree.
    row : int, Series, DataFrame or dict, optional
        The point to show, as in `plot_votes`. By default, a typical row. Unless it is a training
        row, the nearest training row is shown.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If the model has no known bootstrap samples, or `tree` or `row` is invalid.
    """
    tree_view = _resolve_bagged_tree(model, tree)
    problem = model.problem
    point = resolve_point(problem, row)
    sample_index = point.sample_index
    if sample_index is None or sample_index >= problem.n_train:
        sample_index = find_similar_sample(problem, point.feature_values, problem.n_train)
    is_selected = row is None or sample_index == point.sample_index
    chart = bootstrap_samples.make_in_bag_counts_chart(tree_view, sample_index, is_selected)
    return make_plotly_figure(chart)


@validate_arguments
def plot_bootstrap_sample(
    model: Model,
    tree: int = 0,
    *,
    features: FeatureNames = None,
    row: Row = None,
    window: AxisRanges = None,
) -> go.Figure:
    """Plot one tree's regions, with each row sized by its count in the bootstrap sample.

    Parameters
    ----------
    model : Model
        From `fit` or `import_model`.
    tree : int, default=0
        The 0-based index of the tree.
    features, row, window : optional
        The axes, the point that fixes the other features and the ranges, as in `plot_boundary`.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If the model has no known bootstrap samples, or another argument is invalid.
    """
    tree_view = _resolve_bagged_tree(model, tree)
    point = resolve_point(model.problem, row)
    plane = resolve_plane(model.problem, features, point, window)
    marker = point.make_marker(model.problem, plane)
    chart = bootstrap_samples.make_bootstrap_sample_chart(tree_view, plane, marker)
    return make_plotly_figure(chart)


@validate_arguments
def plot_out_of_bag(
    model: Model, *, kind: Literal["scores", "coverage", "fractions"] = "scores", tree: int = 0
) -> go.Figure:
    """Plot the out-of-bag score or coverage as trees are added, or each tree's omitted rows.

    Parameters
    ----------
    model : Model
        From `fit` or `import_model`.
    kind : {"scores", "coverage", "fractions"}, default="scores"
        "coverage" is the fraction of rows with an out-of-bag prediction. "fractions" is the
        fraction of rows that each tree did not sample.
    tree : int, default=0
        The 0-based index of the tree that "fractions" highlights.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If the model has no known bootstrap samples, or `tree` is out of range.
    """
    tree_view = _resolve_bagged_tree(model, tree)
    if kind == "fractions":
        fractions = compute_out_of_bag_fractions(model)
        chart = bootstrap_samples.make_oob_fraction_chart(fractions, tree_view.index)
    elif kind == "coverage":
        chart = out_of_bag.make_oob_coverage_chart(get_out_of_bag_curve(model))
    else:
        chart = out_of_bag.make_oob_score_chart(model, get_out_of_bag_curve(model))
    return make_plotly_figure(chart)


@validate_arguments
def plot_bagging_methods(
    model: Model,
    *,
    kind: Literal["regions", "root_splits", "correlation", "scores"] = "regions",
    max_samples: int | float = 0.5,
    max_features: float = 0.5,
    features: FeatureNames = None,
    row: Row = None,
    window: AxisRanges = None,
) -> go.Figure:
    """Compare bagging, pasting, random features, random patches and a random forest.

    As on the page, a large table is sampled and a slow fit gets fewer trees.

    Parameters
    ----------
    model : Model
        An ensemble from `fit`. It supplies the tree count, the depth and the seed.
    kind : {"regions", "root_splits", "correlation", "scores"}, default="regions"
        Plot each method's regions, its trees' root splits, the correlation of their errors, or
        the scores of its trees and of its ensemble.
    max_samples : int or float, default=0.5
        The rows of each tree in pasting and random patches.
    max_features : float, default=0.5
        The fraction of the columns of each tree in random features and random patches.
    features, row, window : optional
        The axes, the point that fixes the other features and the ranges, as in `plot_boundary`.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If `model` is a single tree, or another argument is invalid.
    """
    if not model.spec.is_ensemble:
        raise InputError("plot_bagging_methods needs an ensemble, such as a random_forest.")
    plane = resolve_plane(model.problem, features, resolve_point(model.problem, row), window)
    specs = make_method_specs(model.spec, max_samples, max_features)
    results = compare_methods(limit_rows(model.problem), specs)
    if kind == "regions":
        return make_thumbnails_figure(
            methods.make_method_regions_chart(results, plane), model.problem
        )
    return make_plotly_figure(_METHOD_CHARTS[kind](results))


def _resolve_bagged_tree(model: Model, tree: int) -> TreeView:
    if model.ensemble.in_bag_counts is None:
        raise InputError(
            "This model has no known bootstrap samples. Fit a random_forest or bagging model."
        )
    return resolve_tree(model, tree)
