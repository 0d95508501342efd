"""The leaves and samples under each node, vectorized by level so that large trees are fast."""

from dataclasses import dataclass

import numpy as np

from ensemble_core.trees.tree import LEAF, Tree


@dataclass(frozen=True, eq=False)
class SubtreeIndex:
    """The depth, leaf range and samples of each node.

    Leaves are ranked from left to right, so the leaves under a node have consecutive ranks.
    """

    depth: np.ndarray
    leaf_counts: np.ndarray  # number of leaves under each node
    first_leaf_ranks: np.ndarray  # the rank of each node's leftmost leaf
    sample_indices: np.ndarray  # the tree's in-bag samples, sorted by the rank of their leaf
    leaf_offsets: np.ndarray  # each rank's offset in `sample_indices`, then the total count

    def get_sample_indices(self, node: int) -> np.ndarray:
        """Return the indices of the in-bag samples that reach `node`."""
        rank = self.first_leaf_ranks[node]
        return self.sample_indices[
            self.leaf_offsets[rank] : self.leaf_offsets[rank + self.leaf_counts[node]]
        ]


def make_subtree_index(
    tree: Tree, sample_indices: np.ndarray, leaf_indices: np.ndarray
) -> SubtreeIndex:
    """Build the index of `tree`. `leaf_indices` holds the leaf of each of `sample_indices`."""
    leaf_counts = compute_subtree_sums(tree, (tree.left == LEAF).astype(np.int32))
    depth, first_leaf_ranks = np.zeros((2, len(leaf_counts)), np.int32)
    for level, internal_nodes in enumerate(list_internal_levels(tree), 1):
        left = tree.left[internal_nodes]
        right = tree.right[internal_nodes]
        depth[left] = depth[right] = level
        first_leaf_ranks[left] = first_leaf_ranks[internal_nodes]
        first_leaf_ranks[right] = first_leaf_ranks[internal_nodes] + leaf_counts[left]
    ranks = first_leaf_ranks[leaf_indices]
    offsets = np.concatenate([[0], np.bincount(ranks, minlength=tree.n_leaves).cumsum()])
    return SubtreeIndex(
        depth, leaf_counts, first_leaf_ranks, sample_indices[np.argsort(ranks)], offsets
    )


def list_internal_levels(tree: Tree) -> list[np.ndarray]:
    """Return the indices of the internal nodes, one array per level, starting at the root."""
    levels = []
    nodes = np.zeros(1, np.intp)
    while len(internal_nodes := nodes[tree.left[nodes] != LEAF]):
        levels.append(internal_nodes)
        nodes = np.concatenate([tree.left[internal_nodes], tree.right[internal_nodes]])
    return levels


def compute_subtree_sums(tree: Tree, leaf_values: np.ndarray) -> np.ndarray:
    """Return, for each node, the sum over its leaves of `leaf_values`, which is indexed by node."""
    sums = leaf_values.copy()
    for internal_nodes in reversed(list_internal_levels(tree)):
        sums[internal_nodes] = sums[tree.left[internal_nodes]] + sums[tree.right[internal_nodes]]
    return sums
