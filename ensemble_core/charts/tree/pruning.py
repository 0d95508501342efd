"""Charts of tree size and scores along the cost-complexity pruning path.

A click's customdata[0] is the index of the pruning step.
"""

import numpy as np
import pandas as pd

from ensemble_core.analysis.evaluation.scores import format_score, get_default_score_name
from ensemble_core.analysis.tree.pruning import PruningPath
from ensemble_core.analysis.tree.tree_view import TreeView
from ensemble_core.charts.base import theme
from ensemble_core.charts.base.chart import (
    Chart,
    Figure,
    Trace,
    make_axis,
    make_figure,
    make_line_trace,
    make_reference_line,
)
from ensemble_core.formatting.text import format_count, format_number

_MAX_STEPS = 150
_MARGIN = {"l": 60, "r": 8, "t": 26, "b": 42}


def make_pruning_scores_chart(tree_view: TreeView, path: PruningPath, alpha: float) -> Chart:
    """Build a chart of training and validation scores against ccp_alpha, marking `alpha`."""
    training_label = (
        "training" if tree_view.model.ensemble.in_bag_counts is None else "bootstrap sample"
    )
    traces = [_make_step_trace(path, path.training, training_label, theme.TRAINING)]
    caption = "There are no validation rows to measure how much pruning helps."
    if (best_step := path.best_step) is not None:
        traces.append(_make_step_trace(path, path.validation, "validation", theme.VALIDATION))
        leaf_count_text = format_count(int(path.leaves[best_step]), "leaf", "leaves")
        caption = (
            f"Validation is best with {leaf_count_text} "
            f"({format_score(path.validation[best_step])}), against "
            f"{format_score(path.validation[0])} unpruned. Click a step to prune the model to it."
        )
    fig = _make_path_figure(
        path, traces, alpha, make_axis(get_default_score_name(tree_view.problem)), 290
    )
    fig["layout"]["legend"] |= {"x": 1, "xanchor": "right"}
    return Chart(
        f"{tree_view.name}: scores as it is pruned", fig, caption, lambda: _make_path_table(path)
    )


def make_pruning_size_chart(path: PruningPath, alpha: float) -> Chart:
    """Build a chart of the leaf count against ccp_alpha, marking `alpha`."""
    mantissas = (1, 3) if path.leaves[0] < 300 else (1,)
    log_options = {
        "type": "log",
        "tickvals": [n * 10**power for power in range(6) for n in mantissas],
    }
    y_axis = make_axis("leaves", **log_options if path.leaves[0] > 10 else {"dtick": 1})
    fig = _make_path_figure(
        path, [_make_step_trace(path, path.leaves, "leaves", theme.ACCENT)], alpha, y_axis, 190
    )
    caption = (
        "A branch is pruned once it removes less impurity per added leaf than ccp_alpha. "
        f"From {format_number(path.alphas[-1], 3)} on, only the root is left."
    )
    return Chart("Tree size", fig, caption, lambda: _make_path_table(path))


def _get_alpha_range(path: PruningPath) -> tuple[float, float]:
    """Return the x range. A log axis has no 0, so the unpruned tree is at the lower limit."""
    if len(path.alphas) == 1:
        return 0.001, 1.0
    significant_alphas = path.alphas[path.alphas > 1e-7 * path.alphas[-1]]
    return float(significant_alphas[0]) / 2, float(path.alphas[-1]) * 2


def _make_step_trace(path: PruningPath, values: np.ndarray, name: str, color: str) -> Trace:
    low, high = _get_alpha_range(path)
    steps = np.arange(len(values))
    if len(steps) > _MAX_STEPS:
        log_spaced_steps = np.searchsorted(
            path.alphas, np.geomspace(low, path.alphas[-1], _MAX_STEPS)
        )
        steps = np.unique([0, path.best_step or 0, *np.minimum(log_spaced_steps, steps[-1])])
    # The annotations spare mypy a slow resolution of NumPy's overloads.
    alphas: np.ndarray = path.alphas[steps]
    clipped_alphas: np.ndarray = np.maximum(alphas, low)
    x: np.ndarray = np.append(clipped_alphas, high)
    steps = np.append(steps, steps[-1])
    customdata = [[s, int(path.leaves[s]), float(path.alphas[s])] for s in steps.tolist()]
    hover = "%{y:.4~f}<br>leaves: %{customdata[1]}<br>from ccp_alpha %{customdata[2]:.3~g}"
    trace = make_line_trace(
        x, values[steps], name, color, mode="lines+markers", hovertemplate=hover
    )
    trace["line"]["shape"] = "hv"
    trace["marker"]["size"] = 6 if len(steps) < 50 else 3
    return trace | {"customdata": customdata}


def _make_path_figure(
    path: PruningPath, traces: list[Trace], alpha: float, y_axis: dict[str, object], height: int
) -> Figure:
    low, high = _get_alpha_range(path)
    x_range = (np.log10([low, high]) + np.log10(high / low) * np.array([-0.05, 0.01])).tolist()
    x_axis = make_axis("ccp_alpha", type="log", dtick=1, tickformat="~g", range=x_range)
    current_line = make_reference_line(theme.SELECTED, "current", x=min(max(alpha, low), high))
    current_line["label"]["textangle"] = 0
    return make_figure(
        traces, height, xaxis=x_axis, yaxis=y_axis, shapes=[current_line], margin=_MARGIN
    )


def _make_path_table(path: PruningPath) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "ccp_alpha": path.alphas,
            "leaves": path.leaves,
            "training": path.training,
            "validation": path.validation,
        }
    )
