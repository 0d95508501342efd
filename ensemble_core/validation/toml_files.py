"""Read hand-written TOML files into dataclasses. An error names the key and the expected value."""

import json
import tomllib
from collections.abc import Callable, Collection, Sequence
from dataclasses import fields, is_dataclass
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_list, truncate_middle

_MAX_FILE_BYTES = 200_000
_CURLY_QUOTES = tuple("“”„«»‘’")
_DESCRIPTIONS_BY_ERROR_TYPE = {
    "string_type": "text in quotes",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "tuple_type": "a list in square brackets",
    "dict_type": "a table",
    "dataclass_type": "a table",
}
_UNION_MEMBER_NAMES = ("str", "int", "float", "bool")  # pydantic appends one to an error's location

_get_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def read_toml(path: Path) -> dict[str, Any]:
    """Parse the TOML file at `path`. Raise InputError if it is unreadable, too large or invalid."""
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise InputError(f"It is over {_MAX_FILE_BYTES // 1000} kB. Split it up.")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"It cannot be opened: {error.strerror}.") from None
    except UnicodeError:
        raise InputError("It is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        message = f"It is not valid TOML: {error}."
        remainder = error.doc[error.pos :] if isinstance(error, tomllib.TOMLDecodeError) else ""
        if remainder.startswith(_CURLY_QUOTES):
            message += ' Put text between straight quotes ("), not curly ones.'
        raise InputError(message) from None


def parse_dataclass[T](dataclass_type: type[T], table: Any, location: str = "", **fixed: Any) -> T:
    """Validate a TOML `table`, and return it as a `dataclass_type`.

    Parameters
    ----------
    dataclass_type : type
        Its fields are the allowed keys, and their annotations the allowed values.
    table : Any
        A value from `read_toml`.
    location : str, optional
        Where `table` is in its file, for error messages.
    **fixed
        Values of the fields that the file may not set.
    """
    if not isinstance(table, dict):
        raise InputError(f"{location} must be a table.")
    allowed_keys = [name for name in _list_keys(dataclass_type, ()) if name not in fixed]
    for key in table:
        validate_name(key, allowed_keys, _join_location(location, ["there is no key"]))
    # Strict validation of JSON accepts a list for a tuple, and a dict for a dataclass.
    document = json.dumps(table | fixed, default=_serialize_non_json_value)
    try:
        return _get_adapter(dataclass_type).validate_json(document, strict=True, extra="forbid")
    except ValidationError as error:
        raise _convert_errors(error.errors(), dataclass_type, location) from None


def validate_name(name: str, known_names: Collection[str], message_prefix: str) -> None:
    """Raise InputError, with a suggestion, unless `name` is one of `known_names`.

    `message_prefix` precedes the name, as in "there is no page".
    """
    if name not in known_names:
        raise _make_unknown_name_error(name, known_names, message_prefix)


def _make_unknown_name_error(
    name: str, known_names: Collection[str], message_prefix: str
) -> InputError:
    matches = get_close_matches(name, known_names, 1)
    advice = (
        f"Did you mean {matches[0]}?" if matches else f"Choose from {format_list(known_names, 14)}."
    )
    return InputError(f"{message_prefix} '{truncate_middle(name, 60)}'. {advice}")


def _serialize_non_json_value(value: Any) -> Any:
    """Return a path as text. A TOML date becomes a value that no field accepts."""
    return str(value) if isinstance(value, Path) else [None]


def _convert_errors(errors: list[ErrorDetails], dataclass_type: type, location: str) -> InputError:
    """Describe the first of `errors`. An unknown key comes first: it explains a missing one."""
    for error in errors:
        if error["type"] == "unexpected_keyword_argument":
            *path, key = error["loc"]
            message_prefix = _join_location(location, [*path, "there is no key"])
            return _make_unknown_name_error(
                str(key), _list_keys(dataclass_type, path), message_prefix
            )
    path = list(errors[0]["loc"])
    if errors[0]["type"] == "missing":
        return InputError(f"{_join_location(location, path)} is missing.")
    errors_at_key = errors[:1]
    if len(errors) > 1 and path[-1] in _UNION_MEMBER_NAMES:
        path.pop()
        errors_at_key = [error for error in errors if list(error["loc"][:-1]) == path]
    messages_by_type = {error["type"]: error["msg"] for error in errors_at_key}
    if "float_type" in messages_by_type:  # "a number" includes whole numbers
        messages_by_type.pop("int_type", None)
    expected = ", or ".join(
        _DESCRIPTIONS_BY_ERROR_TYPE.get(error_type) or message.removeprefix("Input should be ")
        for error_type, message in messages_by_type.items()
    )
    return InputError(f"{_join_location(location, path)} must be {expected}.")


def _join_location(location: str, path: Sequence[str | int]) -> str:
    """Return a location such as "steps 2: options", in which list items count from 1."""
    for part in path:
        location += f" {part + 1}" if isinstance(part, int) else f": {part}"
    return location.removeprefix(": ")


def _list_keys(dataclass_type: Any, path: Sequence[str | int]) -> list[str]:
    """Return the field names of the dataclass that `path` leads to from `dataclass_type`."""
    annotations = {field.name: field.type for field in fields(dataclass_type)}
    if not (names := [part for part in path if isinstance(part, str)]):
        return list(annotations)
    return _list_keys(next(filter(is_dataclass, get_args(annotations[names[0]]))), names[1:])
