"""Measure an .xlsb workbook before calamine allocates each sheet's bounding box."""

import struct
import zipfile
from collections.abc import Iterator

from ensemble_core.readers.limits import validate_sheet_size

# Record types of the [MS-XLSB] format.
_ROW_HEADER, _SHARED_STRING_CELL, _SHARED_STRING = 0, 7, 19
_FILLED_CELLS = range(2, 12)
_UINT32 = struct.Struct("<I")


def validate_xlsb(archive: zipfile.ZipFile) -> None:
    """Raise InputError if a sheet of the .xlsb `archive` would exceed a size limit when loaded."""
    string_sizes: list[int] = []
    if "xl/sharedStrings.bin" in archive.namelist():
        records = _iter_records(archive.read("xl/sharedStrings.bin"))
        string_sizes = [size for kind, _, size in records if kind == _SHARED_STRING]
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and name.endswith(".bin") and name.count("/") == 2:
            _validate_sheet(archive.read(name), string_sizes)


def _validate_sheet(data: bytes, string_sizes: list[int]) -> None:
    row_index = row_count = column_count = text_size = 0
    for kind, offset, _ in _iter_records(data):
        if kind == _ROW_HEADER:
            (row_index,) = _UINT32.unpack_from(data, offset)
            if row_index % 4096 == 0:
                validate_sheet_size(row_count, column_count, text_size)
        elif kind in _FILLED_CELLS:
            row_count = max(row_count, row_index + 1)
            column_count = max(column_count, _UINT32.unpack_from(data, offset)[0] + 1)
            if kind == _SHARED_STRING_CELL:
                text_size += string_sizes[_UINT32.unpack_from(data, offset + 8)[0]]
    validate_sheet_size(row_count, column_count, text_size)


def _iter_records(data: bytes) -> Iterator[tuple[int, int, int]]:
    """Yield each record's type, payload offset and payload size."""
    offset = 0
    while offset < len(data):
        kind, offset = _read_varint(data, offset)
        size, offset = _read_varint(data, offset)
        yield kind, offset, size
        offset += size


def _read_varint(data: bytes, offset: int) -> tuple[int, int]:
    """Return the base-128 integer of up to four bytes at `offset`, and the offset after it."""
    value = 0
    for shift in (0, 7, 14, 21):
        value |= (data[offset] & 0x7F) << shift
        offset += 1
        if data[offset - 1] < 0x80:
            break
    return value, offset
