"""Convert the values of URL parameters, which lesson files also hold, to and from text."""

import json
from typing import Any


def serialize_value(value: Any) -> str:
    """Return `value` as URL text: "none" for None, a string unchanged, and otherwise JSON."""
    if value is None:
        return "none"
    return value if isinstance(value, str) else json.dumps(value)


def parse_value(text: str) -> Any:
    """Return the None, bool, int or float that `text` represents, or else `text` itself."""
    if text in ("none", "true", "false"):
        return {"none": None, "true": True, "false": False}[text]
    for number_type in (int, float):
        try:
            return number_type(text)
        except ValueError:
            continue
    return text
