"""Read Weka's ARFF files, whose data section is CSV.

`scipy.io.arff` is not used: it rejects string attributes and non-ASCII labels.
"""

import io
import re
from dataclasses import replace
from typing import Any

import pandas as pd

from ensemble_core.errors import InputError
from ensemble_core.readers.formats.dataframe import make_raw_table
from ensemble_core.readers.limits import get_max_row_count, validate_shape
from ensemble_core.readers.raw_table import NO_ROWS_ERROR, RawTable
from ensemble_core.tables.recipe import Recipe

ARFF_SIGNATURE = re.compile(rb"\s*+(?:%[^\r\n]*+\s*+)*+@relation\s", re.IGNORECASE)
_ATTRIBUTE = re.compile(
    r"""@attribute\s+(?:'((?:\\.|[^'\\])*)'|"([^"]*)"|([^\s{]+))\s*(.*)""", re.IGNORECASE
)
_INTEGER_LABELS = re.compile(r"""\{[-\d\s'"]*,[-\d\s,'"]*\}""")
_DOUBLE_QUOTED_CELL = re.compile(r'(?:^|,)[ \t]*"', re.MULTILINE)
_SINGLE_QUOTED_CELL = re.compile(r"(?:^|,)[ \t]*'", re.MULTILINE)
_ADVICE = "Open it in Weka and save it as CSV."


def read_arff(data: bytes, encoding: str) -> RawTable:
    """Parse UTF-8 `data`. A nominal attribute is categorical even if its labels are integers."""
    file = io.StringIO(data.decode(), newline=None)
    attributes, header_line_count = _parse_header(file)
    body = file.read()
    arguments = _get_parser_arguments(body)
    validate_shape(0, len(attributes))
    max_row_count = get_max_row_count(len(attributes))
    try:
        validate_shape(0, pd.read_csv(io.StringIO(body), nrows=1, **arguments).shape[1])
        frame = pd.read_csv(io.StringIO(body), nrows=max_row_count + 1, **arguments)
    except pd.errors.EmptyDataError:
        raise InputError(NO_ROWS_ERROR) from None
    except pd.errors.ParserError:
        raise InputError(
            f"The ARFF file has a row with extra values or an unclosed quotation mark. {_ADVICE}"
        ) from None
    validate_shape(*frame.shape)
    if frame.shape[1] != len(attributes):
        raise InputError(
            f"The ARFF file declares {len(attributes)} attributes, but its first row has "
            f"{frame.shape[1]} values. {_ADVICE}"
        )
    frame.columns = pd.Index([name for name, _ in attributes])
    recipe = Recipe("arff", encoding, skipped_lines=header_line_count, reader_arguments=arguments)
    nominal_indices = (
        index for index, (_, kind) in enumerate(attributes) if _INTEGER_LABELS.match(kind)
    )
    return replace(make_raw_table(frame, recipe), category_columns=frozenset(nominal_indices))


def _parse_header(file: io.StringIO) -> tuple[list[tuple[str, str]], int]:
    """Return each attribute's name and type, and the number of lines up to `@data`."""
    attributes = []
    for line_number, line in enumerate(map(str.strip, file), start=1):
        if match := _ATTRIBUTE.match(line):
            name = match[1] or match[2] or match[3] or ""
            attributes.append((name.replace("\\'", "'"), match[4]))
        elif line.lower().startswith("@data") and attributes:
            return attributes, line_number
    raise InputError(f"The ARFF file lacks its @attribute lines or its @data line. {_ADVICE}")


def _get_parser_arguments(body: str) -> dict[str, Any]:
    """Return the arguments of `pandas.read_csv` for the data section."""
    first_row = re.search(r"^[ \t]*+([^%\s].*)", body, re.MULTILINE)
    if first_row and first_row[1].startswith("{"):
        raise InputError(f"This ARFF file is in the sparse format, which is not read. {_ADVICE}")
    is_double_quoted = '"' in body and (
        len(_DOUBLE_QUOTED_CELL.findall(body)) > len(_SINGLE_QUOTED_CELL.findall(body))
    )
    return {
        "sep": r"\s+" if first_row and "," not in first_row[1] else ",",
        "header": None,
        "dtype": "str",
        "quotechar": '"' if is_double_quoted else "'",
        "escapechar": "\\",
        "comment": "%",
        "skipinitialspace": True,
        "keep_default_na": False,
        "na_values": ["", "?"],
    }
