"""Estimate a fit's time and memory, for scheduling, resource limits and progress bars."""

import math

from ensemble_core.problems.problem import Problem
from ensemble_core.training.families import Booster, ModelSpec


def estimate_fit_seconds(problem: Problem, spec: ModelSpec) -> float:
    """Estimate the duration of fitting `spec` to `problem`, in seconds."""
    row_count = _estimate_sample_size(problem, spec)
    depth = _estimate_depth(problem, spec)
    column_count = int(problem.encoding.column_offsets[-1])
    if spec.family.booster is Booster.HISTOGRAM:
        min_leaf_size = spec.values["min_samples_leaf"]
        leaf_count = min(
            2**depth, spec.values["max_leaf_nodes"] or math.inf, row_count / min_leaf_size
        )
        seconds_per_tree = (
            4e-4 + leaf_count * (7e-5 + 2e-6 * column_count) + 4e-9 * row_count * column_count
        )
    elif spec.family.booster is Booster.XGBOOST:
        seconds_per_tree = (
            2e-4
            + 1.5e-9 * row_count * column_count * depth
            + 2e-7 * column_count * 2 ** min(depth, 6)
        )
    else:
        max_features = spec.values.get("max_features") or 1.0
        max_features = (
            math.sqrt(column_count)
            if isinstance(max_features, str)
            else _resolve_count(max_features, column_count)
        )
        is_forest = "bootstrap" in spec.values and "bootstrap_features" not in spec.values
        seconds_per_tree = (3e-4 if is_forest else 1e-3) + 3.5e-8 * row_count * max_features * depth
    return _count_trees(problem, spec) * (seconds_per_tree + 1e-8 * len(problem.rows) * depth)


def estimate_fit_memory(problem: Problem, spec: ModelSpec) -> int:
    """Estimate the memory needed to fit `spec` to `problem`, in bytes."""
    leaf_count = min(
        _estimate_sample_size(problem, spec) * (0.15 if problem.is_classification else 0.65),
        2.0 ** min(40, spec.values["max_depth"] or 40),
        spec.values.get("max_leaf_nodes") or math.inf,
    )
    output_count = 1 if _is_gradient_boosting(spec) else max(1, len(problem.classes))
    if spec.family.booster is Booster.XGBOOST:
        leaf_count = min(leaf_count, 1000)  # later rounds find few splits with positive gain
    # Each node is stored three times: by the library, in `Tree`, and for compiled traversal.
    bytes_per_tree = 2 * leaf_count * (180 + 16 * output_count) + 3 * len(problem.rows)
    return int(
        _count_trees(problem, spec) * bytes_per_tree
        + 12 * len(problem.rows) * problem.encoding.column_offsets[-1]
    )


def _is_gradient_boosting(spec: ModelSpec) -> bool:
    return spec.family.booster is not None


def _count_trees(problem: Problem, spec: ModelSpec) -> int:
    class_count = len(problem.classes)
    return spec.round_count * (
        class_count if _is_gradient_boosting(spec) and class_count > 2 else 1
    )


def _estimate_sample_size(problem: Problem, spec: ModelSpec) -> float:
    return _resolve_count(spec.values.get("max_samples") or 1.0, problem.n_train)


def _estimate_depth(problem: Problem, spec: ModelSpec) -> float:
    return min(spec.values["max_depth"] or math.inf, 1.2 * math.log2(problem.n_train + 1))


def _resolve_count(count_or_fraction: float, total: int) -> float:
    return count_or_fraction if isinstance(count_or_fraction, int) else count_or_fraction * total
