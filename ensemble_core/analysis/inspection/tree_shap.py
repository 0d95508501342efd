"""Exact path-dependent TreeSHAP for one row, vectorized over many trees.

On the path to a leaf, let z be the fraction of training weight that satisfies a feature's split
conditions, and o be 1 if the row satisfies them too. The leaf contributes to feature i its value
times

    (o_i - z_i) * integral over t from 0 to 1 of the product over j != i of (o_j t + z_j (1 - t)).

The integrand is a polynomial, so Gauss-Legendre quadrature is exact. Products propagate down the
trees and sums propagate back up, so the cost is linear in the number of nodes. The method is known
as Linear TreeSHAP.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy.special import roots_sh_legendre

from ensemble_core.trees.tree import LEAF, Tree, compute_node_offsets

_BATCH_NODE_COUNT = 40_000


@dataclass(frozen=True, eq=False)
class _Level:
    """The children of one level's splits: all left children, then all right children."""

    split_indices: np.ndarray  # indices of the parents in the previous level
    nodes: np.ndarray
    feature_indices: np.ndarray  # the feature that the parent tests
    weight_fractions: np.ndarray  # relative to the parent's weight
    z_before: np.ndarray  # z of that feature, on the path above the parent
    o_before: np.ndarray
    o: np.ndarray


def compute_tree_shap(
    trees: Sequence[Tree],
    values: Sequence[np.ndarray],
    column_feature_indices: np.ndarray,
    row: np.ndarray,
) -> tuple[float, np.ndarray]:
    """Compute the SHAP values of the sum of the trees' outputs for one row.

    Parameters
    ----------
    trees : sequence of Tree
    values : sequence of ndarray
        For each tree, the output of each node.
    column_feature_indices : ndarray of shape (columns,)
        The feature of each matrix column, so that several columns can act as one feature.
    row : ndarray of shape (columns,)
        The encoded row.

    Returns
    -------
    expected_value : float
        The expected sum of the trees' outputs.
    shap_values : ndarray of shape (features,)
    """
    expected_value = 0.0
    shap_values = np.zeros(column_feature_indices.max() + 1)
    offsets = compute_node_offsets(trees)
    for _, tree_indices in groupby(
        range(len(trees)), lambda index: offsets[index] // _BATCH_NODE_COUNT
    ):
        first, *others = tree_indices
        batch = slice(first, first + 1 + len(others))
        node_values = np.concatenate(values[batch])
        roots = offsets[batch] - offsets[first]
        levels = _make_levels(trees[batch], column_feature_indices, row)
        expected_value += _compute_expected_value(levels, node_values, roots)
        shap_values += _compute_shap_values(levels, node_values, len(roots), len(shap_values))
    return expected_value, shap_values


def _make_levels(
    trees: Sequence[Tree], column_feature_indices: np.ndarray, row: np.ndarray
) -> list[_Level]:
    offsets = compute_node_offsets(trees)
    left, right, column, weight = (
        np.concatenate([getattr(tree, name) for tree in trees])
        for name in ("left", "right", "column", "weight")
    )
    row_goes_left = np.concatenate(
        [tree.compute_goes_left(np.arange(len(tree.left)), row[tree.column]) for tree in trees]
    )
    tree_offsets = np.repeat(offsets[:-1], np.diff(offsets))
    # Indexed by node, for the feature that its parent tests. The last entry is a sentinel for a
    # feature that the path has not tested.
    z = np.ones(len(left) + 1)
    o = np.ones(len(left) + 1, bool)
    nodes = offsets[:-1]
    levels = []
    path = np.full((len(nodes), 1), -1)
    path_features = np.full((len(nodes), 1), -1)  # like `path`, deepest node first
    while len(split_indices := np.flatnonzero(left[nodes] != LEAF)):
        parents = nodes[split_indices]
        path = path[split_indices]
        path_features = path_features[split_indices]
        features = column_feature_indices[column[parents]]
        is_same = path_features == features[:, None]
        is_same[:, -1] = True
        previous_nodes = np.tile(path[np.arange(len(split_indices)), is_same.argmax(axis=1)], 2)
        goes_left = row_goes_left[parents]
        children = tree_offsets[parents] + np.array([left[parents], right[parents]])
        weights = np.maximum(weight[children], np.finfo(float).tiny)
        nodes = children.ravel()
        fractions = (weights / weights.sum(axis=0)).ravel()
        z[nodes] = z[previous_nodes] * fractions
        o[nodes] = o[previous_nodes] & np.concatenate([goes_left, ~goes_left])
        features = np.tile(features, 2)
        levels.append(
            _Level(
                split_indices,
                nodes,
                features,
                fractions,
                z[previous_nodes],
                o[previous_nodes],
                o[nodes],
            )
        )
        path = np.column_stack([nodes, np.tile(path, (2, 1))])
        path_features = np.column_stack([features, np.tile(path_features, (2, 1))])
    return levels


def _compute_expected_value(
    levels: list[_Level], node_values: np.ndarray, roots: np.ndarray
) -> float:
    means = node_values.copy()
    parent_levels = [roots, *(level.nodes for level in levels)]
    for level, nodes in reversed(list(zip(levels, parent_levels, strict=False))):
        means[nodes[level.split_indices]] = (
            (means[level.nodes] * level.weight_fractions).reshape(2, -1).sum(axis=0)
        )
    return float(means[roots].sum())


def _compute_shap_values(
    levels: list[_Level], node_values: np.ndarray, tree_count: int, feature_count: int
) -> np.ndarray:
    points, weights = roots_sh_legendre(min(len(levels), feature_count) // 2 + 1)
    t = points[:, None]
    products = np.ones((len(t), tree_count))
    level_terms = []
    for level in levels:
        # Once the row fails a condition on a feature, later ones only scale the product.
        z_before = np.where(level.o_before, level.z_before, 1)
        z = np.maximum(z_before * level.weight_fractions, np.finfo(float).tiny)
        old_factor = level.o_before * t + z_before * (1 - t)
        new_factor = level.o * t + z * (1 - t)
        products = np.tile(products[:, level.split_indices], 2) * (new_factor / old_factor)
        coefficients = (level.o - z) / new_factor - (level.o_before - z_before) / old_factor
        level_terms.append((level, products * node_values[level.nodes], coefficients))
    shap_values = np.zeros(feature_count)
    for depth in reversed(range(len(level_terms))):
        level, sums, coefficients = level_terms[depth]
        shap_values += np.bincount(
            level.feature_indices, weights @ (sums * coefficients), feature_count
        )
        if depth:
            level_terms[depth - 1][1][:, level.split_indices] = np.add(*np.hsplit(sums, 2))
    return shap_values
