"""scikit-learn's cost-complexity pruning path, with scores, computed from one unpruned tree."""

import heapq
from dataclasses import dataclass

import numpy as np

from ensemble_core.analysis.tree.subtree_index import compute_subtree_sums, list_internal_levels
from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.trees.tree import LEAF, Tree

_ALPHA_TOLERANCE = 1e-9  # relative; closer alphas differ only by rounding error


@dataclass(frozen=True, eq=False)
class PruningPath:
    """The sequence of pruned trees. Arrays have one entry per step.

    Step `i` is the tree for any `ccp_alpha` from `alphas[i]` up to `alphas[i + 1]`. Step 0 is the
    unpruned tree. The field names are also the column names of the pruning chart's table.
    """

    alphas: np.ndarray
    leaves: np.ndarray  # leaf counts
    training: np.ndarray  # accuracy or R2 on the tree's own bootstrap sample
    validation: np.ndarray  # NaN without validation rows

    def find_step(self, alpha: float) -> int:
        """Return the index of the step that `ccp_alpha=alpha` produces."""
        return int(np.searchsorted(self.alphas, alpha, side="right")) - 1

    def choose_alpha(self, step: int) -> float:
        """Return a `ccp_alpha` with few digits that lies well inside the interval of `step`."""
        if step == 0:
            return 0.0
        low = self.alphas[step]
        high = self.alphas[step + 1] if step + 1 < len(self.alphas) else 2 * low
        midpoints = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 18))
        return next(
            value for value in midpoints if abs(value - (low + high) / 2) < (high - low) / 2.5
        )

    @property
    def best_step(self) -> int | None:
        """The step of the smallest tree with the best validation score; None without one."""
        if np.isnan(self.validation[0]):
            return None
        return int(np.flatnonzero(self.validation >= self.validation.max() - 1e-12)[-1])


def get_pruning_path(tree_view: TreeView) -> PruningPath:
    """Return the cached pruning path of the tree."""
    return get_or_compute((*tree_view.key, "pruning path"), lambda: _compute_path(tree_view))


def _compute_path(tree_view: TreeView) -> PruningPath:
    tree = tree_view.tree
    problem = tree_view.problem
    internal_nodes = np.flatnonzero(tree.left != LEAF)
    alphas = _compute_effective_alphas(tree)[internal_nodes]
    order = np.argsort(alphas)
    internal_nodes = internal_nodes[order]
    alphas = np.maximum(alphas[order], 1e-12 * alphas.max(initial=1e-200))
    is_last = np.diff(alphas, append=np.inf) > _ALPHA_TOLERANCE * alphas
    pruned_counts = np.concatenate([[0], np.flatnonzero(is_last) + 1])

    def compute_scores(weights: np.ndarray) -> np.ndarray:
        if np.count_nonzero(weights) < (1 if problem.classes else 2):
            return np.full(len(pruned_counts), np.nan)
        node_losses, reference_loss = _compute_losses_as_leaves(tree_view, weights)
        loss_increases = (
            node_losses[internal_nodes]
            - node_losses[tree.left[internal_nodes]]
            - node_losses[tree.right[internal_nodes]]
        )
        total_losses = (
            node_losses[tree.left == LEAF].sum()
            + np.concatenate([[0], loss_increases.cumsum()])[pruned_counts]
        )
        return 1 - total_losses / reference_loss if reference_loss else (total_losses < 1e-12) * 1.0

    is_validation = np.arange(len(problem.y)) >= problem.n_train
    return PruningPath(
        np.concatenate([[0], alphas[is_last]]),
        tree.n_leaves - pruned_counts,
        compute_scores(np.pad(tree_view.sample_weights, (0, problem.n_validation))),
        compute_scores(
            is_validation if problem.weights is None else is_validation * problem.weights
        ),
    )


def _compute_effective_alphas(tree: Tree) -> np.ndarray:
    """Return, for each internal node, the smallest alpha at which its split is pruned.

    A split's alpha is its impurity decrease per leaf added. A descendant with a higher alpha is
    pruned no later than its ancestor, so the two are pooled. This takes one pass over the tree,
    whereas weakest-link pruning takes one pass per pruned node.
    """
    cost = tree.weight / tree.weight[0] * np.asarray(tree.impurity)
    decreases = (cost - cost[tree.left] - cost[tree.right]).tolist()
    left = tree.left.tolist()
    right = tree.right.tolist()
    levels = list_internal_levels(tree)
    alphas: np.ndarray = np.zeros(len(left))
    # Entries are (negated mean decrease per split, number of pooled splits).
    heaps: dict[int, list[tuple[float, int]]] = {}
    for level in reversed(levels):
        for node in level.tolist():
            heap = heaps.pop(left[node], [])
            smaller_heap = heaps.pop(right[node], [])
            if len(heap) < len(smaller_heap):
                heap, smaller_heap = smaller_heap, heap
            for pool in smaller_heap:
                heapq.heappush(heap, pool)
            decrease = decreases[node]
            split_count = 1
            while heap and -heap[0][0] * split_count >= decrease:
                negated_mean, pooled_count = heapq.heappop(heap)
                decrease = decrease - negated_mean * pooled_count
                split_count = split_count + pooled_count
            heapq.heappush(heap, (-decrease / split_count, split_count))
            alphas[node] = decrease / split_count
            heaps[node] = heap
    for level in levels[1:]:
        # Without these annotations, mypy takes a minute to resolve the overloads of np.minimum.
        node_alphas: np.ndarray = alphas[level]
        parent_alphas: np.ndarray = alphas[tree.parent[level]]
        alphas[level] = np.minimum(node_alphas, parent_alphas)
    return alphas


def _compute_losses_as_leaves(tree_view: TreeView, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Return each node's loss if it were a leaf, and the loss that corresponds to a score of 0.

    The loss is the weighted count of misclassified rows, or the weighted sum of squared errors.
    """
    tree = tree_view.tree
    y = tree_view.problem.y
    node_count = len(tree_view.tree.left)
    leaf_indices = tree_view.model.leaf_indices[tree_view.index].astype(np.intp)
    if class_count := len(tree_view.problem.classes):
        leaf_counts = np.bincount(leaf_indices * class_count + y, weights, node_count * class_count)
        counts = compute_subtree_sums(tree, leaf_counts.reshape(node_count, class_count))
        correct_counts = counts[np.arange(node_count), tree.value.argmax(axis=1)]
        return counts.sum(axis=1) - correct_counts, float(weights.sum())
    center = np.average(y, weights=weights)
    count, total, squares = (
        compute_subtree_sums(
            tree, np.bincount(leaf_indices, weights * (y - center) ** power, node_count)
        )
        for power in range(3)
    )
    prediction = tree.value[:, 0] - center
    return squares - 2 * prediction * total + count * prediction**2, float(squares[0])
