"""The typed `Table` and the `Role` of each of its columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

import pandas as pd

from ensemble_core.formatting.display import FrameDisplay
from ensemble_core.tables.recipe import Recipe

DEFAULT_TABLE_NAME = "table"


class Role(StrEnum):
    """The type of a column, shown on screen as "column type"."""

    NUMBER = "number"
    CATEGORY = "category"
    DATE = "date"
    ID = "ID"
    TEXT = "free text"
    CONSTANT = "constant"
    EMPTY = "empty"

    @property
    def is_feature(self) -> bool:
        """Whether a column of this type can be used as a feature."""
        return self in (Role.NUMBER, Role.CATEGORY, Role.DATE)


@dataclass(frozen=True, eq=False, repr=False)
class Table(FrameDisplay):
    """A typed table, as returned by `read_table` and `load_dataset`.

    Attributes
    ----------
    name : str
        Name of the source, usually its file name.
    frame : pandas.DataFrame
        The data. Column names are unique strings, and each column is int64, float64, str,
        datetime64 or boolean.
    roles : mapping of str to Role
        Column type by column name.
    notes : tuple of str
        The assumptions made while reading, as user-facing sentences.
    digest : str
        Hash of the content and the roles. It is the first part of every cache key.
    recipe : Recipe or None
        How the source was read; None for a generated or drawn table.
    has_fixed_split : bool
        Whether the table's catalog entry makes `split="auto"` a random split.
    """

    name: str
    frame: pd.DataFrame
    roles: Mapping[str, Role]
    notes: tuple[str, ...]
    digest: str
    recipe: Recipe | None = None
    has_fixed_split: bool = False

    def _summarize(self) -> tuple[str, ...]:
        return self.notes
