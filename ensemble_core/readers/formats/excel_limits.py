"""Identify a zipped workbook, and measure an .xlsx: calamine aborts when memory runs out."""

import re
import zipfile
from collections.abc import Iterator
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from ensemble_core.readers.limits import validate_sheet_size

ZIP_SIGNATURE = b"PK\x03\x04"
_ODS_MEDIA_TYPE = b"application/vnd.oasis.opendocument.spreadsheet"
# A cell with content: one that has only formatting is a self-closing tag.
_CELL = re.compile(rb"""c\s(?:[^<>]*?\s)??r=["']([A-Za-z]+)(\d{1,12})["'][^<>]*(?<!/)>""")
_CELL_WITHOUT_REFERENCE = re.compile(rb"[<:]c(?:>|\s(?![^<>]*\br=))")
_ROW = re.compile(rb"""[<:]row\b(?:[^<>]*?\sr=["'](\d{1,12}))?""")
_SHARED_CELL = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,9})""")
_SHARED_STRING = re.compile(rb"<(?:\w+:)?si[\s>/]")
_MAX_SHORT_STRING_BYTES = 200
_BLOCK_BYTES = 2**22
_TAIL_BYTES = 2**15
_CELL_WITHOUT_LEADING_REFERENCE = r"[<:]c(?:>|\s(?:[^r]|r[^=]))"


def get_workbook_format(archive: zipfile.ZipFile) -> Literal["xlsx", "xlsb", "ods"] | None:
    """Return the workbook format of `archive`, or None if it is not a workbook."""
    names = archive.namelist()
    if "xl/workbook.xml" in names:
        return "xlsx"
    if "xl/workbook.bin" in names:
        return "xlsb"
    if "mimetype" not in names:
        return None
    with archive.open("mimetype") as file:
        return "ods" if file.read(len(_ODS_MEDIA_TYPE)) == _ODS_MEDIA_TYPE else None


def scan_xlsx(archive: zipfile.ZipFile) -> bool:
    """Return whether the .xlsx `archive` may have merged cells.

    Raise InputError if one of its sheets would exceed a size limit when loaded.
    """
    names = archive.namelist()
    shared_string_paths = [name for name in names if name.lower() == "xl/sharedstrings.xml"]
    long_string_sizes = (
        _measure_long_strings(archive, shared_string_paths[0]) if shared_string_paths else {}
    )
    merged_flags = [
        _scan_sheet(_iter_blocks(archive, name, b"row"), long_string_sizes)
        for name in set(names) - set(shared_string_paths)
    ]
    return any(merged_flags)


def _iter_blocks(archive: zipfile.ZipFile, name: str, tag: bytes) -> Iterator[bytes]:
    """Yield the content of the member `name` in blocks that end at a closing `tag`."""
    remainder = b""
    with archive.open(name) as content:
        while block := content.read(_BLOCK_BYTES):
            complete, closing_tag, remainder = (remainder + block).rpartition(b"/" + tag + b">")
            yield complete + closing_tag
    yield remainder


def _measure_long_strings(archive: zipfile.ZipFile, name: str) -> dict[int, int]:
    """Return the size in bytes of each long shared string, by index.

    calamine copies a shared string into every cell that refers to it.
    """
    blocks = _iter_blocks(archive, name, b"si")
    sizes = (len(text) for block in blocks for text in _SHARED_STRING.split(block)[1:])
    return {index: size for index, size in enumerate(sizes) if size > _MAX_SHORT_STRING_BYTES}


def _scan_sheet(blocks: Iterator[bytes], long_string_sizes: dict[int, int]) -> bool:
    """Enforce the size limits, and return whether the sheet may have merged cells."""
    row_count = column_count = copied_bytes = 0
    has_merged_cells = False
    for block in blocks:
        has_merged_cells = has_merged_cells or b"mergeCell" in block
        last_row, last_letters = _find_last_cell(block)
        row_count = max(row_count, last_row)
        column_count = max(column_count, _parse_column_number(last_letters))
        if _has_match(block, _CELL_WITHOUT_LEADING_REFERENCE) and _CELL_WITHOUT_REFERENCE.search(
            block
        ):
            # Such cells are consecutive.
            _, *parts = _ROW.split(block)
            for number, row in zip(parts[::2], parts[1::2], strict=True):
                row_count = max(row_count, int(number)) if number else row_count + 1
                column_count = max(column_count, len(_CELL_WITHOUT_REFERENCE.findall(row)))
        if long_string_sizes:
            copied_bytes += sum(
                long_string_sizes.get(int(number), 0) for number in _SHARED_CELL.findall(block)
            )
        validate_sheet_size(row_count, column_count, copied_bytes)
    return has_merged_cells


def _find_last_cell(block: bytes) -> tuple[int, bytes]:
    """Return the largest row number and column letters among the cell references in `block`.

    They are usually in its tail. Listing every reference would take as long as loading the sheet,
    so that is done only if a search finds a larger one.
    """
    row, letters = _find_largest_reference(block[-_TAIL_BYTES:])
    later_column = _make_greater_pattern(letters.decode(), "A", "Z")
    later_row = _make_greater_pattern(str(row), "0", "9")
    pattern = rf"""(?i)\sr=["'](?:{later_column}\d+|[A-Z]+{later_row})["'](?:[^<>]*[^/<>])?>"""
    return _find_largest_reference(block) if _has_match(block, pattern) else (row, letters)


def _find_largest_reference(text: bytes) -> tuple[int, bytes]:
    letters, numbers = map(set, zip((b"", b"0"), *_CELL.findall(text), strict=True))
    return max(map(int, numbers)), max(letters, key=_parse_column_number).upper()[-7:]


def _make_greater_pattern(numeral: str, lowest: str, highest: str) -> str:
    """Return a regex for the greater numerals that have digits from `lowest` to `highest`."""
    any_digit = f"[{lowest}-{highest}]"
    longer = any_digit * len(numeral) + f"{any_digit}+"
    alternatives = [
        f"{numeral[:index]}[{chr(ord(digit) + 1)}-{highest}]"
        + any_digit * len(numeral[index + 1 :])
        for index, digit in enumerate(numeral)
        if digit != highest
    ]
    return f"(?:{'|'.join([*alternatives, longer])})"


def _has_match(block: bytes, pattern: str) -> bool:
    """Search with Arrow's RE2, which unlike `re` does not backtrack at every cell."""
    return pc.match_substring_regex(pa.scalar(block, pa.large_binary()), pattern).as_py()


def _parse_column_number(letters: bytes) -> int:
    """Return the 1-based number of the column `letters`, such as 27 for b"AA"."""
    return sum((code - 64) * 26**exponent for exponent, code in enumerate(letters.upper()[:-8:-1]))
