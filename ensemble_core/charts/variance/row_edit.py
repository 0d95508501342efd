"""The two charts of a single tree and an ensemble before and after one row is edited."""

from dataclasses import replace

from ensemble_core.charts.base.chart import Chart
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.charts.base.panels import resize_for_panel
from ensemble_core.charts.variance.gains import make_root_gains_chart
from ensemble_core.charts.variance.perturbations import make_row_edit_chart
from ensemble_core.experiments.variance.perturbations import RowEdit, apply_edit
from ensemble_core.experiments.variance.stability import compute_root_gains, compute_stability
from ensemble_core.problems.problem import Problem
from ensemble_core.training.families import ModelSpec
from ensemble_core.trees.plane import FeaturePlane


def make_row_edit_charts(
    problem: Problem,
    plane: FeaturePlane,
    edit: RowEdit,
    specs: tuple[ModelSpec, ModelSpec],
    height: int,
    is_narrow: bool = False,
) -> tuple[Chart, Chart]:
    """Fit `specs`, a single tree and an ensemble, before and after `edit`.

    Return the chart of their regions on the slice through the edited row, and the chart of the
    gains at the single tree's root.
    """
    problems = problem, apply_edit(problem, edit)
    plane = replace(
        resize_for_panel(problem, plane), fixed_values=problem.feature_values[edit.sample_index]
    )
    stabilities = [compute_stability(problem, problems, spec, plane) for spec in specs]
    criterion = specs[0].values["criterion"] if problem.classes else "squared_error"
    impurity = "entropy" if criterion == "log_loss" else criterion
    gains = [compute_root_gains(variant, impurity) for variant in problems]
    roots = [abbreviate_names(problem, root) for root in stabilities[0].root_splits]
    return (
        make_row_edit_chart(problem, plane, edit, stabilities, height, is_narrow),
        make_root_gains_chart(problem.encoding.names, gains, roots, impurity),
    )
