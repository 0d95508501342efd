"""Detect whether an integer column holds class labels or a quantity."""

import re
import warnings

import numpy as np
from sklearn.feature_selection import f_classif

from ensemble_core.tables.columns import is_integer_valued
from ensemble_core.tables.roles import normalize_name_words
from ensemble_core.tables.table import Role, Table

_CLASS_NAME = re.compile(
    r"\b(class|label|category|type|species|genus|breed|variety|cultivar|cluster|group|segment"
    r"|genre|topic|digit|letter|diagnosis|gesture|speaker)( (id|code|no|nr|number))?$"
)
_COUNT_NAME = re.compile(r"\b(total|per|(count|number|no) of)\b|^(n|num) ")
_QUANTITY_NAME = re.compile(r"\b(count|age|score|rating)\b")
_MAX_UNCONDITIONAL_CLASSES = 10
_MAX_NAMED_CLASSES = 50
_MAX_CLASSES = 100
# Limits on the input of `_has_arbitrary_order`.
_MAX_ROWS = 5000
_MAX_FEATURES = 200
_MIN_CLASS_ROWS = 5
_MIN_EXPLAINED_VARIANCE = 0.25
_SIGNIFICANCE_LEVEL = 1e-4
_MIN_NEIGHBOR_RATIO = 0.6


def has_numbered_classes(table: Table, target: str) -> bool:
    """Return True if the numeric column `target` holds class labels.

    Up to 10 repeated integers are classes. Up to 50 are if the column's name says so, and up to
    100 if they are consecutive and the features show that their order is arbitrary.
    """
    values = table.frame[target].dropna().to_numpy()
    labels = np.unique(values)
    if len(labels) <= 2:
        return True
    if len(labels) > min(_MAX_CLASSES, len(values) / 2) or not is_integer_valued(labels):
        return False
    if len(labels) <= _MAX_UNCONDITIONAL_CLASSES:
        return True
    words = normalize_name_words(target)
    if _COUNT_NAME.search(words):
        return False
    if _CLASS_NAME.search(words) and len(labels) <= _MAX_NAMED_CLASSES:
        return True
    if _QUANTITY_NAME.search(words):
        return False
    is_enumeration = labels[0] in (0, 1) and labels[-1] - labels[0] < 1.25 * len(labels)
    return bool(is_enumeration) and _has_arbitrary_order(*_sample_features(table, target))


def _sample_features(table: Table, target: str) -> tuple[np.ndarray, np.ndarray]:
    """Return (rows, features) numeric values and (rows,) targets, for the frequent targets."""
    names = [name for name, role in table.roles.items() if role is Role.NUMBER and name != target]
    rows = table.frame[[*names[:_MAX_FEATURES], target]]
    if len(rows) > _MAX_ROWS:
        rows = rows.sample(_MAX_ROWS, random_state=0)
    rows = rows[rows[target].map(rows[target].value_counts()) >= _MIN_CLASS_ROWS]
    ranks = rows.drop(columns=target).rank(pct=True).fillna(0.5)  # robust to outliers
    return ranks.to_numpy(np.float64), rows[target].to_numpy()


def _has_arbitrary_order(X: np.ndarray, y: np.ndarray) -> bool:
    """Return True if features separate the values of `y`, and adjacent values are not alike.

    The statistic is von Neumann's ratio of each feature's class means: about 1 if the order is
    arbitrary, and near 0 if the means change gradually with `y`.
    """
    labels = np.unique(y)
    if not X.size or len(labels) <= _MAX_UNCONDITIONAL_CLASSES:
        return False
    with warnings.catch_warnings(action="ignore"):  # a constant feature has no F statistic
        p_values = f_classif(X, y)[1]
    means = np.array([X[y == label].mean(axis=0) for label in labels])
    is_informative = (p_values < _SIGNIFICANCE_LEVEL / X.shape[1]) & (
        means.var(axis=0) > _MIN_EXPLAINED_VARIANCE * X.var(axis=0)
    )
    if not is_informative.any():
        return False
    means = means[:, is_informative]
    neighbor_variance = (np.diff(means, axis=0) ** 2).mean(axis=0).sum() / 2
    return bool(neighbor_variance > _MIN_NEIGHBOR_RATIO * means.var(axis=0, ddof=1).sum())
