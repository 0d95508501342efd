"""Functions that compute the facts that do not fit in a lambda.

Each calls the same functions as the corresponding page, so that their numbers agree.
"""

import numpy as np

from ensemble_core.analysis.boosting.losses import compute_loss_curves
from ensemble_core.analysis.boosting.round_inputs import (
    compute_adaboost_weights,
    compute_gradients,
    find_misclassified_rows,
)
from ensemble_core.analysis.inspection.importance import get_split_importances
from ensemble_core.analysis.prediction.votes import Votes, compute_votes
from ensemble_core.analysis.tree.rules import get_node_condition
from ensemble_core.charts.base.panels import resize_for_panel
from ensemble_core.errors import InputError
from ensemble_core.experiments.bagging.methods import TreeDiversity, get_diversity
from ensemble_core.experiments.comparison.candidates import (
    Candidate,
    make_default_candidates,
    make_tree_candidate,
)
from ensemble_core.experiments.comparison.model_comparison import Comparison, ComparisonResult
from ensemble_core.experiments.folds import get_repeated_splits
from ensemble_core.experiments.inspection.noise_feature import get_noise_feature_name, with_noise
from ensemble_core.experiments.results import run_to_completion
from ensemble_core.experiments.variance import curves
from ensemble_core.experiments.variance.perturbations import (
    RowEdit,
    apply_edit,
    make_three_resamples,
)
from ensemble_core.experiments.variance.stability import compute_root_gains, compute_stability
from ensemble_core.lessons.fact import LessonContext
from ensemble_core.problems.problem import Problem
from ensemble_core.training.families import transfer_params
from ensemble_core.trees.ensemble import Aggregation
from ensemble_core.trees.tree import Tree
from ensemble_core.validation.toml_files import validate_name


def get_selected_tree(context: LessonContext) -> Tree:
    """Return the tree that the setting `tree` selects, counted from 1."""
    trees = context.model.ensemble.trees
    return trees[context.get_setting("tree", range(1, len(trees) + 1), 1) - 1]


def describe_root_split(context: LessonContext) -> str:
    """Return the root split of the selected tree as text, or "none" for a single leaf."""
    tree = get_selected_tree(context)
    return get_node_condition(context.problem, tree, 0).description if tree.n_leaves > 1 else "none"


def compute_root_gain(
    context: LessonContext, feature: str, problem: Problem | None = None
) -> float:
    """Return the best gain of `feature` over the training rows of `problem`.

    `problem` defaults to that of `context`.
    """
    problem = problem or context.problem
    validate_name(feature, problem.encoding.names, "there is no feature")
    impurities = ("entropy", "gini", "misclassification") if problem.classes else ("squared_error",)
    gains = compute_root_gains(problem, context.get_setting("impurity", impurities, impurities[0]))
    return float(gains[problem.encoding.names.index(feature)])


def compute_edited_root_gain(context: LessonContext, feature: str) -> float:
    """Return the best gain of `feature` after the selected training row moves to the point."""
    if context.sample_index >= context.problem.n_train:
        raise InputError("Select a training row.")
    edit = RowEdit(
        context.sample_index, context.feature_values, float(context.problem.y[context.sample_index])
    )
    return compute_root_gain(context, feature, apply_edit(context.problem, edit))


def compute_disagreement(context: LessonContext, use_single_tree: bool) -> float:
    """Return the fraction of the plane on which fits to three bootstrap samples differ.

    With `use_single_tree`, a decision tree replaces the model of `context`.
    """
    problem = context.problem
    spec = context.spec
    size = context.get_setting("resample_rows", range(2, problem.n_train + 1))
    samples = make_three_resamples(
        problem, size, context.get_setting("resample_seed", range(10_000), 0)
    )
    spec = transfer_params(spec, "decision_tree", problem.task) if use_single_tree else spec
    return compute_stability(
        problem, samples, spec, resize_for_panel(problem, context.plane)
    ).pixel_disagreement


def compute_curve_error(context: LessonContext, kind: str, use_average: bool) -> float:
    """Return the mean squared error of the cosine fits, or of their average if `use_average`.

    `kind` is "polynomials" or "trees". The point count, noise and depth are the page's defaults.
    """
    validate_name(kind, ("polynomials", "trees"), "there are no fits by")
    sampling = curves.CosineSampling(fit_count=context.get_setting("curve_fits", range(1, 101)))
    if kind == "trees":
        fits = curves.fit_trees(sampling, None)
    else:
        fits = curves.fit_polynomials(sampling, context.get_setting("curve_degree", range(1, 16)))
    return curves.compute_curve_mse(fits.average if use_average else fits.sample_predictions)


def get_in_bag_counts(context: LessonContext) -> np.ndarray:
    """Return how often each tree's bootstrap sample contains each training row."""
    if (counts := context.model.ensemble.in_bag_counts) is None:
        raise InputError("This model draws no bootstrap samples.")
    return counts


def get_tree_diversity(context: LessonContext) -> TreeDiversity:
    """Return the diversity statistics of the trees; raise `InputError` for a boosted model."""
    if context.model.ensemble.is_boosted:
        raise InputError("The trees of a boosted model are not standalone models.")
    return get_diversity(context.model)


def get_point_votes(context: LessonContext) -> Votes:
    """Return each tree's output for the selected point."""
    return compute_votes(context.model, context.feature_values)


def get_vote_counts(context: LessonContext) -> np.ndarray:
    """Return the number of votes for each class at the selected point."""
    if not (point_votes := get_point_votes(context)).is_class_vote:
        raise InputError("These trees do not vote for classes.")
    return point_votes.cumulative_vote_counts[-1]


def get_class_index(context: LessonContext, name: str) -> int:
    """Return the index of the class `name`; raise `InputError` if there is no such class."""
    validate_name(name, context.problem.class_names, "there is no class")
    return context.problem.class_names.index(name)


def compute_vote_margin(context: LessonContext) -> int:
    """Return the difference between the two highest vote counts at the selected point."""
    second, first = np.sort(get_vote_counts(context))[-2:]
    return int(first - second)


def get_tree_outputs(context: LessonContext) -> np.ndarray:
    """Return each tree's prediction, or a boosted tree's leaf value, at the selected point."""
    if (outputs := get_point_votes(context).tree_outputs).shape[1] > 1:
        raise InputError("These trees predict classes, not numbers.")
    return outputs[:, 0].astype(float)


def get_base_score(context: LessonContext) -> float:
    """Return the initial prediction of a boosted regression model."""
    if context.problem.classes or not context.model.ensemble.is_boosted:
        raise InputError("Only a booster for regression starts from one base value.")
    return float(context.model.ensemble.base[0])


def get_best_round(context: LessonContext) -> int:
    """Return the boosting round with the lowest held-out loss, counted from 1."""
    if not context.model.ensemble.is_boosted:
        raise InputError("Only a booster has a best round.")
    return compute_loss_curves(context.model).best_round_number


def _get_completed_rounds(context: LessonContext, aggregation: Aggregation, family: str) -> int:
    if context.model.ensemble.aggregation is not aggregation:
        raise InputError(f"That fact is only known for {family}.")
    return context.get_setting("round", range(1, context.model.fitted_round_count + 1)) - 1


def compute_misclassified_weight(context: LessonContext) -> float:
    """Return the total AdaBoost weight of the rows that the first tree misclassifies.

    The weights are those at the start of the round that the setting `round` selects.
    """
    weights = compute_adaboost_weights(
        context.model, _get_completed_rounds(context, Aggregation.WEIGHTED_VOTE, "AdaBoost")
    )
    return float(weights[find_misclassified_rows(context.model, 0)].sum())


def compute_rms_residual(context: LessonContext) -> float:
    """Return XGBoost's root mean squared residual at the start of the selected round."""
    completed_rounds = _get_completed_rounds(context, Aggregation.SUM, "XGBoost")
    gradient = compute_gradients(context.model, completed_rounds).gradient
    return float(np.sqrt(np.mean(gradient**2)))


def compute_noise_importance(context: LessonContext) -> float:
    """Return the fraction of the split importance that an added noise feature receives."""
    noisy_model = with_noise(context.model)
    noise_index = noisy_model.problem.encoding.names.index(get_noise_feature_name(context.problem))
    return float(get_split_importances(noisy_model)[noise_index])


def compute_mean_score(context: LessonContext, name: str) -> float:
    """Return the mean validation score of the candidate `name` over repeated splits."""
    return _run_comparison(context, [name]).estimates[0].mean


def compute_p_value(context: LessonContext, pair: str) -> float:
    """Return the p-value of the paired test between the two space-separated names in `pair`."""
    if len(names := pair.split()) != 2:
        raise InputError("p_value needs two models with a space between them.")
    return _run_comparison(context, names).estimate_difference(0, 1).p_value


def format_model_labels(context: LessonContext, names: str) -> str:
    """Return the Compare page's labels of the space-separated candidate `names`."""
    return " and ".join(candidate.label for candidate in _select_candidates(context, names.split()))


def _select_candidates(context: LessonContext, names: list[str]) -> list[Candidate]:
    problem = context.problem
    spec = context.spec
    candidates = {
        candidate.name: candidate
        for candidate in make_default_candidates(problem.task, spec.values["random_state"])
    }
    candidates["sidebar"] = make_tree_candidate("sidebar", spec.family.label, spec)
    for name in names:
        validate_name(name, candidates, "there is no model")
    return [candidates[name] for name in names]


def _run_comparison(context: LessonContext, names: list[str]) -> ComparisonResult:
    problem = context.problem
    splits = get_repeated_splits(problem, context.get_setting("compare_repeats", range(2, 31), 10))
    metric = problem.get_metric()
    comparison = Comparison(_select_candidates(context, names), splits, metric)
    return ComparisonResult(comparison, run_to_completion(comparison))
