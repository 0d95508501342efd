"""A table's default target, default task and possible targets, cached by its digest."""

from ensemble_core.execution.cache import get_or_compute
from ensemble_core.problems.metrics import Task
from ensemble_core.problems.problem import MAX_CLASSES
from ensemble_core.problems.target_inference import infer_target, infer_task
from ensemble_core.tables.table import Role, Table


def get_default_target(table: Table) -> str:
    """Return `infer_target(table)`."""
    return get_or_compute((table.digest, "proposed"), lambda: infer_target(table))


def get_default_task(table: Table, target: str) -> Task:
    """Return `infer_task(table, target)`."""
    return get_or_compute((table.digest, "task", target), lambda: infer_task(table, target))


def get_target_candidates(table: Table) -> dict[str, str]:
    """Return the names of the possible target columns, by 1-based column number."""
    return get_or_compute((table.digest, "targets"), lambda: _find_target_candidates(table))


def _find_target_candidates(table: Table) -> dict[str, str]:
    return {
        str(number): name
        for number, (name, column_type) in enumerate(table.roles.items(), start=1)
        if column_type is Role.NUMBER
        or (column_type is Role.CATEGORY and table.frame[name].nunique() <= MAX_CLASSES)
    }
