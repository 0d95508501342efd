"""The worked calculation from the trees' predictions to the ensemble's prediction."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensemble_core.analysis.boosting.output_names import get_summed_output_name
from ensemble_core.analysis.prediction.votes import Votes
from ensemble_core.formatting.text import format_count, format_list, format_number
from ensemble_core.problems.problem import Problem
from ensemble_core.trees.ensemble import Aggregation, Link


@dataclass(frozen=True, eq=False)
class WorkedCalculation:
    """A table of intermediate values, and a sentence that states the result."""

    table: pd.DataFrame  # formatted text; one row per class (one in all for regression) or per node
    conclusion: str


def explain_prediction(problem: Problem, votes: Votes) -> WorkedCalculation:
    """Return the calculation that aggregates `votes` and applies any decision threshold."""
    calculation = _explain_aggregation(problem, votes)
    if not (threshold := votes.ensemble.threshold):
        return calculation
    probability = votes.probabilities[threshold.positive_index]
    relation = "reaches" if votes.prediction == threshold.positive_index else "is below"
    conclusion = (
        f"The prediction is {problem.format_target(votes.prediction)}: the probability of "
        f"{problem.class_names[threshold.positive_index]}, {probability:.4f}, {relation} the "
        f"threshold of {threshold.probability:g}."
    )
    return WorkedCalculation(calculation.table, conclusion)


def _explain_aggregation(problem: Problem, votes: Votes) -> WorkedCalculation:
    if votes.ensemble.aggregation is Aggregation.SUM:
        return _explain_leaf_value_sum(problem, votes)
    if votes.ensemble.aggregation is Aggregation.WEIGHTED_VOTE:
        return _explain_weighted_vote(problem, votes)
    if problem.classes:
        return _explain_mean_probabilities(problem, votes)
    return _explain_mean_prediction(problem, votes)


def _explain_mean_probabilities(problem: Problem, votes: Votes) -> WorkedCalculation:
    tree_count = len(votes.tree_outputs)
    counts = votes.cumulative_vote_counts[-1]
    predicted_label = problem.format_target(votes.prediction)
    conclusion = (
        f"The prediction is {predicted_label}: scikit-learn takes the highest average probability."
    )
    if (votes.probabilities == votes.probabilities.max()).sum() > 1:
        conclusion += " It is a tie, which goes to the class that sorts first."
    else:
        conclusion += _describe_near_tie(votes)
    if counts[int(votes.prediction)] < counts.max():
        most_voted = format_list(
            problem.class_names[index] for index in np.flatnonzero(counts == counts.max())
        )
        conclusion += f" Counting votes would have picked {most_voted} instead."
    columns = {
        "Votes counted": [f"{count} ({count / tree_count:.0%})" for count in counts],
        "Sum of probabilities": [f"{total:.3f}" for total in votes.cumulative_outputs[-1]],
        f"÷ {tree_count} = average": _format_probabilities(votes),
    }
    return WorkedCalculation(_make_class_table(problem, votes, columns), conclusion)


def _explain_weighted_vote(problem: Problem, votes: Votes) -> WorkedCalculation:
    class_weights = votes.cumulative_vote_weights[-1]
    columns = {
        "Votes counted": [str(count) for count in votes.cumulative_vote_counts[-1]],
        "Sum of tree weights": [f"{weight:.3f}" for weight in class_weights],
        f"÷ {class_weights.sum():.3f} = vote share": [
            f"{fraction:.4f}" for fraction in votes.cumulative_aggregates[-1]
        ],
        "Probability": _format_probabilities(votes),
    }
    conclusion = (
        f"The prediction is {problem.format_target(votes.prediction)}: each vote counts by its "
        "tree weight (α), and the largest weighted vote share wins. scikit-learn's probability is "
        "a softmax of the rescaled shares, which keeps their order but narrows the gaps."
        f"{_describe_near_tie(votes)}"
    )
    return WorkedCalculation(_make_class_table(problem, votes, columns), conclusion)


def _describe_near_tie(votes: Votes) -> str:
    sentence = " It is a tie, which the last digit's rounding or else the classes' order decides."
    return "" if votes.is_prediction_leading[-1] else sentence


def _explain_mean_prediction(problem: Problem, votes: Votes) -> WorkedCalculation:
    tree_predictions = votes.tree_outputs[:, 0]
    columns = {
        "Lowest": tree_predictions.min(),
        "Highest": tree_predictions.max(),
        "Standard deviation": tree_predictions.std(),
        "Sum": votes.cumulative_outputs[-1, 0],
        f"÷ {len(tree_predictions)} = prediction": votes.prediction,
    }
    table = pd.DataFrame(
        {name: [problem.format_target_value(value, 6)] for name, value in columns.items()}
    )
    mean = problem.format_target_value(votes.prediction, 6)
    return WorkedCalculation(
        table,
        f"The prediction is {mean}: the mean of "
        f"{format_count(len(tree_predictions), 'prediction')}.",
    )


def _explain_leaf_value_sum(problem: Problem, votes: Votes) -> WorkedCalculation:
    ensemble = votes.ensemble
    summed_outputs = votes.cumulative_outputs[-1]
    is_learned = np.isfinite(ensemble.base)
    base_scores = np.where(is_learned, ensemble.base, 0)
    leaf_value_sums = np.where(is_learned, summed_outputs, 0) - base_scores
    sums = {
        "Base score": ensemble.base,
        f"+ {format_count(ensemble.round_count, 'leaf value')}": leaf_value_sums,
    }
    sums[f"= {get_summed_output_name(ensemble)}"] = summed_outputs
    columns = {
        name: [
            problem.format_target_value(value, 6) if is_class_learned else "–"
            for value, is_class_learned in zip(values, is_learned, strict=True)
        ]
        for name, values in sums.items()
    }
    if not problem.classes:
        prediction_text = problem.format_target_value(votes.prediction, 6)
        formula = {Link.LOG: "exp(sum)", Link.LOGIT: "1 / (1 + exp(−sum))"}.get(ensemble.link)
        conclusion = (
            f"The prediction is {prediction_text}: the base score plus every tree's leaf value"
            + (f", converted by {formula}." if formula else ".")
        )
        if formula:
            columns[formula] = [prediction_text]
        return WorkedCalculation(pd.DataFrame(columns), conclusion)
    link_description = "A softmax turns the logits into probabilities."
    if ensemble.is_logistic:
        scored_class = ensemble.trees[0].output_index or 0
        link_description = (
            f"The trees score only {problem.class_names[scored_class]}, as log-odds: "
            f"1 / (1 + exp({format_number(-summed_outputs[scored_class], 6)})) = "
            f"{votes.probabilities[scored_class]:.4f}."
        )
    predicted_label = problem.format_target(votes.prediction)
    table = _make_class_table(
        problem, votes, {**columns, "Probability": _format_probabilities(votes)}
    )
    return WorkedCalculation(
        table,
        f"The prediction is {predicted_label}. Boosted trees add; they do not vote. "
        f"{link_description}",
    )


def _format_probabilities(votes: Votes) -> list[str]:
    return [f"{probability:.4f}" for probability in votes.probabilities]


def _make_class_table(
    problem: Problem, votes: Votes, columns: dict[str, list[str]]
) -> pd.DataFrame:
    """Return one row per class: the predicted class, then the rest by descending probability."""
    order = np.argsort(-votes.probabilities, kind="stable").tolist()
    order.sort(key=lambda index: index != votes.prediction)
    all_columns = {"Class": problem.class_names, **columns}
    return pd.DataFrame(
        {name: [cells[row_index] for row_index in order] for name, cells in all_columns.items()}
    )
