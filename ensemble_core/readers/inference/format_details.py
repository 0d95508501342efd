"""The `name=value` details at the end of a column's format: "number, unit=kg".

They record what was inferred from a column as a whole, so that new rows are read the same way.
"""

import re
from collections.abc import Mapping

type FormatDetails = Mapping[str, str]

_DETAIL = re.compile(r", (\w+)=([^,]*)")


def append_details(column_format: str, **details: str) -> str:
    """Append the non-empty `details`, whose values must not contain a comma."""
    return column_format + "".join(f", {name}={value}" for name, value in details.items() if value)


def parse_details(column_format: str) -> FormatDetails:
    """Return the `name=value` details of `column_format` by name."""
    return dict(_DETAIL.findall(column_format))
