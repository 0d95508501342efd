"""Open a workbook and list its sheets."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum

from ensemble_core.errors import InputError
from ensemble_core.readers.file_types import ARCHIVE_ERROR
from ensemble_core.readers.formats.compression import extract_file, list_table_members
from ensemble_core.readers.formats.excel_limits import (
    ZIP_SIGNATURE,
    get_workbook_format,
    scan_xlsx,
)
from ensemble_core.readers.formats.ods_limits import CellRange, scan_ods
from ensemble_core.readers.formats.xlsb_limits import validate_xlsb
from ensemble_core.readers.limits import validate_unpacked_size

WORKBOOK_SIGNATURES = (ZIP_SIGNATURE, b"\xd0\xcf\x11\xe0")
_DAMAGED_WORKBOOK_ERROR = (
    "The workbook cannot be opened: it is damaged, protected by a password, or not an Excel "
    "file. Open it in a spreadsheet and save it again as .xlsx or CSV."
)


@dataclass(frozen=True)
class Workbook:
    """An open calamine workbook, with the merged ranges that the size scan has determined."""

    book: CalamineWorkbook
    merged_ranges: Mapping[str, list[CellRange]] | None  # by sheet; None if calamine must load them

    @property
    def sheet_names(self) -> tuple[str, ...]:
        """The names of the worksheets, excluding other sheet types such as charts."""
        sheets = self.book.sheets_metadata
        return tuple(sheet.name for sheet in sheets if sheet.typ == SheetTypeEnum.WorkSheet)

    def load_sheet(self, name: str) -> CalamineSheet:
        """Load the cells of the sheet `name`."""
        return self.book.get_sheet_by_name(name, load_merged_cells=self.merged_ranges is None)

    def get_merged_ranges(self, sheet: CalamineSheet) -> list[CellRange]:
        """Return the first and last (row, column) of each merged range in `sheet`."""
        if self.merged_ranges is None:
            return sheet.merged_cell_ranges
        return self.merged_ranges.get(sheet.name, [])


@contextmanager
def open_workbook(data: bytes, loads_sheets: bool = True) -> Iterator[Workbook]:
    """Enforce the size limits and open `data`. Without `loads_sheets`, no sheet may be loaded.

    Any other failure inside the block is raised as an InputError that reports a damaged file.
    """
    try:
        is_zip = data.startswith(ZIP_SIGNATURE)
        merged_ranges = (
            _scan_archive(zipfile.ZipFile(io.BytesIO(data)), loads_sheets) if is_zip else None
        )
        yield Workbook(CalamineWorkbook.from_filelike(io.BytesIO(data)), merged_ranges)
    except InputError, KeyboardInterrupt, SystemExit:
        raise
    except BaseException:  # a panic in calamine is not an Exception
        raise InputError(_DAMAGED_WORKBOOK_ERROR) from None


def list_sheet_names(data: bytes) -> tuple[str, ...]:
    """Return the valid values of `sheet`: a zip archive's tables, or else a workbook's sheets."""
    if len(members := list_table_members(data)) > 1:
        return members
    content = extract_file(data).content
    if not content.startswith(WORKBOOK_SIGNATURES):
        return ()
    with open_workbook(content, loads_sheets=False) as workbook:
        return workbook.sheet_names


def _scan_archive(
    archive: zipfile.ZipFile, loads_sheets: bool
) -> dict[str, list[CellRange]] | None:
    """Enforce the size limits, and return the merged ranges by sheet, or None if they are unknown.

    calamine omits those of an .ods file, and finds those of an .xlsx file in a second pass.
    """
    validate_unpacked_size(sum(member.file_size for member in archive.infolist()))
    match get_workbook_format(archive):
        case "ods":  # calamine loads its sheets on opening
            return scan_ods(archive)
        case "xlsx" if loads_sheets:
            return None if scan_xlsx(archive) else {}
        case "xlsb" if loads_sheets:
            validate_xlsb(archive)
        case None:
            raise InputError(ARCHIVE_ERROR)
    return None
