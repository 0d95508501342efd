"""Write the problem's metric and decision threshold as scikit-learn code."""

import math

from ensemble_core.export.model_code import needs_class_codes
from ensemble_core.training.model import Model

# By metric: the function in `sklearn.metrics`, and the name that the script prints.
METRIC_FUNCTIONS = {
    "accuracy": ("accuracy_score", "accuracy"),
    "balanced_accuracy": ("balanced_accuracy_score", "balanced accuracy"),
    "f1": ("f1_score", "F1"),
    "precision": ("precision_score", "precision"),
    "recall": ("recall_score", "recall"),
    "average_precision": ("average_precision_score", "average precision"),
    "roc_auc": ("roc_auc_score", "ROC AUC"),
    "log_loss": ("log_loss", "log loss"),
    "r2": ("r2_score", "R2"),
    "rmse": ("root_mean_squared_error", "RMSE"),
    "mae": ("mean_absolute_error", "MAE"),
}

_PROBABILITY_FUNCTION = """
def predict_proba(rows):  # one column for each class
    probabilities = pd.DataFrame(model.predict_proba(encode(rows)), columns=model.classes_)
    return probabilities.reindex(columns=sorted({labels}), fill_value=0.0)

"""
_THRESHOLD_FUNCTION = """
def predict(rows):
    is_positive = predict_proba(rows)[POSITIVE].astype(float) >= THRESHOLD
    return is_positive.map({True: POSITIVE, False: NEGATIVE}).to_numpy()

"""


def build_score_code(model: Model, include_test: bool) -> list[str]:
    """Return lines that print the training and validation scores, as the pages show them.

    The test score is also printed if `include_test` is true.
    """
    problem = model.problem
    splits = [("Training", "train")]
    if not math.isnan(model.validation_score):
        splits.append(("Validation", "validation"))
    lines = _build_prediction_code(model)
    if include_test:
        splits.append(("Test", "test"))
    elif len(problem.split.test):
        lines.append("# `test` is the test set. Evaluate on it once, with your final model.")
    pairs = ", ".join(f"({label!r}, {rows})" for label, rows in splits)
    return [
        *lines,
        f"for split_name, rows in [{pairs}]:",
        *(f"    {line}" for line in _build_metric_code(model)),
        f"    print(f'{{split_name}} {METRIC_FUNCTIONS[problem.metric][1]}: {{score:.4f}}')",
    ]


def _build_prediction_code(model: Model) -> list[str]:
    """Return the constants and functions that the metric or the threshold needs."""
    problem = model.problem
    metric = model.problem.get_metric()
    needs_probabilities = metric.needs_probabilities or model.threshold is not None
    labels = "{*model.classes_, *target(rows)}"
    lines = []
    if problem.positive_index is not None and (metric.is_per_class or needs_probabilities):
        indices = problem.positive_index, 1 - problem.positive_index
        classes = [problem.classes[index] for index in indices]
        values = f"CLASSES.get_indexer({classes!r})" if needs_class_codes(model) else repr(classes)
        lines.append(f"POSITIVE, NEGATIVE = {values}")
        labels = "[POSITIVE, NEGATIVE]"
    if model.threshold is not None:
        lines.append(f"THRESHOLD = {model.threshold!r}")
    if needs_probabilities:
        lines += ["", _PROBABILITY_FUNCTION.format(labels=labels)]
    if model.threshold is not None:
        lines[-1] = lines[-1].removesuffix("\n")
        lines += ["", _THRESHOLD_FUNCTION]
    return lines


def _build_metric_code(model: Model) -> list[str]:
    """Return lines that assign the score of `rows` to `score`."""
    problem = model.problem
    metric = model.problem.get_metric()
    function = METRIC_FUNCTIONS[metric.name][0]
    options = ", sample_weight=weights[rows.index]" if problem.weight_column else ""
    is_binary = problem.positive_index is not None
    if metric.name == "log_loss":
        return [
            "y, probabilities = target(rows), predict_proba(rows)",
            f"score = {function}(y, probabilities, labels=probabilities.columns{options})",
        ]
    if metric.needs_probabilities and is_binary:
        arguments = f"target(rows) == POSITIVE, predict_proba(rows)[POSITIVE]{options}"
        return [f"score = {function}({arguments})"]
    if metric.needs_probabilities:
        return [
            "y, probabilities = target(rows), predict_proba(rows)",
            f"scores = [{function}(y == label, probabilities[label]{options}) for label in set(y)]",
            "score = sum(scores) / len(scores)",
        ]
    if metric.is_per_class:
        options += ", pos_label=POSITIVE" if is_binary else ", average='macro'"
        options += ", zero_division=0"
    predictions = "model.predict(encode(rows))" if model.threshold is None else "predict(rows)"
    is_scaled = metric.sign < 0 and problem.target_scaling.scale != 1
    unscaling = f" / {problem.target_scaling.scale!r}" if is_scaled else ""
    return [f"score = {function}(target(rows), {predictions}{options}){unscaling}"]
