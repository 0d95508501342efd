"""Write calls of the public API as Python code, for the line that each dashboard chart offers."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_core.problems.problem import Problem
from ensemble_core.problems.problem_builder import make_problem
from ensemble_core.training.families import ModelSpec
from ensemble_core.training.model import fit


@dataclass(frozen=True)
class Code:
    """A Python expression, which `format_call` inserts without quoting."""

    source: str


def format_call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Code:
    """Return the call `ec.function(...)`, omitting keyword arguments that have their default."""
    parameters = inspect.signature(function).parameters
    keywords = [
        f"{name}={_format_value(value)}"
        for name, value in kwargs.items()
        if name not in parameters or _format_value(value) != repr(parameters[name].default)
    ]
    return Code(f"ec.{function.__name__}({', '.join([*map(_format_value, args), *keywords])})")


def format_fit_call(problem: Code, spec: ModelSpec) -> Code:
    """Return the call that fits `spec` to `problem`."""
    return format_call(fit, problem, spec.family.name, **get_explicit_params(spec))


def get_explicit_params(spec: ModelSpec) -> dict[str, Any]:
    """Return the hyperparameters of `spec` that differ from the defaults of `fit`."""
    return {
        name: value
        for name, value in spec.values.items()
        if repr(value) != repr(spec.parameters[name].default)
    }


def format_problem_call(table: Code, problem: Problem, split: str) -> Code:
    """Return the expression that builds `problem` from `table`; `split` is its requested option."""
    columns = problem.encoding.source_columns
    usable_columns = {name for name, role in problem.table.roles.items() if role.is_feature}
    call = format_call(
        make_problem,
        table,
        problem.target,
        task=problem.task,
        features=None if {*columns, problem.target} >= usable_columns else list(columns),
        split="random" if problem.split_strategy == "random" else split,
        split_column=problem.split_column,
        metric=problem.metric,
        positive_class=problem.positive_class,
        weight_column=problem.weight_column,
        **vars(problem.plan),
    )
    if problem.threshold is None:
        return call
    return Code(f"{call.source}.with_threshold({problem.threshold!r})")


def _format_value(value: Any) -> str:
    """Return `value` as an expression. Text is quoted by `repr`, so it cannot become code."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, Code):
        return value.source
    if isinstance(value, Mapping):
        items = (f"{_format_value(key)}: {_format_value(item)}" for key, item in value.items())
        return "{" + ", ".join(items) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_format_value, value))}]"
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if isinstance(value, str):
        return repr(str(value))  # an enum's repr is not a literal
    return repr(value)
