"""The registry of facts that a lesson can reference. Document each new entry in docs/lessons.md."""

from functools import partial

import numpy as np

from ensemble_core.analysis.bagging.out_of_bag import get_out_of_bag_curve
from ensemble_core.analysis.evaluation.scores import compute_baseline, format_score
from ensemble_core.formatting.text import format_number
from ensemble_core.lessons import fact_functions
from ensemble_core.lessons.fact import Fact, format_integer, format_percent, get_family_label

_format_2_digits = partial(format_number, digits=2)
_format_3_digits = partial(format_number, digits=3)

FACTS = {
    # The data and the model
    "model": Fact("Model:", lambda context: context.spec.family.name, get_family_label),
    "target": Fact("target", lambda context: context.problem.target, str),
    "train_rows": Fact("training rows", lambda context: context.problem.n_train, format_integer),
    "validation_rows": Fact(
        "validation rows", lambda context: context.problem.n_validation, format_integer
    ),
    "features": Fact(
        "features", lambda context: len(context.problem.encoding.features), format_integer
    ),
    "columns": Fact("columns", lambda context: context.problem.X.shape[1], format_integer),
    "trees": Fact("trees", lambda context: context.model.ensemble.round_count, format_integer),
    "trees_grown": Fact(
        "trees grown", lambda context: context.model.fitted_round_count, format_integer
    ),
    # Scores
    "train": Fact("training score", lambda context: context.model.score_sets()[0], format_score),
    "validation": Fact(
        "validation score", lambda context: context.model.score_sets()[1], format_score
    ),
    "gap": Fact(
        "training minus validation score",
        lambda context: np.subtract(*context.model.score_sets()),
        format_score,
    ),
    "baseline": Fact(
        "baseline", lambda context: compute_baseline(context.problem).validation_score, format_score
    ),
    "single": Fact(
        "mean single tree",
        lambda context: fact_functions.get_tree_diversity(context).tree_scores.mean(),
        format_score,
    ),
    "mean": Fact(
        "mean score of",
        fact_functions.compute_mean_score,
        format_score,
        "model",
        fact_functions.format_model_labels,
    ),
    "p_value": Fact(
        "p for",
        fact_functions.compute_p_value,
        _format_2_digits,
        "pair of models",
        fact_functions.format_model_labels,
    ),
    # Trees
    "leaves": Fact(
        "leaves", lambda context: fact_functions.get_selected_tree(context).n_leaves, format_integer
    ),
    "all_leaves": Fact(
        "leaves in all trees",
        lambda context: sum(tree.n_leaves for tree in context.model.ensemble.trees),
        format_integer,
    ),
    "root": Fact("root split", fact_functions.describe_root_split, str),
    "roots": Fact(
        "different columns at the roots",
        lambda context: (fact_functions.get_tree_diversity(context).root_counts > 0).sum(),
        format_integer,
    ),
    "correlation": Fact(
        "correlation of errors",
        lambda context: fact_functions.get_tree_diversity(context).error_correlation,
        _format_2_digits,
    ),
    "gain": Fact("gain of", fact_functions.compute_root_gain, _format_3_digits, "feature"),
    "noise_share": Fact(
        "noise importance", fact_functions.compute_noise_importance, format_percent
    ),
    # Variance
    "edited_gain": Fact(
        "gain of", fact_functions.compute_edited_root_gain, _format_3_digits, "feature"
    ),
    "disagreement": Fact(
        "disagreement",
        partial(fact_functions.compute_disagreement, use_single_tree=False),
        format_percent,
    ),
    "tree_disagreement": Fact(
        "disagreement",
        partial(fact_functions.compute_disagreement, use_single_tree=True),
        format_percent,
    ),
    "fit_error": Fact(
        "error of single",
        partial(fact_functions.compute_curve_error, use_average=False),
        _format_2_digits,
        "kind",
    ),
    "average_error": Fact(
        "error of mean",
        partial(fact_functions.compute_curve_error, use_average=True),
        _format_2_digits,
        "kind",
    ),
    # Bootstrap samples
    "draws": Fact(
        "bootstrap sample size",
        lambda context: fact_functions.get_in_bag_counts(context)[0].sum(),
        format_integer,
    ),
    "left_out": Fact(
        "out-of-bag rows",
        lambda context: (fact_functions.get_in_bag_counts(context) == 0).mean(),
        format_percent,
    ),
    "most_repeats": Fact(
        "max repeats of one row",
        lambda context: fact_functions.get_in_bag_counts(context).max(),
        format_integer,
    ),
    "out_of_bag": Fact(
        "out-of-bag score",
        lambda context: get_out_of_bag_curve(context.model).scores[-1],
        format_score,
    ),
    "coverage": Fact(
        "coverage", lambda context: get_out_of_bag_curve(context.model).coverage[-1], format_percent
    ),
    # The selected point
    "actual": Fact(
        "actual",
        lambda context: context.problem.format_target(context.problem.y[context.sample_index]),
        str,
    ),
    "prediction": Fact(
        "prediction",
        lambda context: context.problem.format_target(
            fact_functions.get_point_votes(context).prediction
        ),
        str,
    ),
    "most_votes": Fact(
        "most votes:",
        lambda context: context.problem.format_target(
            fact_functions.get_vote_counts(context).argmax()
        ),
        str,
    ),
    "votes": Fact(
        "votes for",
        lambda context, name: fact_functions.get_vote_counts(context)[
            fact_functions.get_class_index(context, name)
        ],
        format_integer,
        "class",
    ),
    "lead": Fact("vote margin", fact_functions.compute_vote_margin, format_integer),
    "probability": Fact(
        "probability of",
        lambda context, name: fact_functions.get_point_votes(context).probabilities[
            fact_functions.get_class_index(context, name)
        ],
        format_percent,
        "class",
    ),
    "lowest_answer": Fact(
        "lowest prediction",
        lambda context: fact_functions.get_tree_outputs(context).min(),
        format_number,
    ),
    "highest_answer": Fact(
        "highest prediction",
        lambda context: fact_functions.get_tree_outputs(context).max(),
        format_number,
    ),
    "mean_answer": Fact(
        "mean prediction",
        lambda context: fact_functions.get_tree_outputs(context).mean(),
        format_number,
    ),
    "steps": Fact(
        "sum of leaf values",
        lambda context: fact_functions.get_tree_outputs(context).sum(),
        format_number,
    ),
    # Boosting
    "base": Fact("base score", fact_functions.get_base_score, format_number),
    "best_round": Fact("best round", fact_functions.get_best_round, format_integer),
    "mistakes_weight": Fact(
        "weight on the first tree's errors",
        fact_functions.compute_misclassified_weight,
        format_percent,
    ),
    "residual": Fact("RMS residual", fact_functions.compute_rms_residual, _format_2_digits),
}
