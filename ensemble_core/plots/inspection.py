"""Plot functions for the charts of the Explain page."""

from typing import Any, Literal

import plotly.graph_objects as go

from ensemble_core.analysis.inspection.contributions import compute_contributions
from ensemble_core.analysis.inspection.dependence import compute_point_curve, partial_dependence
from ensemble_core.analysis.inspection.importance import importances
from ensemble_core.analysis.inspection.outputs import get_output_index
from ensemble_core.charts.inspection.contributions import make_contributions_chart
from ensemble_core.charts.inspection.dependence import make_partial_dependence_chart
from ensemble_core.charts.inspection.importance import (
    make_permutation_importance_chart,
    make_split_importance_chart,
)
from ensemble_core.experiments.inspection.noise_feature import get_noise_feature_name, with_noise
from ensemble_core.plots.arguments import Row, resolve_point
from ensemble_core.plots.figure import make_plotly_figure
from ensemble_core.training.model import Model
from ensemble_core.validation.arguments import validate_arguments


@validate_arguments
def plot_importances(
    model: Model,
    *,
    kind: Literal["permutation", "split"] = "permutation",
    rows: int | None = None,
    noise: bool = False,
) -> go.Figure:
    """Plot the result of `importances`.

    Parameters
    ----------
    model : Model
        From `fit` or `import_model`.
    kind : {"permutation", "split"}, default="permutation"
        Plot the permutation importance, or the impurity decrease or gain of the splits.
    rows : int, optional
        Permute only the first `rows` validation rows; by default, all.
    noise : bool, default=False
        Whether to refit with a feature of pure noise, as `with_noise` does, and highlight it.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If `rows` is below 2.
    """
    noise_feature = get_noise_feature_name(model.problem) if noise else None
    result = importances(with_noise(model) if noise else model, rows=rows)
    if kind == "split":
        return make_plotly_figure(make_split_importance_chart(result, noise_feature))
    chart = make_permutation_importance_chart(model.problem, result, noise_feature)
    return make_plotly_figure(chart)


@validate_arguments
def plot_partial_dependence(
    model: Model, feature: str, *, label: Any = None, row: Row = None
) -> go.Figure:
    """Plot the result of `partial_dependence`, over the curves of single rows.

    Parameters
    ----------
    model : Model
        From `fit` or `import_model`.
    feature : str
        The name of the feature to vary.
    label : class label, optional
        The class whose output is plotted. By default, the last class.
    row : int, Series, DataFrame or dict, optional
        A point whose own curve is highlighted, as in `plot_votes`.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If `feature`, `label` or `row` is unknown.
    """
    dependence = partial_dependence(model, feature, label=label)
    highlighted = None
    if row is not None:
        point = resolve_point(model.problem, row)
        curve = compute_point_curve(model, dependence, point.feature_values)
        highlighted = point.description, curve
    return make_plotly_figure(make_partial_dependence_chart(model.problem, dependence, highlighted))


@validate_arguments
def plot_shap_values(model: Model, row: Row = None, *, label: Any = None) -> go.Figure:
    """Plot the result of `shap_values` as a waterfall.

    Parameters
    ----------
    model : Model
        From `fit` or `import_model`.
    row : int, Series, DataFrame or dict, optional
        The point to show, as in `plot_votes`. By default, a typical row.
    label : class label, optional
        The class to explain. By default, the predicted class.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If `label` is not a class, or `row` is invalid for `plot_votes`.
    """
    point = resolve_point(model.problem, row)
    output_index = None if label is None else get_output_index(model, label)
    contributions = compute_contributions(model, point.feature_values, output_index)
    chart = make_contributions_chart(model.problem, contributions, point.description)
    return make_plotly_figure(chart)
