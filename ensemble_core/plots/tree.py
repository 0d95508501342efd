"""Plot functions for the charts of the Tree page."""

import math
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import plotly.graph_objects as go

from ensemble_core.analysis.tree.criteria import CLASS_IMPURITIES, REGRESSION_IMPURITIES
from ensemble_core.analysis.tree.node_splits import NodeSplits, get_default_impurity
from ensemble_core.analysis.tree.pruning import get_pruning_path
from ensemble_core.analysis.tree.splits import Split, evaluate_split
from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.charts.base.plane import PLANE_HEIGHT
from ensemble_core.charts.tree import gains
from ensemble_core.charts.tree.diagram import make_tree_diagram, make_tree_diagram_chart
from ensemble_core.charts.tree.pruning import make_pruning_scores_chart, make_pruning_size_chart
from ensemble_core.charts.tree.regions import make_leaf_regions_chart, make_node_region_chart
from ensemble_core.errors import InputError
from ensemble_core.plots.arguments import (
    AxisRanges,
    FeatureNames,
    Row,
    get_feature_index,
    parse_feature_value,
    resolve_plane,
    resolve_point,
    resolve_tree,
    validate_index,
)
from ensemble_core.plots.figure import make_plotly_figure
from ensemble_core.training.model import Model, fit_spec
from ensemble_core.trees.tree import LEAF
from ensemble_core.validation.arguments import validate_arguments

_MAX_DEFAULT_LEAF_COUNT = 64


@validate_arguments
def plot_tree(
    model: Model, tree: int = 0, *, row: Row = None, node: int | None = None, top_node: int = 0
) -> go.Figure:
    """Plot the diagram of one tree, with the path of one point.

    Subtrees that do not fit are collapsed. Pass one's node number as `top_node` to expand it.

    Parameters
    ----------
    model : Model
        From `fit` or `import_model`.
    tree : int, default=0
        The 0-based index of the tree.
    row : int, Series, DataFrame or dict, optional
        The point to show, as in `plot_votes`. By default, a typical row.
    node : int, optional
        A node to highlight and keep visible. By default, `top_node`.
    top_node : int, default=0
        The node at the top of the diagram; the root is 0.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If `tree` or a node is out of range, or `row` is invalid for `plot_votes`.
    """
    tree_view = resolve_tree(model, tree, node or 0)
    validate_index("top_node", top_node, len(tree_view.tree.left))
    node = top_node if node is None else node
    point = resolve_point(model.problem, row)
    leaf = tree_view.find_leaf(point.feature_values)
    diagram = make_tree_diagram(tree_view, leaf, top_node, node)
    return make_plotly_figure(make_tree_diagram_chart(tree_view, diagram, node, point.description))


@validate_arguments
def plot_node_region(
    model: Model,
    tree: int = 0,
    node: int = 0,
    *,
    features: FeatureNames = None,
    row: Row = None,
    window: AxisRanges = None,
) -> go.Figure:
    """Plot one tree's regions, with a node's region outlined and its rows enlarged.

    Parameters
    ----------
    model : Model
        From `fit` or `import_model`.
    tree : int, default=0
        The 0-based index of the tree.
    node : int, default=0
        The node's number in the library's tree; the root is 0.
    features, row, window : optional
        The axes, the point that fixes the other features and the ranges, as in `plot_boundary`.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If `tree` or `node` is out of range, or another argument is invalid for `plot_boundary`.
    """
    tree_view = resolve_tree(model, tree, node)
    point = resolve_point(model.problem, row)
    plane = resolve_plane(model.problem, features, point, window)
    marker = point.make_marker(model.problem, plane)
    return make_plotly_figure(make_node_region_chart(tree_view, plane, node, marker, PLANE_HEIGHT))


@validate_arguments
def plot_leaf_regions(
    model: Model,
    tree: int = 0,
    leaves: Iterable[int] | None = None,
    *,
    features: FeatureNames = None,
    row: Row = None,
    window: AxisRanges = None,
) -> go.Figure:
    """Plot one tree's regions, with its leaves outlined and numbered.

    Parameters
    ----------
    model : Model
        From `fit` or `import_model`.
    tree : int, default=0
        The 0-based index of the tree.
    leaves : list of int, optional
        The node numbers of the leaves to outline. By default, the first 64.
    features, row, window : optional
        The axes, the point that fixes the other features and the ranges, as in `plot_boundary`.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If one of `leaves` is not a leaf, or another argument is invalid for `plot_node_region`.
    """
    tree_view = resolve_tree(model, tree)
    all_leaves = np.flatnonzero(tree_view.tree.left == LEAF).tolist()
    leaves = all_leaves[:_MAX_DEFAULT_LEAF_COUNT] if leaves is None else list(leaves)
    if not leaves or not all(leaf in all_leaves for leaf in leaves):
        raise InputError(f"leaves must be leaf numbers, such as {all_leaves[:5]}; got {leaves}.")
    point = resolve_point(model.problem, row)
    plane = resolve_plane(model.problem, features, point, window)
    marker = point.make_marker(model.problem, plane)
    chart = make_leaf_regions_chart(tree_view, plane, leaves, marker, PLANE_HEIGHT)
    return make_plotly_figure(chart)


@validate_arguments
def plot_split_gains(
    model: Model,
    tree: int = 0,
    node: int = 0,
    *,
    feature: str | None = None,
    value: Any = None,
    impurity: str | None = None,
) -> go.Figure:
    """Plot the best gain of each feature at a node, or the gain of each split on one feature.

    Parameters
    ----------
    model : Model
        From `fit` or `import_model`.
    tree : int, default=0
        The 0-based index of the tree.
    node : int, default=0
        The node's number in the library's tree; the root is 0.
    feature : str, optional
        Plot the gain by threshold or by category of this feature.
    value : float or category, optional
        The split of `feature` to mark; NaN is the split on missingness. By default, the tree's own
        split or else the best.
    impurity : str, optional
        "gini" or "entropy" for classes; by default, the tree's own. A boosted tree ignores it.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If `model` is imported, an argument is invalid, or the node's rows allow no split.
    """
    if model.spec.is_imported:
        raise InputError(
            "Gains need the rows that the tree was grown on, which are unknown for an imported "
            "model. Train a similar model with fit."
        )
    tree_view = resolve_tree(model, tree, node)
    impurities = CLASS_IMPURITIES if model.problem.classes else REGRESSION_IMPURITIES
    impurity = impurity or get_default_impurity(tree_view)
    if impurity not in impurities:
        raise InputError(f"impurity must be one of {', '.join(impurities)}; got {impurity!r}.")
    node_splits = NodeSplits(tree_view, node, impurity)
    if not (node_splits.actual_split or node_splits.best_split):
        raise InputError(f"There is no gain to plot. {node_splits.explanation}")
    if feature is None:
        if value is not None:
            raise InputError(f"value={value!r} needs the feature that it belongs to.")
        return make_plotly_figure(gains.make_feature_gains_chart(node_splits))
    feature_index = get_feature_index(model.problem, feature)
    split = _resolve_split(node_splits, feature_index, value)
    if model.problem.encoding.features[feature_index].is_category:
        return make_plotly_figure(gains.make_category_gains_chart(node_splits, split))
    return make_plotly_figure(gains.make_threshold_gains_chart(node_splits, split))


@validate_arguments
def plot_pruning(
    model: Model, tree: int = 0, *, kind: Literal["scores", "size"] = "scores"
) -> go.Figure:
    """Plot the cost-complexity pruning path of one tree, marking the model's `ccp_alpha`.

    Parameters
    ----------
    model : Model
        From `fit`. Its settings are used to train further models.
    tree : int, default=0
        The 0-based index of the tree.
    kind : {"scores", "size"}, default="scores"
        Plot the training and validation scores, or the leaf count.

    Returns
    -------
    plotly.graph_objects.Figure

    Raises
    ------
    InputError
        If the model has no `ccp_alpha`, or `tree` is out of range.
    """
    validate_index("tree", tree, len(model.ensemble.trees))
    unpruned = TreeView(fit_spec(model.problem, model.spec.with_params(ccp_alpha=0.0)), tree)
    path = get_pruning_path(unpruned)
    alpha = model.spec.values["ccp_alpha"]
    if kind == "size":
        return make_plotly_figure(make_pruning_size_chart(path, alpha))
    return make_plotly_figure(make_pruning_scores_chart(unpruned, path, alpha))


def _resolve_split(node_splits: NodeSplits, feature_index: int, value: Any) -> Split:
    encoding = node_splits.tree_view.problem.encoding
    feature = encoding.features[feature_index]
    column = int(encoding.column_offsets[feature_index])
    samples = node_splits.node_samples
    if value is None:
        first_split = evaluate_split(samples, column, 0.5 if feature.is_category else math.inf)
        return node_splits.suggest_split(feature.name) or first_split
    number = parse_feature_value(feature, value)
    if feature.is_category:
        if math.isnan(number):
            raise InputError(f"value must be a category of {feature.name}; got {value!r}.")
        return evaluate_split(samples, column + int(number), 0.5)
    if math.isnan(number):
        return evaluate_split(samples, column, math.inf, False)
    return node_splits.evaluate_threshold(column, number)
