"""Write the column conversion steps of a recipe as pandas code."""

import math
from collections import defaultdict
from collections.abc import Mapping

from ensemble_core.export.code_formatting import (
    format_assignment,
    format_keywords,
    format_literal,
)
from ensemble_core.tables.conversion_steps import (
    ConversionStep,
    MaskValues,
    NumberToDate,
    RegexReplace,
    ReplaceValues,
    ToDate,
    ToHours,
    ToNumber,
    ToSeconds,
    Trim,
)
from ensemble_core.tables.recipe import ColumnRecipe

_NAN = "float('nan')"
_CAST_CALLS = {
    "str": ".astype(object).map(str, na_action='ignore').astype('str')",
    "int64": ".astype('Int64').astype('int64')",
    "float64": ".astype('Float64').astype('float64')",
    "float": ".astype('float64')",  # a workbook's numbers, which are read as text
    "seconds": ".pipe(pd.to_timedelta).dt.total_seconds()",
    "datetime64[us]": ".astype(object).pipe(pd.to_datetime).dt.tz_localize(None).dt.as_unit('us')",
}


def build_conversion_code(column_recipes: Mapping[str, ColumnRecipe]) -> list[str]:
    """Return one statement for each column, or one loop for columns with identical conversions."""
    names_by_chain: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name, column in column_recipes.items():
        calls = [_CAST_CALLS[column.cast]] if column.cast else []
        calls += [call for step in column.steps for call in _build_step_calls(step)]
        if calls:
            names_by_chain[tuple(calls)].append(name)
    lines = []
    for chain, names in names_by_chain.items():
        if len(names) == 1:
            lines += format_assignment(f"data[{names[0]!r}]", chain)
        else:
            lines.append(f"for name in {format_literal(names)}:")
            lines += [f"    {line}" for line in format_assignment("data[name]", chain)]
    return lines


def _build_step_calls(step: ConversionStep) -> list[str]:
    match step:
        case Trim(characters):
            return [f".str.strip({characters!r})" if characters else ".str.strip()"]
        case ReplaceValues(cells):
            missing_values = [old for old, new in cells.items() if new is None]
            replacements = {old: new for old, new in cells.items() if new is not None}
            missing_calls = [f".replace({missing_values!r}, {_NAN})"] if missing_values else []
            return (
                [*missing_calls, f".replace({replacements!r})"] if replacements else missing_calls
            )
        case RegexReplace(pattern, replacement):
            return [f".str.replace({pattern!r}, {replacement!r}, regex=True)"]
        case ToNumber(dtype):
            return [f".astype({dtype!r})"]
        case MaskValues(numbers):
            literals = (
                f"float('{number}')" if math.isinf(number) else repr(number) for number in numbers
            )
            return [f".replace([{', '.join(literals)}], {_NAN})"]
        case ToDate():
            return [*_build_date_calls(step), ".dt.as_unit('us')"]
        case NumberToDate():
            arguments = ", ".join(format_keywords(step.arguments))
            cast_calls = [] if step.is_day_count else [".astype('Int64').astype('str')"]
            return [*cast_calls, f".pipe(pd.to_datetime, {arguments})", ".dt.as_unit('us')"]
        case ToHours():
            return [".pipe(lambda time: (time - time.dt.normalize()) / pd.Timedelta(hours=1))"]
        case ToSeconds():
            extraction = f".str.extract({step.pattern!r}).astype(float)"
            unit_calls = [f".div({step.unit})"] if step.unit != 1 else []
            return [extraction, f".mul({[*step.seconds]}).sum(axis=1, min_count=1)", *unit_calls]


def _build_date_calls(step: ToDate) -> list[str]:
    def build_century_call(date_format: str) -> str:
        shifted = f"date.mask(date.dt.year > {step.last_year}, date - pd.DateOffset(years=100))"
        return f".pipe(lambda date: {shifted})" if step.shifts_century(date_format) else ""

    if len(step.formats) == 1:
        parsing = f".pipe(pd.to_datetime, format={step.formats[0]!r})"
        return list(filter(None, [parsing, build_century_call(step.formats[0])]))
    first, *others = (
        f"pd.to_datetime(text, format={pattern!r}, errors='coerce'){build_century_call(pattern)}"
        for pattern in step.formats
    )
    fills = "".join(f".fillna({other})" for other in others)
    return [f".pipe(lambda text: {first}.dt.as_unit('us'){fills})"]
