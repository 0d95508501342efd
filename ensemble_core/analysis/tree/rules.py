"""A tree's split conditions and decision rules, in the table's own names and units."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ensemble_core.analysis.tree.category_sets import format_level_clause, format_level_set
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.formatting.text import format_exact, format_number
from ensemble_core.problems.encoding import Feature
from ensemble_core.problems.imported_problem import ImportedProblem
from ensemble_core.problems.problem import Problem
from ensemble_core.tables.columns import FLOAT32_MAX
from ensemble_core.trees.tree import Tree

_SIGNIFICANT_DIGITS = 6
_LIGHTGBM_ZERO_LIMIT = 1.1e-35  # LightGBM splits at plus or minus 1e-35 to isolate 0
_NEGATIVE_LABEL_PATTERN = re.compile(r"(no|n|not|non|none|never|false|0)([ _-].*)?", re.IGNORECASE)


@dataclass(frozen=True)
class SplitCondition:
    """A node's condition, such as "bmi ≤ 27.2", "Sex is F" or "income is missing"."""

    feature: str
    operator: str  # "≤", "<" or "is"
    value: str
    is_category: bool = False
    # The result for a missing value; None if the column has none.
    missing_outcome: bool | None = None
    levels: tuple[str, ...] = ()  # all categories of the feature
    extra_categories: tuple[str, ...] = ()  # "missing" and "unseen", if any row has such a value
    is_inverted: bool = False  # the tree tests the other of two categories
    level_set: frozenset[str] | None = None  # those of `levels` that satisfy a split on a set
    exception: float | None = None  # a value for which the comparison has the opposite result

    def is_satisfied_by(self, value: float) -> bool:
        """Return the result of a numeric condition for a `value` that is not missing."""
        if self.operator == "is":
            return value == self.exception
        is_below = value < float(self.value) if self.operator == "<" else value <= float(self.value)
        return is_below != (value == self.exception)

    @property
    def is_true_branch_left(self) -> bool:
        """Whether rows that satisfy the condition go to the left child."""
        return self.operator != "is" or self.is_inverted

    @property
    def comparison(self) -> str:
        """The operator and value, such as "≤ 27.2"."""
        return f"{self.operator} {self.value}"

    @property
    def comparison_with_missing(self) -> str:
        """The comparison, plus the result for missing values if the column has any."""
        text = self.comparison
        if self.exception is not None:
            conjunction = " or" if self.is_satisfied_by(self.exception) else ", not"
            text += f"{conjunction} {format_number(self.exception, _SIGNIFICANT_DIGITS)}"
        if self.missing_outcome is None or self.operator == "is":
            return text
        return text + (" or missing" if self.missing_outcome else ", not missing")

    @property
    def description(self) -> str:
        """The whole condition as text, including the feature name."""
        return f"{self.feature} {self.comparison_with_missing}"


def get_node_condition(problem: Problem, tree: Tree, node: int) -> SplitCondition:
    """Return the split condition of the internal `node` of `tree`."""
    column = int(tree.column[node])
    if (feature := problem.encoding.get_column_feature(column)[0]).is_indexed:
        return _make_set_condition(problem, feature, tree, node)
    inclusive_threshold = float(tree.inclusive_threshold[node])
    condition = make_split_condition(
        problem, column, inclusive_threshold, bool(tree.missing_left[node]), tree.strict
    )
    if (ranges := tree.flipped_ranges) is None or np.isnan(ranges.low[node]):
        return condition
    low, high = float(ranges.low[node]), float(ranges.high[node])
    return replace(condition, exception=0.0 if low < 0 <= high else high)


def make_split_condition(
    problem: Problem,
    column: int,
    inclusive_threshold: float,
    missing_left: bool = False,
    strict: bool = False,
) -> SplitCondition:
    """Return the condition that sends a row left if its value is <= `inclusive_threshold`.

    Parameters
    ----------
    problem : Problem
    column : int
        The column index in the encoded matrix.
    inclusive_threshold : float
        In encoded units. Infinity separates missing values from all others.
    missing_left : bool
        Whether missing values go left.
    strict : bool
        Whether the library compares with "<", as XGBoost does, instead of "≤".

    Returns
    -------
    SplitCondition
    """
    feature, level = problem.encoding.get_column_feature(column)
    if level is not None:
        return _make_category_condition(problem, feature, level)
    if inclusive_threshold >= FLOAT32_MAX:
        return SplitCondition(feature.name, "is", "missing", missing_outcome=True)
    values, encoded_values, has_missing = _get_distinct_values(problem, column)
    first_right = np.searchsorted(encoded_values, inclusive_threshold, side="right")
    # XGBoost writes inf as a number above all training values, which supplied rows may not span.
    is_above_all = first_right == len(values) - 1 and not isinstance(problem, ImportedProblem)
    if has_missing and not missing_left and is_above_all:
        return SplitCondition(feature.name, "is", "missing", missing_outcome=True)
    adjacent_values = float(values[first_right - 1]), float(values[first_right])
    library_threshold = (
        float(np.nextafter(np.float32(inclusive_threshold), np.float32(np.inf)))
        if strict
        else inclusive_threshold
    )
    comparison = _format_comparison(feature.unscale(library_threshold), *adjacent_values, strict)
    if feature.dtype is np.float64 and 0 < abs(library_threshold) < _LIGHTGBM_ZERO_LIMIT:
        comparison = "≤" if library_threshold > 0 else "<", "0"
    return SplitCondition(feature.name, *comparison, False, missing_left if has_missing else None)


def get_path_conditions(
    problem: Problem, tree: Tree, node: int
) -> list[tuple[SplitCondition, bool]]:
    """Return the conditions from the root to `node`, each with the result that leads to `node`."""
    path = tree.get_path_to(node)
    conditions = [get_node_condition(problem, tree, parent) for parent in path[:-1]]
    return [
        (condition, bool(tree.left[parent] == child) == condition.is_true_branch_left)
        for condition, parent, child in zip(conditions, path, path[1:], strict=False)
    ]


def format_rule(path_conditions: Sequence[tuple[SplitCondition, bool]]) -> str:
    """Return a rule with one clause per feature, such as "4.95 < length ≤ 5.45 and Sex is F"."""
    by_feature: dict[str, list[tuple[SplitCondition, bool]]] = {}
    for condition, is_true in path_conditions:
        by_feature.setdefault(condition.feature, []).append((condition, is_true))
    clauses = [
        (_format_category_clause if outcomes[0][0].is_category else _format_numeric_clause)(
            name, outcomes
        )
        for name, outcomes in by_feature.items()
    ]
    return " and ".join(clauses) or "every row"


def find_unexpected_missing_features(problem: Problem, feature_values: np.ndarray) -> list[str]:
    """Return the features that are missing in `feature_values` but in no sample of `problem`.

    The text of conditions and rules does not mention missing values for these features.
    """
    missing_indices = np.flatnonzero(np.isnan(feature_values)).tolist()
    complete_indices = (
        index for index in missing_indices if not np.isnan(problem.feature_values[:, index]).any()
    )
    return [problem.encoding.names[index] for index in complete_indices]


def _make_category_condition(problem: Problem, feature: Feature, level: str) -> SplitCondition:
    """Return the condition for `level`; "is no" becomes "is yes" if every row is one of the two."""
    extra_categories = _get_extra_categories(problem, feature)
    others = [other for other in feature.levels if other != level]
    is_inverted = (
        len(others) == 1
        and not extra_categories
        and _is_negative_label(level)
        and not _is_negative_label(others[0])
    )
    tested_level = others[0] if is_inverted else level
    return SplitCondition(
        feature.name, "is", tested_level, True, None, feature.levels, extra_categories, is_inverted
    )


def _make_set_condition(
    problem: Problem, feature: Feature, tree: Tree, node: int
) -> SplitCondition:
    """Return the condition that names the smaller side of a split on a set of categories."""
    levels = feature.levels
    codes = np.arange(len(levels), dtype=np.float64)
    if "missing" in _get_extra_categories(problem, feature):
        levels = (*levels, "(missing)" if "missing" in levels else "missing")
        codes = np.append(codes, np.nan)
    goes_left = tree.compute_goes_left(np.array([node]), codes[:, None])[:, 0].tolist()
    left, right = (
        [level for level, is_left in zip(levels, goes_left, strict=True) if is_left == side]
        for side in (True, False)
    )
    is_left_named = len(left) < len(right) or (
        len(left) == len(right) and _is_negative_label(right[0])
    )
    named = left if is_left_named else right
    return SplitCondition(
        feature.name,
        "is",
        format_level_set(named),
        is_category=True,
        levels=levels,
        is_inverted=is_left_named,
        level_set=frozenset(named),
    )


def _is_negative_label(level: str) -> bool:
    return bool(_NEGATIVE_LABEL_PATTERN.fullmatch(level))


def _get_extra_categories(problem: Problem, feature: Feature) -> tuple[str, ...]:
    def find_categories() -> tuple[str, ...]:
        values = problem.feature_values[:, problem.encoding.names.index(feature.name)]
        is_empty = problem.table.frame[feature.source].iloc[problem.rows[np.isnan(values)]].isna()
        categories = []
        if is_empty.any():
            categories.append("missing")
        if not is_empty.all():
            categories.append("unseen")
        return tuple(categories)

    return get_or_compute((*problem.key, "extra categories", feature.name), find_categories)


def _format_category_clause(name: str, outcomes: list[tuple[SplitCondition, bool]]) -> str:
    if (first := outcomes[0][0]).level_set is not None:
        allowed = set(first.levels)
        for condition, is_true in outcomes:
            level_set = condition.level_set or frozenset()
            allowed = allowed & level_set if is_true else allowed - level_set
        return format_level_clause(name, first.levels, allowed)
    if matched := [condition.value for condition, is_true in outcomes if is_true]:
        return f"{name} is {matched[0]}"
    excluded = [condition.value for condition, _ in outcomes]
    condition = outcomes[0][0]
    excluded_levels = set(excluded)
    remaining_levels = [level for level in condition.levels if level not in excluded_levels]
    if len(remaining_levels) > 1 or not (cases := [*remaining_levels, *condition.extra_categories]):
        return f"{name} is not {' or '.join(excluded)}"
    description = f"{name} is {' or '.join(cases)}"
    return f"({description})" if len(cases) > 1 else description


def _format_numeric_clause(name: str, outcomes: list[tuple[SplitCondition, bool]]) -> str:
    """Return the range clause, and add or remove any value that a split makes an exception of."""
    clause = _format_range_clause(name, outcomes)
    exceptions = {condition.exception for condition, _ in outcomes}
    for value in sorted(exception for exception in exceptions if exception is not None):
        is_included = all(each.is_satisfied_by(value) == is_true for each, is_true in outcomes)
        is_in_range = all(
            replace(each, exception=None).is_satisfied_by(value) == is_true
            for each, is_true in outcomes
        )
        text = format_number(value, _SIGNIFICANT_DIGITS)
        if is_included and not is_in_range:
            clause = f"({clause} or {name} = {text})"
        elif is_in_range and not is_included:
            clause = f"{clause} and {name} ≠ {text}"
    return clause


def _format_range_clause(name: str, outcomes: list[tuple[SplitCondition, bool]]) -> str:
    if any(condition.operator == "is" and is_true for condition, is_true in outcomes):
        return f"{name} is missing"
    bounds = [(condition, is_true) for condition, is_true in outcomes if condition.operator != "is"]
    bounds.sort(key=lambda pair: _get_sort_key(pair[0]))
    upper = next((condition for condition, is_true in bounds if is_true), None)
    lower = next((condition for condition, is_true in reversed(bounds) if not is_true), None)
    if upper and lower:
        # An empty interval: XGBoost isolates missing values this way.
        if _get_sort_key(lower) >= _get_sort_key(upper):
            return f"{name} is missing"
        description = (
            f"{lower.value} {'<' if lower.operator == '≤' else '≤'} {name} {upper.comparison}"
        )
    elif upper:
        description = f"{name} {upper.comparison}"
    elif lower:
        description = f"{name} {'>' if lower.operator == '≤' else '≥'} {lower.value}"
    else:
        return f"{name} is not missing"
    includes_missing = all(condition.missing_outcome == is_true for condition, is_true in outcomes)
    return f"({description} or missing)" if includes_missing else description


def _get_sort_key(condition: SplitCondition) -> tuple[float, bool]:
    """Return a key that sorts conditions by the range of values that satisfies them."""
    return float(condition.value), condition.operator == "≤"


def _format_comparison(
    threshold: float, last_left: float, first_right: float, strict: bool
) -> tuple[str, str]:
    """Return the operator and a rounded threshold that splits the rows as `threshold` does.

    Rounding removes float32 noise. `last_left` and `first_right` are the data values adjacent to
    the split.
    """
    operator = "<" if strict else "≤"
    magnitude = math.floor(math.log10(abs(threshold))) if threshold else 0
    min_decimals = (
        max(_SIGNIFICANT_DIGITS - 1 - magnitude, 1)
        if magnitude < 15
        else _SIGNIFICANT_DIGITS - 1 - magnitude
    )
    for decimals in range(min_decimals, min_decimals + 12):
        nearest = round(threshold, decimals)
        if nearest == first_right:  # "< 2.9", where the float32 threshold is just below 2.9
            return "<", format_exact(nearest)
        for offset in (0, -1, 1):
            candidate = round(nearest + offset * 10.0**-decimals, decimals)
            if (
                last_left < candidate <= first_right
                if strict
                else last_left <= candidate < first_right
            ):
                return operator, format_exact(candidate)
    return operator, format_exact(threshold)


def _get_distinct_values(problem: Problem, column: int) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return a numeric column's sorted distinct values, raw and encoded, and if any is missing.

    Both arrays are padded with -inf and inf.
    """

    def find_values() -> tuple[np.ndarray, np.ndarray, bool]:
        # Numeric features come first in the matrix, so `column` is also the feature index.
        column_values = problem.feature_values[:, column]
        values = np.unique(column_values[~np.isnan(column_values)])
        encoded = problem.encoding.features[column].encode(values)[:, 0].astype(np.float64)
        original, encoded = (
            np.concatenate([[-np.inf], array, [np.inf]]) for array in (values, encoded)
        )
        return original, encoded, bool(np.isnan(column_values).any())

    return get_or_compute((*problem.key, "distinct values", column), find_values)
