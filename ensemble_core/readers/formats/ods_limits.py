"""Measure an .ods workbook before calamine expands its repeated cells, and find merged cells."""

import zipfile
from xml.parsers import expat

from ensemble_core.readers.limits import validate_sheet_size

type CellRange = tuple[tuple[int, int], tuple[int, int]]  # first and last (row, column), from 0


class _ContentScanner:
    """Expat handlers that track the size and the merged ranges of each sheet in content.xml."""

    def __init__(self) -> None:
        self.merged_ranges: dict[str, list[CellRange]] = {}
        self._sheet_ranges: list[CellRange] = []
        self._row_index = self._next_row_index = self._column_index = 0
        self._row_count = self._column_count = 0  # of the current sheet's filled area
        self._copy_count = 1  # of the current cell
        self._extra_bytes = 0  # text, and earlier sheets: calamine loads all sheets at once

    def start_element(self, tag: str, attributes: dict[str, str]) -> None:
        """Update the current cell, row or sheet for an opening `tag`."""
        if tag in ("table:table-cell", "table:covered-table-cell"):
            self._start_cell(attributes)
        elif tag == "table:table-row":
            self._row_index = self._next_row_index
            self._column_index = 0
            self._next_row_index += int(attributes.get("table:number-rows-repeated", 1))
        elif tag == "text:s":  # a run of spaces
            self._extra_bytes += int(attributes.get("text:c", 1)) * self._copy_count
        elif tag == "table:table":
            self._extra_bytes = self.validate_size()
            self._next_row_index = self._row_count = self._column_count = 0
            self._sheet_ranges = self.merged_ranges[attributes.get("table:name", "")] = []

    def add_text(self, text: str) -> None:
        """Count the size of `text` once for each repetition of the current cell."""
        self._extra_bytes += len(text) * self._copy_count

    def validate_size(self) -> int:
        """Return the bytes counted so far, or raise InputError if they exceed a limit."""
        return validate_sheet_size(self._row_count, self._column_count, self._extra_bytes)

    def _start_cell(self, attributes: dict[str, str]) -> None:
        row, column = self._row_index, self._column_index
        repeat_count = int(attributes.get("table:number-columns-repeated", 1))
        self._column_index += repeat_count
        if "office:value-type" not in attributes and "table:formula" not in attributes:
            return
        self._copy_count = repeat_count * (self._next_row_index - row)
        self.add_text(attributes.get("office:string-value", ""))
        self._row_count = self._next_row_index
        self._column_count = max(self._column_count, self._column_index)
        if (row_span := int(attributes.get("table:number-rows-spanned", 1))) > 1:
            column_span = int(attributes.get("table:number-columns-spanned", 1))
            last_cell = row + row_span - 1, column + column_span - 1
            self._sheet_ranges.append(((row, column), last_cell))


def scan_ods(archive: zipfile.ZipFile) -> dict[str, list[CellRange]]:
    """Enforce the size limits, and return each sheet's merged ranges, which calamine omits."""
    scanner, parser = _ContentScanner(), expat.ParserCreate()
    parser.StartElementHandler = scanner.start_element
    parser.CharacterDataHandler = scanner.add_text
    with archive.open("content.xml") as content:
        while block := content.read(2**20):
            parser.Parse(block)
            scanner.validate_size()
    return scanner.merged_ranges
