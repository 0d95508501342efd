"""Public Python API of Ensemble Explorer, usable without the dashboard. See docs/api.md."""

from ensemble_core.analysis.evaluation.error_analysis import find_cost_threshold
from ensemble_core.analysis.evaluation.model_evaluation import evaluate_model
from ensemble_core.analysis.evaluation.test_set import open_test_set
from ensemble_core.analysis.inspection.contributions import shap_values
from ensemble_core.analysis.inspection.dependence import partial_dependence
from ensemble_core.analysis.inspection.importance import importances
from ensemble_core.datasets.catalog import load_dataset
from ensemble_core.errors import InputError
from ensemble_core.experiments.comparison.model_comparison import compare
from ensemble_core.experiments.inspection.noise_feature import with_noise
from ensemble_core.experiments.tuning.learning_curve import learning_curve
from ensemble_core.experiments.tuning.sweep import sweep
from ensemble_core.exploring import explore_model
from ensemble_core.export.predictions import predict_file
from ensemble_core.export.report import export_report
from ensemble_core.export.script import export_notebook, export_script
from ensemble_core.export.spreadsheet import export_csv
from ensemble_core.plots.bagging import (
    plot_bagging_methods,
    plot_bootstrap_sample,
    plot_in_bag_counts,
    plot_out_of_bag,
)
from ensemble_core.plots.boosting import (
    plot_learning_rates,
    plot_loss,
    plot_outlier_losses,
    plot_round,
)
from ensemble_core.plots.data import plot_columns, plot_one_hot, plot_target
from ensemble_core.plots.evaluation import (
    plot_calibration,
    plot_confusion_matrix,
    plot_precision_recall,
    plot_residuals,
    plot_roc,
    plot_time_series,
)
from ensemble_core.plots.inspection import (
    plot_importances,
    plot_partial_dependence,
    plot_shap_values,
)
from ensemble_core.plots.prediction import (
    plot_boundary,
    plot_gallery,
    plot_staged_prediction,
    plot_staged_scores,
    plot_votes,
)
from ensemble_core.plots.tree import (
    plot_leaf_regions,
    plot_node_region,
    plot_pruning,
    plot_split_gains,
    plot_tree,
)
from ensemble_core.plots.tuning import (
    plot_boundaries,
    plot_comparison,
    plot_learning_curve,
    plot_sweep,
)
from ensemble_core.plots.variance import (
    plot_bias_variance,
    plot_curve_fits,
    plot_resamples,
    plot_row_edit,
)
from ensemble_core.problems.problem import Problem
from ensemble_core.problems.problem_builder import make_problem
from ensemble_core.readers import read_table
from ensemble_core.tables.table import Table
from ensemble_core.training.importing.importer import import_model
from ensemble_core.training.model import Model, fit

__all__ = [
    "InputError",
    "Model",
    "Problem",
    "Table",
    "compare",
    "evaluate_model",
    "explore_model",
    "export_csv",
    "export_notebook",
    "export_report",
    "export_script",
    "find_cost_threshold",
    "fit",
    "import_model",
    "importances",
    "learning_curve",
    "load_dataset",
    "make_problem",
    "open_test_set",
    "partial_dependence",
    "plot_bagging_methods",
    "plot_bias_variance",
    "plot_bootstrap_sample",
    "plot_boundaries",
    "plot_boundary",
    "plot_calibration",
    "plot_columns",
    "plot_comparison",
    "plot_confusion_matrix",
    "plot_curve_fits",
    "plot_gallery",
    "plot_importances",
    "plot_in_bag_counts",
    "plot_leaf_regions",
    "plot_learning_curve",
    "plot_learning_rates",
    "plot_loss",
    "plot_node_region",
    "plot_one_hot",
    "plot_out_of_bag",
    "plot_outlier_losses",
    "plot_partial_dependence",
    "plot_precision_recall",
    "plot_pruning",
    "plot_resamples",
    "plot_residuals",
    "plot_roc",
    "plot_round",
    "plot_row_edit",
    "plot_shap_values",
    "plot_split_gains",
    "plot_staged_prediction",
    "plot_staged_scores",
    "plot_sweep",
    "plot_target",
    "plot_time_series",
    "plot_tree",
    "plot_votes",
    "predict_file",
    "read_table",
    "shap_values",
    "sweep",
    "with_noise",
]
