"""The formatted scores at the top of a page or report."""

from dataclasses import dataclass

from ensemble_core.analysis.data_quality.checks import find_data_quality_warnings
from ensemble_core.analysis.evaluation.model_evaluation import estimate_validation_score
from ensemble_core.analysis.evaluation.scores import compute_baseline, format_estimate, format_score
from ensemble_core.analysis.evaluation.test_set import TestSetEvaluation
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.problems.problem import Problem
from ensemble_core.training.model import Model

_MAX_BASELINE_LENGTH = 20  # characters in the baseline's prediction


@dataclass(frozen=True)
class HeadlineScore:
    """A formatted score, with its label and an optional confidence interval in `detail`."""

    label: str
    value: str
    detail: str = ""


def list_headline_scores(
    model: Model, test: TestSetEvaluation | None = None
) -> list[HeadlineScore]:
    """Return the training, validation and baseline scores, and the `test` score if given."""
    problem = model.problem
    metric_label = problem.get_metric().label
    training, validation = model.score_sets()
    label = f"Training {metric_label}"
    if problem.training_set_name != "training":
        label = f"{metric_label[0].upper()}{metric_label[1:]} on {problem.training_set_name} rows"
    scores = [HeadlineScore(label, format_score(training))]
    if problem.n_validation:
        interval = format_estimate(estimate_validation_score(model))
        scores.append(
            HeadlineScore(f"Validation {metric_label}", format_score(validation), interval)
        )
        baseline = get_or_compute(
            (*problem.key, "baseline score"), lambda: compute_baseline(problem)
        )
        label = f"Baseline: always {baseline.prediction_text}"
        if len(baseline.prediction_text) > _MAX_BASELINE_LENGTH:
            label = "Baseline: majority class"
        scores.append(HeadlineScore(label, format_score(baseline.validation_score)))
    if test:
        interval = format_estimate(test.estimate)
        scores.append(HeadlineScore(f"Test {metric_label}", format_score(test.score), interval))
    return scores


def describe_scoring(problem: Problem) -> str:
    """Return a sentence that names the split strategy, the positive class and any weights."""
    if problem.training_set_name != "training":
        return "If the model was fitted on these rows, this overstates its score on new data."
    if not problem.n_validation:
        return ""
    sentence = f"Split {problem.splitter.description}"
    if problem.positive_index is not None:
        sentence += f"; positive class “{problem.class_names[problem.positive_index]}”"
    if problem.weight_column:
        sentence += f"; rows weighted by {problem.weight_column}"
    return f"{sentence}."


def list_leaking_columns(problem: Problem) -> list[str]:
    """Return the feature columns that are suspected of leaking the target."""
    leaks = (warning for warning in find_data_quality_warnings(problem) if warning.kind == "leak")
    return list(dict.fromkeys(name for leak in leaks for name in leak.columns))


def drop_leaking_columns(problem: Problem) -> Problem | None:
    """Return `problem` without suspected leaks; None if there are none or no feature remains."""
    leaking_columns = list_leaking_columns(problem)
    kept_features = {
        feature.name
        for feature in problem.encoding.features
        if feature.source not in leaking_columns
    }
    if not (leaking_columns and kept_features):
        return None
    return get_or_compute(
        (*problem.key, "without leaks"), lambda: problem.select_features(kept_features)
    )
