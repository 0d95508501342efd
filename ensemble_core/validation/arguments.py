"""Validate the arguments of public functions against their type annotations."""

import inspect
from collections.abc import Callable
from functools import cache, wraps
from types import NoneType
from typing import Any, get_args

import numpy as np
from pydantic import ConfigDict, ValidationError, create_model
from pydantic_core import ErrorDetails

from ensemble_core.errors import InputError

_CONFIG = ConfigDict(strict=True, arbitrary_types_allowed=True)
# By pydantic's error type, or by the name of the expected class.
_DESCRIPTIONS = {
    "bool_type": "True or False",
    "int_type": "a whole number",
    "float_type": "a number",
    "string_type": "text",
    "iterable_type": "a list",
    "is_hashable": "a column's name",
    "dict_type": "a dict",
    "mapping_type": "a dict",
    "PathLike": "a path",
    "Buffer": "a file's bytes",
    "Table": "a Table (from read_table, which also takes a DataFrame)",
    "Problem": "a Problem (from make_problem)",
    "Model": "a Model (from fit)",
    "BaseEstimator": "a fitted model",
    "Predictor": "a fitted model",
}


def validate_arguments[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Decorate `function` to raise InputError for an argument that contradicts its annotation.

    Arguments are passed on unchanged. NumPy scalars count as their Python equivalents. As in
    scikit-learn, a `bool` parameter also takes None and integers.
    """
    parameters = inspect.signature(function).parameters

    @wraps(function)
    def call_validated(*args: P.args, **kwargs: P.kwargs) -> R:
        for name, value in [*zip(parameters, args, strict=False), *kwargs.items()]:
            if name in parameters and (expected := _describe_mismatch(parameters[name], value)):
                is_scalar = isinstance(value, str | int | float)
                received = f"{value!r:.40} of" if is_scalar else "the"
                raise InputError(
                    f"{function.__name__} needs {expected} as {name}, "
                    f"but got {received} type {type(value).__name__}."
                )
        return function(*args, **kwargs)

    return call_validated


def _describe_mismatch(parameter: inspect.Parameter, value: Any) -> str:
    """Return what `parameter` expects if `value` is invalid for it, and otherwise ""."""
    annotation = parameter.annotation
    is_class = isinstance(annotation, type) and annotation not in (Any, int)  # a bool is an int
    if is_class and isinstance(value, annotation):
        return ""  # spares pydantic a schema for every field of a Model
    value = value.item() if isinstance(value, np.generic) else value
    if annotation is bool and isinstance(value, int | None):
        return ""
    try:
        _build_validator(annotation)(value=value)
    except ValidationError as error:
        descriptions = [*dict.fromkeys(map(_describe_error, error.errors()))]
        if _DESCRIPTIONS["PathLike"] in descriptions:  # a str is then a path, not text
            descriptions = [text for text in descriptions if text != _DESCRIPTIONS["string_type"]]
        if NoneType in get_args(annotation):  # pydantic reports no error for this alternative
            descriptions.append("None")
        *others, last = descriptions
        return f"{', '.join(others)} or {last}" if others else last
    return ""


@cache
def _build_validator(annotation: Any) -> Callable[..., object]:
    return create_model("Argument", __config__=_CONFIG, value=(annotation, ...))


def _describe_error(error: ErrorDetails) -> str:
    context = error.get("ctx", {})
    if "expected" in context:  # the values of a Literal
        return str(context["expected"])
    name = context.get("class") or context.get("class_name") or error["type"]
    article = "an" if name[0] in "AEIOU" else "a"
    return _DESCRIPTIONS.get(name, f"{article} {name}")
