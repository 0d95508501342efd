"""Read the bytes of a data file, or a DataFrame, into a typed `Table`."""

from ensemble_core.readers.options import ReadOptions
from ensemble_core.readers.reader import read_table

__all__ = ["ReadOptions", "read_table"]
