"""The selected point: a row of the table, optionally with edited feature values.

URL parameters: `row` (1-based), and `point`, the edits as "feature_index:value,...".
"""

import math
from dataclasses import dataclass

import numpy as np

from ensemble_core.analysis.prediction.initial_view import find_typical_sample
from ensemble_core.execution.cache import get_or_compute
from ensemble_core.problems.problem import Problem
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import Change
from pages.state.tree_state import drop_stale_tree_params


@dataclass(frozen=True, eq=False)
class Selection:
    """The point whose prediction the pages explain.

    Attributes
    ----------
    origin_sample_index : int
        Sample index of the row that the point is based on.
    row_number : int
        1-based number of that row in the table.
    feature_values : ndarray of shape (n_features,)
        Values of the model's features, including the edits.
    is_edited : bool
        Whether `feature_values` differ from the row's.
    """

    origin_sample_index: int
    row_number: int
    feature_values: np.ndarray
    is_edited: bool

    @property
    def sample_index(self) -> int | None:
        """The row's sample index, or None if the point is edited and so is not a table row."""
        return None if self.is_edited else self.origin_sample_index

    @property
    def description(self) -> str:
        """The point's name for use in a sentence."""
        return "your point" if self.is_edited else f"row {self.row_number}"


def read_selection(
    full_problem: Problem, problem: Problem, default_row_number: int | None
) -> Selection:
    """Read the selected point, and deselect a node whose tree has been replaced.

    Parameters
    ----------
    full_problem : Problem
        The problem with every feature. The indices in `point` refer to its features.
    problem : Problem
        The problem that the model is trained on.
    default_row_number : int or None
        1-based row to select if `row` is unset. If it is None or not in the problem, a typical row
        is selected.
    """
    drop_stale_tree_params(problem)

    def parse_row(text: str) -> int:
        if (sample_index := full_problem.find_sample_index(int(text) - 1)) is None:
            if url.ROW not in session.get_session_state().unvalidated_names:
                session.reset_params(Change.ROW)  # the row has left the problem
            raise ValueError(text)
        return sample_index

    default_index = (
        full_problem.find_sample_index(default_row_number - 1) if default_row_number else None
    )
    if default_index is None:
        default_index = get_or_compute(
            (*full_problem.key, "typical"), lambda: find_typical_sample(full_problem)
        )
    selected_index = session.read_param(
        url.ROW.resolve(default_index), parse_row, lambda index: str(full_problem.rows[index] + 1)
    )
    return make_selection(full_problem, problem, selected_index)


def make_selection(full_problem: Problem, problem: Problem, sample_index: int) -> Selection:
    """Return the row at `sample_index`, with the edits in `point` unless they are another row's."""
    feature_values = problem.feature_values[sample_index].copy()
    row_number = int(full_problem.rows[sample_index]) + 1
    edits = {} if _is_other_row_selected(row_number) else _read_edits(full_problem)
    for index, value in edits.items():
        if (name := full_problem.encoding.names[index]) in problem.encoding.names:
            feature_values[problem.encoding.names.index(name)] = value
    is_edited = not np.array_equal(
        feature_values, problem.feature_values[sample_index], equal_nan=True
    )
    return Selection(sample_index, row_number, feature_values, is_edited)


def select_row(row_number: int) -> None:
    """Select the 1-based `row_number` and discard any edits."""
    session.set_params({url.ROW: int(row_number)})
    session.reset_params(Change.ROW)


def pin_row(row_number: int) -> None:
    """Set `row` explicitly and keep its edits, since the default row can change with the data."""
    if _is_other_row_selected(row_number):
        session.reset_params(Change.ROW)
    session.set_params({url.ROW: row_number})


def edit_point(full_problem: Problem, row_number: int, changes: dict[str, float]) -> None:
    """Select `row_number` and apply `changes`, which maps feature names to new values."""
    pin_row(row_number)
    new_edits = {
        full_problem.encoding.names.index(name): float(value) for name, value in changes.items()
    }
    session.set_params({url.POINT: _serialize_edits(_read_edits(full_problem) | new_edits)})


def _is_other_row_selected(row_number: int) -> bool:
    return int(session.get_session_state().query_params.get(url.ROW, row_number)) != row_number


def _read_edits(full_problem: Problem) -> dict[int, float]:
    def parse(text: str) -> dict[int, float]:
        pairs = (pair.split(":") for pair in text.split(",") if pair)
        edits = {int(index): float(value) for index, value in pairs}
        for index, value in edits.items():
            feature = full_problem.encoding.features[index]
            is_valid = (
                value in range(len(feature.levels)) if feature.is_category else math.isfinite(value)
            )
            if index < 0 or not (is_valid or math.isnan(value)):
                raise ValueError(text)
        return edits

    return session.read_param(url.POINT, parse, _serialize_edits)


def _serialize_edits(edits: dict[int, float]) -> str:
    return ",".join(f"{index}:{value!r}" for index, value in sorted(edits.items()))
