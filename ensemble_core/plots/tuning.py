"""Plot functions for the charts of the Sweeps page, and for comparisons of models."""

from collections.abc import Iterable
from typing import Any, Literal

import plotly.graph_objects as go

from ensemble_core.charts.comparison.model_comparison import (
    make_comparison_regions_chart,
    make_comparison_scores_chart,
)
from ensemble_core.charts.tuning.curves import (
    make_learning_curve_chart,
    make_validation_curve_chart,
)
from ensemble_core.charts.tuning.grids import make_grid_search_chart, make_heatmap_chart
from ensemble_core.errors import InputError
from ensemble_core.experiments.comparison.model_comparison import (
    Comparison,
    ComparisonResult,
    select_candidates,
)
from ensemble_core.experiments.results import run_to_completion
from ensemble_core.experiments.tuning.learning_curve import LearningCurve
from ensemble_core.experiments.tuning.sweep import SweepResult
from ensemble_core.plots.arguments import (
    AxisRanges,
    FeatureNames,
    Row,
    resolve_plane,
    resolve_point,
)
from ensemble_core.plots.figure import make_plotly_figure, make_thumbnails_figure
from ensemble_core.problems.problem import Problem
from ensemble_core.training.families import make_spec
from ensemble_core.training.model import Model
from ensemble_core.validation.arguments import validate_arguments

_GRID_HEIGHT = 400


@validate_arguments
def plot_sweep(
    result: SweepResult, *, kind: Literal["curve", "heatmap", "grid"] | None = None
) -> go.Figure:
    """Plot the scores of a grid search.

    Parameters
    ----------
    result : SweepResult
        From `sweep`.
    kind : {"curve", "heatmap", "grid"}, optional
        A validation curve of one parameter, a heatmap of two, or each combination's score against
        its leaf count. By default, the first that suits the grid.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If `kind` needs another number of swept parameters.
    """
    parameter_count = len(result.sweep.grid)
    default_kind = {1: "curve", 2: "heatmap"}.get(parameter_count, "grid")
    if kind == "grid" or (kind is None and default_kind == "grid"):
        return make_plotly_figure(make_grid_search_chart(result, _GRID_HEIGHT))
    if kind not in (None, default_kind):
        raise InputError(
            f"kind={kind!r} does not suit {parameter_count} swept parameters. Use {default_kind!r}."
        )
    make_chart = make_validation_curve_chart if parameter_count == 1 else make_heatmap_chart
    return make_plotly_figure(make_chart(result))


@validate_arguments
def plot_learning_curve(
    problem: Problem,
    family: str,
    folds: int | None = 5,
    *,
    metric: str | None = None,
    out_of_bag: bool = False,
    **parameters: Any,
) -> go.Figure:
    """Plot the result of `learning_curve`: the scores by training set size.

    Parameters
    ----------
    problem, family, folds, metric, **parameters
        As in `learning_curve`.
    out_of_bag : bool, default=False
        Whether to also plot out-of-bag scores, for models that have them.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If an argument is invalid for `learning_curve`.
    """
    spec = make_spec(family, problem.task, **parameters)
    curve = LearningCurve(problem, spec, problem.get_metric(metric), folds, out_of_bag)
    return make_plotly_figure(make_learning_curve_chart(curve, run_to_completion(curve.trials)))


@validate_arguments
def plot_comparison(result: ComparisonResult) -> go.Figure:
    """Plot each model's score on each split, with its mean and 95% interval.

    Parameters
    ----------
    result : ComparisonResult
        From `compare`.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If `result` is not a `ComparisonResult`.
    """
    return make_plotly_figure(make_comparison_scores_chart(result))


@validate_arguments
def plot_boundaries(
    problem: Problem,
    models: Iterable[str | Model] | None = None,
    *,
    random_state: int | None = 0,
    features: FeatureNames = None,
    row: Row = None,
    window: AxisRanges = None,
) -> go.Figure:
    """Plot the decision regions of several models side by side.

    Parameters
    ----------
    problem, models, random_state
        As in `compare`. Each model is fitted once, to the problem's training rows.
    features, row, window : optional
        The axes, the point that fixes the other features and the ranges, as in `plot_boundary`.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If an argument is invalid for `compare` or `plot_boundary`, or a model omits features.
    """
    plane = resolve_plane(problem, features, resolve_point(problem, row), window)
    candidates = select_candidates(problem, models, random_state)
    if any(candidate.features for candidate in candidates):
        raise InputError("Every model needs all of the problem's features. Use plot_boundary.")
    comparison = Comparison(candidates, [problem], problem.get_metric())
    result = ComparisonResult(comparison, run_to_completion(comparison))
    return make_thumbnails_figure(make_comparison_regions_chart(result, plane), problem)
