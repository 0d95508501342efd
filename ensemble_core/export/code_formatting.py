"""Format Python statements for exported code, wrapped to the maximum line length."""

from collections.abc import Mapping, Sequence
from typing import Any

_MAX_LINE_LENGTH = 100


def format_assignment(target: str, calls: Sequence[str]) -> list[str]:
    """Return the lines of a statement that reassigns `target` through the method chain `calls`."""
    if len(line := f"{target} = {target}{''.join(calls)}") <= _MAX_LINE_LENGTH:
        return [line]
    return [f"{target} = (", f"    {target}", *(f"    {call}" for call in calls), ")"]


def format_keywords(arguments: Mapping[str, Any]) -> list[str]:
    """Return `key=repr(value)` for each item of `arguments`."""
    return [f"{key}={value!r}" for key, value in arguments.items()]


def format_pandas_call(
    function: str, arguments: Mapping[str, Any], source: str = "DATA_FILE"
) -> str:
    """Return the statement `data = pd.<function>(<source>, <arguments>)`."""
    parts = [source, *format_keywords(arguments)]
    if len(line := f"data = pd.{function}({', '.join(parts)})") <= _MAX_LINE_LENGTH:
        return line
    return f"data = pd.{function}(\n{_wrap_items(parts)}\n)"


def format_literal(items: list[Any]) -> str:
    """Return `items` as a list literal, on several lines if it is long."""
    if len(repr(items)) <= _MAX_LINE_LENGTH - 20:
        return repr(items)
    return f"[\n{_wrap_items([repr(item) for item in items])}\n]"


def _wrap_items(parts: list[str]) -> str:
    """Join `parts` into indented lines. `textwrap` would also break inside string literals."""
    lines = ["   "]
    for part in parts:
        if len(lines[-1]) + len(part) > _MAX_LINE_LENGTH - 2 and lines[-1].strip():
            lines.append("   ")
        lines[-1] += f" {part},"
    return "\n".join(lines)
