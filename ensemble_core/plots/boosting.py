"""Plot functions for the charts of the Boosting page."""

from collections.abc import Iterable
from typing import Any, Literal

import plotly.graph_objects as go

from ensemble_core.analysis.boosting.losses import compute_loss_curves
from ensemble_core.analysis.boosting.round_summary import (
    find_largest_residual_class,
    list_scored_classes,
    summarize_round,
)
from ensemble_core.analysis.inspection.outputs import get_output_index
from ensemble_core.charts.boosting.losses import make_learning_rates_chart, make_loss_chart
from ensemble_core.charts.boosting.outlier import (
    make_outlier_fits_chart,
    make_pseudo_residuals_chart,
)
from ensemble_core.charts.boosting.rounds import make_round_chart
from ensemble_core.errors import InputError
from ensemble_core.experiments.boosting import outlier
from ensemble_core.experiments.boosting.learning_rates import DEFAULT_RATES, compare_learning_rates
from ensemble_core.plots.arguments import (
    AxisRanges,
    FeatureNames,
    Row,
    resolve_plane,
    resolve_point,
    validate_range,
)
from ensemble_core.plots.figure import make_plotly_figure
from ensemble_core.training.model import Model
from ensemble_core.validation.arguments import validate_arguments

_ROUND_HEIGHT = 560


@validate_arguments
def plot_round(
    model: Model,
    round_number: int = 1,
    *,
    label: Any = None,
    features: FeatureNames = None,
    row: Row = None,
    window: AxisRanges = None,
) -> go.Figure:
    """Plot one boosting round: the model before, its residuals or weights, the tree and the result.

    Parameters
    ----------
    model : Model
        From `fit` or `import_model`.
    round_number : int, default=1
        The round, counted from 1.
    label : class label, optional
        The class whose tree is shown, if a round has one tree per class. By default, the class
        with the largest residuals.
    features, row, window : optional
        The axes, the point that fixes the other features and the ranges, as in `plot_boundary`.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If `model` is not boosted, or another argument is invalid.
    """
    _validate_boosted(model)
    validate_range("round_number", round_number, 1, model.fitted_round_count)
    class_index = None if label is None else get_output_index(model, label)
    if not list_scored_classes(model):
        class_index = None
    elif class_index is None:
        class_index = find_largest_residual_class(model)
    summary = summarize_round(model, round_number, class_index)
    point = resolve_point(model.problem, row)
    plane = resolve_plane(model.problem, features, point, window)
    marker = point.make_marker(model.problem, plane)
    return make_plotly_figure(make_round_chart(model, plane, summary, marker, _ROUND_HEIGHT))


@validate_arguments
def plot_loss(model: Model) -> go.Figure:
    """Plot a boosted model's loss after each round.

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
        If `model` is not boosted.
    """
    _validate_boosted(model)
    return make_plotly_figure(make_loss_chart(compute_loss_curves(model)))


@validate_arguments
def plot_learning_rates(model: Model, rates: Iterable[float] = DEFAULT_RATES) -> go.Figure:
    """Plot the loss after each round, for the model's own learning rate and for others.

    Parameters
    ----------
    model : Model
        From `fit`. Its settings are used to train further models.
    rates : list of float, default=(0.03, 0.1, 0.3, 1.0)
        The other learning rates.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If `model` is imported or not boosted, or a rate is not a number above 0.
    """
    _validate_boosted(model)
    if model.spec.is_imported:
        raise InputError("Other rates need a refit, which an imported model does not allow.")
    losses_by_rate = compare_learning_rates(model.problem, model.spec, rates)
    return make_plotly_figure(make_learning_rates_chart(losses_by_rate))


@validate_arguments
def plot_outlier_losses(
    shift: float = outlier.DEFAULT_OUTLIER_SHIFT,
    round_count: int = outlier.DEFAULT_ROUND_COUNT,
    *,
    kind: Literal["fits", "residuals"] = "fits",
) -> go.Figure:
    """Plot gradient boosting on a cosine with one outlier, under squared, absolute and Huber loss.

    Parameters
    ----------
    shift : float, default=4.0
        How far the outlier is raised, from 0 to 10.
    round_count : int, default=30
        The number of completed rounds, from 0 to 100.
    kind : {"fits", "residuals"}, default="fits"
        Plot the predictions, or the pseudo-residuals that the next tree is fitted to.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If an argument is out of range.
    """
    validate_range("shift", shift, 0, outlier.MAX_OUTLIER_SHIFT)
    validate_range("round_count", round_count, 0, outlier.MAX_ROUND_COUNT)
    make_chart = make_outlier_fits_chart if kind == "fits" else make_pseudo_residuals_chart
    return make_plotly_figure(make_chart(outlier.fit_with_outlier(float(shift), round_count)))


def _validate_boosted(model: Model) -> None:
    if not model.ensemble.is_boosted:
        raise InputError(f"{model.spec.family.label} does not boost. Fit xgboost, for example.")
