"""Represent a text column by its unique values and counts, which suffice to infer its format."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.tables.columns import is_text
from ensemble_core.tables.conversion_steps import PADDING, Cells, ConversionStep, Trim, apply_steps


def match_cells(cells: Cells, pattern: str) -> np.ndarray:
    """Return a mask of the `cells` that match the regex `pattern` in full."""
    return pc.match_substring_regex(cells, f"^(?:{pattern})$").to_numpy(zero_copy_only=False)


def may_contain(cells: Cells, characters: str) -> bool:
    """Return False if no cell contains any of `characters`. True may be a false positive.

    This scans the Arrow data buffer once, which is much faster than a regex.
    """
    content = bytes(cells.buffers()[2] or b"")
    return any(character.encode() in content for character in characters)


@dataclass(frozen=True)
class UniqueValues:
    """The unique values of a text column and the number of cells that contain each."""

    values: Cells  # trimmed after deduplication, so two may be equal
    counts: np.ndarray

    def select(self, mask: np.ndarray) -> UniqueValues:
        """Return the values and counts where the Boolean `mask` is True."""
        if mask.all():
            return self
        return UniqueValues(self.values.filter(pa.array(mask)), self.counts[mask])

    def is_in(self, texts: Cells) -> np.ndarray:
        """Return a mask of the values that occur in `texts`."""
        return pc.is_in(self.values, texts).to_numpy(zero_copy_only=False)

    @property
    def cell_count(self) -> int:
        """The total number of cells."""
        return int(self.counts.sum())

    def to_list(self, max_count: int | None = None) -> list[str]:
        """Return the first `max_count` values as a list, or all of them by default."""
        return self.values[:max_count].to_pylist()


class TextColumn:
    """A dictionary-encoded text column, with its unique values trimmed and counted."""

    def __init__(self, cells: Cells) -> None:
        encoded = cells.dictionary_encode()
        self._cells = cells
        self._indices = encoded.indices
        trimmed = Trim(PADDING).apply(encoded.dictionary)
        self.trim_steps: list[ConversionStep] = []
        if not trimmed.equals(encoded.dictionary):
            is_whitespace_only = trimmed.equals(Trim().apply(encoded.dictionary))
            self.trim_steps = [Trim() if is_whitespace_only else Trim(PADDING)]
        counts = np.bincount(encoded.indices.drop_null().to_numpy(), minlength=len(trimmed))
        self.unique_values = UniqueValues(trimmed, counts)
        self.has_missing = cells.null_count > 0

    def convert(self, steps: list[ConversionStep]) -> Cells:
        """Return the full column, trimmed and converted. `steps` run once per unique value."""
        if not steps and not self.trim_steps:
            return self._cells
        values = apply_steps(steps, self.unique_values.values)
        if is_text(values):
            return values.take(self._indices)
        if not self.has_missing:
            return values[self._indices.to_numpy()]
        missing_value = np.array(["NaT" if values.dtype.kind == "M" else "nan"], dtype=values.dtype)
        return np.concatenate([values, missing_value])[self._indices.fill_null(-1).to_numpy()]
