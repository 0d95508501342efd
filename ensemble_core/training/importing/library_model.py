"""What every reader returns: a library's trees over the columns that the library receives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ensemble_core.errors import InputError
from ensemble_core.trees.ensemble import Ensemble
from ensemble_core.trees.tree import LEAF


class Predictions(NamedTuple):
    """A library's own results for some rows. A field is None if the library does not give it."""

    values: np.ndarray | None  # class indices or target values
    probabilities: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class LibraryModel:
    """A fitted model as arrays, with the rules by which its library reads a matrix.

    Attributes
    ----------
    ensemble : Ensemble
        Its trees test the library's input columns, and its outputs are in the library's order.
    label : str
        The kind of model, such as "LightGBM".
    similar_family : str
        The key of `FAMILIES` that trains the most similar model.
    parameters : mapping
        The known hyperparameters, by scikit-learn's or XGBoost's names.
    column_count : int
    column_names : sequence of str or None
        None if the model was fitted on an array.
    category_labels : mapping of int to sequence
        The label of each category index, by column. Other categorical columns hold the indices.
    unseen_code : float
        What the library makes of a label outside `category_labels`: -1 or NaN.
    is_float64 : bool
        Whether the library compares values in float64 instead of float32.
    is_sparse_zero_missing : bool
        Whether the entries that a sparse matrix omits are missing values instead of zeros.
    missing_range : (float, float) or None
        The library also reads a value above the first and up to the second as missing.
    predict : callable or None
        Computes a booster's `Predictions`; None for an estimator with scikit-learn's interface.
    notes : tuple of str
    """

    ensemble: Ensemble
    label: str
    similar_family: str
    parameters: Mapping[str, Any]
    column_count: int
    column_names: Sequence[str] | None
    category_labels: Mapping[int, Sequence[Any]] = field(default_factory=dict)
    unseen_code: float = np.nan
    is_float64: bool = False
    is_sparse_zero_missing: bool = False
    missing_range: tuple[float, float] | None = None
    predict: Callable[[Any], Predictions] | None = None
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for tree in self.ensemble.trees:
            if tree.column.min() < 0 or tree.column.max() >= self.column_count:
                raise InputError("The model is damaged: a tree tests a column that it lacks.")
            arrays = tree.column, tree.threshold, tree.missing_left, tree.value, tree.weight
            if any(len(array) != len(tree.left) for array in arrays):
                raise InputError("The model is damaged: the arrays of a tree differ in length.")

    def read_columns(self, inputs: Any, columns: Sequence[int]) -> np.ndarray:
        """Return the numbers that the trees compare for `columns` of the library's `inputs`.

        `inputs` is a DataFrame, an array or a sparse matrix. The result has shape (rows, columns).
        """
        if sparse.issparse(inputs):
            inputs = pd.DataFrame(sparse.csr_array(inputs)[:, list(columns)].toarray())
        else:
            inputs = pd.DataFrame(inputs).iloc[:, list(columns)]
        matrix = np.empty(inputs.shape)
        for index, column in enumerate(columns):
            cells = inputs.iloc[:, index]
            if (labels := self.category_labels.get(column)) is None:
                matrix[:, index] = cells.to_numpy(np.float64, na_value=np.nan)
                continue
            codes = pd.Index(labels, dtype=object).get_indexer(cells.astype(object))
            matrix[:, index] = np.where(codes < 0, self.unseen_code, codes)
            matrix[cells.isna(), index] = np.nan
        return matrix


def make_refusal(cause: str) -> InputError:
    """Return the error for a model of an unsupported kind. `cause` completes "because"."""
    return InputError(f"This model cannot be imported, because {cause}.")


def list_levels(left: np.ndarray, right: np.ndarray) -> list[np.ndarray]:
    """Return the nodes that the root reaches, by depth.

    Raises
    ------
    InputError
        If `left` and `right` do not form a binary tree. Compiled traversal would not detect that.
    """
    levels = []
    nodes = np.zeros(1, np.intp)
    visit_counts = np.zeros(len(left), np.intp)
    while len(nodes):
        if nodes.min() < 0 or nodes.max() >= len(left) or len(left) != len(right):
            raise InputError("The model is damaged: a tree refers to a node that it lacks.")
        np.add.at(visit_counts, nodes, 1)
        if visit_counts[nodes].max() > 1:
            raise InputError("The model is damaged: a tree reaches one node by two paths.")
        levels.append(nodes)
        parents = nodes[left[nodes] != LEAF]
        nodes = np.concatenate([left[parents], right[parents]])
    return levels


def make_category_table(members: Sequence[np.ndarray]) -> np.ndarray:
    """Return a table like `CategorySplits.goes_left` that is True at each split's `members`."""
    width = 2 + max(int(codes.max(initial=0)) for codes in members)
    table = np.zeros((len(members), width), bool)
    for row, codes in zip(table, members, strict=True):
        row[codes + 1] = True
    return table


def list_frame_categories(inputs: Any) -> dict[int, list[Any]]:
    """Return the categories of each pandas categorical column of `inputs`, by column index."""
    dtypes = inputs.dtypes if isinstance(inputs, pd.DataFrame) else ()
    return {
        index: dtype.categories.tolist()
        for index, dtype in enumerate(dtypes)
        if isinstance(dtype, pd.CategoricalDtype)
    }
