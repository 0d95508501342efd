"""Read JSON records: an array of objects, or one object on each line (JSON Lines)."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from ensemble_core.errors import InputError
from ensemble_core.readers.formats.dataframe import make_raw_table
from ensemble_core.readers.limits import validate_shape, validate_unpacked_size
from ensemble_core.readers.raw_table import RawTable
from ensemble_core.tables.recipe import Recipe

JSON_SIGNATURE = re.compile(rb'\s*(\{\s*"|\[\s*[{\[])')
_BYTES_PER_VALUE = 64  # as a Python object
# Numbers stay text until type inference, so that long integers keep every digit.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)
_ADVICE = (
    'Save it as CSV, or as a list of records such as [{"age": 31, "sold": "yes"}, …]. '
    'In pandas, that is to_json(orient="records").'
)


def read_json(data: bytes, encoding: str) -> RawTable:
    """Parse UTF-8 `data`. A nested object becomes columns such as `address.city`."""
    validate_unpacked_size(len(data) + _BYTES_PER_VALUE * data.count(b","))
    text = data.decode()
    is_array = text.lstrip().startswith("[")
    try:
        records = _parse_document(text) if is_array else _parse_lines(text)
        if not all(isinstance(record, dict) for record in records):
            raise InputError(f"This JSON file holds values without column names. {_ADVICE}")
        validate_shape(len(records), len({path for row in records for path in _iter_paths(row)}))
        frame = pd.json_normalize(records)
    except RecursionError:
        raise InputError(f"This JSON file is nested too deeply. {_ADVICE}") from None
    return make_raw_table(frame, Recipe("json" if is_array else "jsonl", encoding))


def _parse_document(text: str, first_line: int = 1) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"This JSON file is not a valid list of records: see line "
            f"{first_line + error.lineno - 1}. {_ADVICE}"
        ) from None


def _parse_lines(text: str) -> list[Any]:
    lines = enumerate(text.split("\n"), start=1)
    records = [_parse_document(line, number) for number, line in lines if line.strip()]
    if len(records) == 1 and any(isinstance(value, dict | list) for value in records[0].values()):
        raise InputError(f"This JSON file holds one object, not a list of records. {_ADVICE}")
    return records


def _iter_paths(record: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _iter_paths(value, f"{prefix}{key}.")
        else:
            yield prefix + key
