"""Write the encoding of `problems.encoding` as pandas code, with only the steps that are needed."""

from collections.abc import Sequence
from itertools import groupby
from pprint import pformat
from textwrap import indent
from typing import Any

from ensemble_core.problems.encoding import UNSEEN_CODE, Feature
from ensemble_core.problems.problem import Problem
from ensemble_core.tables.columns import FLOAT32_MAX

_MAX_LINE_LENGTH = 90
_ORDINAL_ENCODER = [
    "def encode_ordinal(column):",
    f"    # Each category's index; {UNSEEN_CODE} for an unseen category.",
    "    codes = pd.Index(CODED_CATEGORIES[column.name]).get_indexer(column)",
    "    return pd.Series(codes, column.index).where(column.notna())",
]


def build_encoding_code(problem: Problem) -> list[str]:
    """Return lines that define `encode(rows)`, for rows with only the target and used columns."""
    features = problem.encoding.features
    numeric_features = [feature for feature in features if not feature.is_category]
    categories = {f.source: list(f.categories) for f in features if f.categories is not None}
    ordinal_categories = {
        f.source: list(f.coded_categories) for f in features if f.coded_categories
    }
    header = format_constant("CATEGORIES", categories) if categories else []
    if not all(feature.is_passthrough for feature in numeric_features):
        body = [
            "columns = [",
            *(indent(line, "    ") for line in _build_numeric_columns(problem, numeric_features)),
            "]",
        ]
    elif categories:
        body = [
            "columns = [rows.drop(columns=[TARGET, *CATEGORIES])]"
            if numeric_features
            else "columns = []"
        ]
    else:
        return _build_encode_function(["return rows.drop(columns=[TARGET]).to_numpy('float32')"])
    if categories:
        body.append("for name, labels in CATEGORIES.items():  # one-hot encoding")
        body.append("    columns += [rows[name] == label for label in labels]")
    if ordinal_categories:
        header += [
            *format_constant("CODED_CATEGORIES", ordinal_categories),
            "",
            "",
            *_ORDINAL_ENCODER,
        ]
    body.append("return pd.concat(columns, axis=1).to_numpy('float32')")
    return (
        [*header, "", "", *_build_encode_function(body)] if header else _build_encode_function(body)
    )


def format_constant(name: str, value: Any) -> list[str]:
    """Return wrapped lines that assign the list or dict `value` to `name`, quoted by `repr`."""
    literal = pformat(value, width=_MAX_LINE_LENGTH, compact=True, sort_dicts=False)
    if "\n" not in literal and len(name) + len(literal) < _MAX_LINE_LENGTH:
        return [f"{name} = {literal}"]
    return [f"{name} = {literal[0]}", indent(f" {literal[1:-1]},", "   "), literal[-1]]


def _build_encode_function(body: list[str]) -> list[str]:
    return ["def encode(rows):", *(indent(line, "    ") for line in body)]


def _build_numeric_columns(problem: Problem, features: Sequence[Feature]) -> list[str]:
    lines = []
    for is_passthrough, group in groupby(features, lambda feature: feature.is_passthrough):
        if is_passthrough:
            names = pformat(
                [feature.source for feature in group], width=_MAX_LINE_LENGTH - 14, compact=True
            )
            lines.append(f"rows[{names}],".replace("\n", "\n     "))
        else:
            lines += [_format_derived_column(problem, feature) for feature in group]
    return lines


def _format_derived_column(problem: Problem, feature: Feature) -> str:
    column = f"rows[{feature.source!r}]"
    if feature.coded_categories:
        return f"encode_ordinal({column}),"
    if feature.date_part:
        return f"{column}.dt.{feature.date_part},"
    rescaled = f"(({column} - {feature.offset!r}) * {feature.scale!r})"
    max_deviation = float((problem.table.frame[feature.source] - feature.offset).abs().max())
    if max_deviation * feature.scale > FLOAT32_MAX:
        return f"{rescaled}.clip(-{FLOAT32_MAX}, {FLOAT32_MAX}),"
    return f"{rescaled[1:-1]},  # rescaled: the range is too narrow to split"
