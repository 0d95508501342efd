"""Plot functions for the charts of the Boundary and Votes pages."""

import plotly.graph_objects as go

from ensemble_core.analysis.prediction.votes import compute_votes
from ensemble_core.charts.evaluation.growth import make_staged_score_chart
from ensemble_core.charts.prediction.boundary import make_boundary_chart
from ensemble_core.charts.prediction.gallery import make_gallery_chart
from ensemble_core.charts.prediction.tally import make_staged_prediction_chart
from ensemble_core.charts.prediction.votes import make_votes_chart
from ensemble_core.plots.arguments import (
    AxisRanges,
    FeatureNames,
    Row,
    resolve_plane,
    resolve_point,
    validate_index,
    validate_range,
)
from ensemble_core.plots.figure import make_plotly_figure, make_thumbnails_figure
from ensemble_core.training.model import Model
from ensemble_core.trees.plane import DEFAULT_PIXEL_COUNT
from ensemble_core.validation.arguments import validate_arguments

_STAGED_SCORE_HEIGHT = 320
_MIN_RESOLUTION = 50
_MAX_RESOLUTION = 2000


@validate_arguments
def plot_boundary(
    model: Model,
    features: FeatureNames = None,
    *,
    row: Row = None,
    window: AxisRanges = None,
    resolution: int = DEFAULT_PIXEL_COUNT,
) -> go.Figure:
    """Plot the model's predictions over one or two features, with the rows and the mistakes.

    Parameters
    ----------
    model : Model
        From `fit` or `import_model`.
    features : str or list of str, optional
        The x axis, or the x and y axes. By default, the two most informative features.
    row : int, Series, DataFrame or dict, optional
        The point to mark, as in `plot_votes`. The features that are not on an axis are fixed at
        its values. By default, a typical row.
    window : (x min, x max, y min, y max), optional
        The ranges of numeric axes. By default, those of the data.
    resolution : int, default=400
        The number of pixels on each axis, from 50 to 2,000.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If a feature or `row` is unknown, or `window` or `resolution` is invalid.
    """
    validate_range("resolution", resolution, _MIN_RESOLUTION, _MAX_RESOLUTION)
    point = resolve_point(model.problem, row)
    plane = resolve_plane(model.problem, features, point, window).with_resolution(resolution)
    is_marked = row is not None or plane.is_slice
    marker = point.make_marker(model.problem, plane) if is_marked else None
    return make_plotly_figure(make_boundary_chart(model, plane, marker))


@validate_arguments
def plot_gallery(
    model: Model,
    features: FeatureNames = None,
    *,
    first_tree: int = 0,
    row: Row = None,
    window: AxisRanges = None,
) -> go.Figure:
    """Plot the regions of several consecutive trees as thumbnails.

    Parameters
    ----------
    model : Model
        From `fit` or `import_model`.
    first_tree : int, default=0
        The 0-based index of the first tree.
    features, row, window : optional
        The axes, the point that fixes the other features and the ranges, as in `plot_boundary`.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If `first_tree` is out of range, or another argument is invalid for `plot_boundary`.
    """
    validate_index("first_tree", first_tree, len(model.ensemble.trees))
    plane = resolve_plane(model.problem, features, resolve_point(model.problem, row), window)
    chart = make_gallery_chart(model, plane, first_tree)
    if model.spec.family.booster:  # the colors are leaf values
        return make_plotly_figure(chart)
    return make_thumbnails_figure(chart, model.problem)


@validate_arguments
def plot_staged_scores(model: Model) -> go.Figure:
    """Plot the training and validation scores as trees are added.

    Parameters
    ----------
    model : Model
        From `fit` or `import_model`.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If `model` is not a `Model`.
    """
    return make_plotly_figure(make_staged_score_chart(model, height=_STAGED_SCORE_HEIGHT))


@validate_arguments
def plot_votes(model: Model, row: Row = None) -> go.Figure:
    """Plot each tree's vote, prediction or leaf value for one point.

    Parameters
    ----------
    model : Model
        From `fit` or `import_model`.
    row : int, Series, DataFrame or dict, optional
        A 0-based index into `problem.table.frame`; one row with the table's columns, such as
        `problem.validation.iloc[0]`; or values by feature name, with the other features from a
        typical row. By default, that typical row. Charts number rows and trees from 1.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If `row` is not exactly one row, is the index of a test row or has an invalid value.
    """
    point = resolve_point(model.problem, row)
    votes = compute_votes(model, point.feature_values, point.sample_index)
    return make_plotly_figure(make_votes_chart(model.problem, votes))


@validate_arguments
def plot_staged_prediction(model: Model, row: Row = None) -> go.Figure:
    """Plot the ensemble's output for one point as trees are added.

    Parameters
    ----------
    model : Model
        From `fit` or `import_model`.
    row : int, Series, DataFrame or dict, optional
        The point to show, as in `plot_votes`. By default, a typical row.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If `row` is invalid for `plot_votes`.
    """
    point = resolve_point(model.problem, row)
    votes = compute_votes(model, point.feature_values, point.sample_index)
    return make_plotly_figure(make_staged_prediction_chart(model.problem, votes))
