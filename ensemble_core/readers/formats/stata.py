"""Read Stata's .dta files, with their value labels."""

import io
import re
import struct

import pandas as pd

from ensemble_core.errors import InputError
from ensemble_core.readers.formats.dataframe import make_raw_table
from ensemble_core.readers.limits import get_max_row_count, validate_shape
from ensemble_core.readers.raw_table import RawTable
from ensemble_core.tables.recipe import Recipe

# Before Stata 13, a file starts with its format version, its byte order and the file type 1.
STATA_SIGNATURE = re.compile(rb"<stata_dta>|[\x66-\x73][\x00-\x02]\x01")


def read_stata(data: bytes) -> RawTable:
    """Parse the Stata file `data`. Raise InputError if it is damaged or exceeds a size limit."""
    try:
        with pd.read_stata(io.BytesIO(data), iterator=True) as reader:
            validate_shape(0, column_count := len(reader.variable_labels()))
            frame = reader.read(get_max_row_count(column_count) + 1)
    except InputError:
        raise
    except StopIteration:
        raise InputError("The Stata file has no rows.") from None
    except struct.error, ValueError, LookupError, TypeError, ArithmeticError, OSError:
        raise InputError(
            "The Stata file cannot be read: it is damaged, or one value label names several "
            "values. In Stata, save it as CSV with: export delimited using table.csv"
        ) from None
    validate_shape(*frame.shape)
    return make_raw_table(frame, Recipe("stata"))
