"""Plot functions for the charts of the Data page."""

import plotly.graph_objects as go

from ensemble_core.charts.data_quality.columns import (
    COLUMNS_PER_PAGE,
    make_columns_chart,
    make_one_hot_chart,
    make_target_chart,
)
from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_list
from ensemble_core.plots.arguments import FeatureNames, get_feature_index
from ensemble_core.plots.figure import make_plotly_figure
from ensemble_core.problems.problem import Problem
from ensemble_core.validation.arguments import validate_arguments


@validate_arguments
def plot_target(problem: Problem) -> go.Figure:
    """Plot the target's distribution in the training and validation rows.

    Parameters
    ----------
    problem : Problem
        From `make_problem`.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If `problem` is not a `Problem`.
    """
    return make_plotly_figure(make_target_chart(problem))


@validate_arguments
def plot_columns(problem: Problem, columns: FeatureNames = None) -> go.Figure:
    """Plot the distribution of each of several columns.

    Parameters
    ----------
    problem : Problem
        From `make_problem`.
    columns : str or list of str, optional
        Names of the table's columns. By default, the first 12.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If `columns` is empty or has an unknown name.
    """
    all_names = list(problem.table.roles)
    names = [columns] if isinstance(columns, str) else columns
    names = all_names[:COLUMNS_PER_PAGE] if names is None else list(names)
    if not names or not all(name in all_names for name in names):
        raise InputError(f"columns must be among {format_list(all_names, 12)}; got {names!r}.")
    return make_plotly_figure(make_columns_chart(problem, names))


@validate_arguments
def plot_one_hot(problem: Problem, feature: str) -> go.Figure:
    """Plot the one-hot columns of a categorical feature for a few rows.

    Parameters
    ----------
    problem : Problem
        From `make_problem`.
    feature : str
        The feature's name.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If `feature` is unknown or is not one-hot encoded.
    """
    encoded_feature = problem.encoding.features[get_feature_index(problem, feature)]
    if not encoded_feature.is_category:
        raise InputError(f"{feature} reaches the model as a number, so it has no one-hot columns.")
    return make_plotly_figure(make_one_hot_chart(problem, encoded_feature))
