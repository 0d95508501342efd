"""Write the target, the estimator and its fit as scikit-learn or XGBoost code."""

import math

import numpy as np

from ensemble_core.export.code_formatting import format_literal
from ensemble_core.training.estimator_constructor import EstimatorConstructor
from ensemble_core.training.families import Booster
from ensemble_core.training.model import Model

_MAX_LINE_LENGTH = 90


def build_fit_code(model: Model) -> list[str]:
    """Return lines that define `target(rows)` and assign the fitted estimator to `model`."""
    problem = model.problem
    n_fitted = model.fit.fitted.n_fitted
    lines = []
    rows_name = "train"
    eval_arguments = ""
    if model.best_round is not None:
        rows_name = "fit_rows"
        eval_arguments = "eval_set=[(encode(eval_rows), target(eval_rows))], verbose=False"
        lines.append("# The last training rows are the early-stopping set and are not fitted.")
        lines.append(f"fit_rows, eval_rows = train.iloc[:{n_fitted}], train.iloc[{n_fitted}:]")
        y_fit, y_eval = np.split(problem.y[: problem.n_train], [n_fitted])
        if problem.classes and not np.isin(y_eval, y_fit).all():
            lines.append("eval_rows = eval_rows[eval_rows[TARGET].isin(fit_rows[TARGET])]")
    if needs_class_codes(model):
        lines.append(f"CLASSES = {_format_classes(model, rows_name)}")
    if lines:
        lines += ["", ""]
    lines += ["def target(rows):", f"    return {_format_target_expression(model)}", "", ""]
    if (spec := model.spec.with_scaled_penalties(problem.target_scaling)).key != model.spec.key:
        lines.append("# The penalties are rescaled with the target.")
    lines += _build_constructor_code(spec.make_constructor())
    weight_keyword = "sample_weight"
    if _needs_imputation(model):
        lines.append("# This model does not support missing values: impute the training medians.")
        imputer = "SimpleImputer(strategy='median', keep_empty_features=True)"
        lines.append(f"model = make_pipeline({imputer}, model)")
        weight_keyword = f"{spec.make_constructor().name.lower()}__sample_weight"
    arguments = [
        f"encode({rows_name}), target({rows_name})",
        *([eval_arguments] if eval_arguments else []),
    ]
    if problem.weight_column or spec.balances_by_sample_weight:
        lines += _build_weight_code(model)
        arguments.append(f"{weight_keyword}=fit_weights[{rows_name}.index]")
        if eval_arguments:
            arguments.append("sample_weight_eval_set=[fit_weights[eval_rows.index]]")
    if len(arguments) == 1:
        return [*lines, f"model.fit({arguments[0]})"]
    return [*lines, "model.fit(", *(f"    {argument}," for argument in arguments), ")"]


def needs_class_codes(model: Model) -> bool:
    """Return whether the script must encode the classes as integers.

    XGBoost always requires it. scikit-learn accepts strings or integers, but sorts them.
    """
    classes = model.problem.classes
    is_xgboost = model.spec.family.booster is Booster.XGBOOST
    are_primitives = all(type(label) in (str, int) for label in classes)
    are_sorted = are_primitives and list(classes) == sorted(classes)
    return bool(classes) and (is_xgboost or not are_sorted)


def _format_classes(model: Model, rows_name: str) -> str:
    problem = model.problem
    if list(problem.classes) == sorted(problem.classes):
        return f"pd.Index({rows_name}[TARGET].unique()).sort_values()"
    present = np.unique(problem.y[: model.fit.fitted.n_fitted])
    return f"pd.Index({format_literal([problem.classes[index] for index in present])})"


def _build_weight_code(model: Model) -> list[str]:
    """Return lines that define `fit_weights`, the `sample_weight` of each training row."""
    lines = ["fit_weights = weights[train.index]"]
    if not model.problem.weight_column:
        lines = ["fit_weights = pd.Series(1.0, train.index)"]
    if model.spec.balances_by_sample_weight:
        lines += [
            "# This estimator has no class_weight, so the classes are balanced by row weights.",
            "class_totals = fit_weights.groupby(train[TARGET]).transform('sum')",
            "fit_weights *= fit_weights.sum() / (train[TARGET].nunique() * class_totals)",
        ]
    return lines


def _needs_imputation(model: Model) -> bool:
    if model.spec.family.supports_missing_values:
        return False
    frame = model.problem.table.frame
    features = model.problem.encoding.features
    return any(frame[feature.source].hasnans for feature in features if not feature.is_category)


def _format_target_expression(model: Model) -> str:
    problem = model.problem
    if needs_class_codes(model):
        return "CLASSES.get_indexer(rows[TARGET])  # 0, 1, ...; CLASSES[n] is the label again"
    if not (units := problem.target_scaling).is_identity:
        shifted = f"(rows[TARGET] - {units.offset!r})" if units.offset else "rows[TARGET]"
        scaling = f" * 2.0**{round(math.log2(units.scale))}" if units.scale != 1 else ""
        return f"{shifted}{scaling}  # rescaled: the range is too narrow to split"
    return "rows[TARGET]" if problem.classes else "rows[TARGET].astype(float)"


def _build_constructor_code(constructor: EstimatorConstructor) -> list[str]:
    if len(line := f"model = {constructor}") <= _MAX_LINE_LENGTH:
        return [line]
    arguments = (f"    {name}={value!r}," for name, value in constructor.arguments.items())
    return [f"model = {constructor.name}(", *arguments, ")"]
