"""Extract one table from a gzip file or a zip archive, within the unpacked size limit."""

import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_list
from ensemble_core.readers.file_types import TABLE_SUFFIXES
from ensemble_core.readers.formats.excel_limits import ZIP_SIGNATURE, get_workbook_format
from ensemble_core.readers.limits import get_max_unpacked_size, validate_unpacked_size
from ensemble_core.tables.notes import quote_text

_GZIP_SIGNATURE = b"\x1f\x8b"
_MEMBER_SUFFIXES = (*TABLE_SUFFIXES, ".train", ".test")  # the last two occur in UCI archives
_DOCUMENT_PREFIXES = (".", "readme", "license", "licence")


@dataclass(frozen=True)
class ExtractedFile:
    """A file's decompressed content, and the compression that it had."""

    content: bytes
    compression: Literal["gzip", "zip"] | None = None
    member: str | None = None  # the path in a zip archive


def list_table_members(data: bytes) -> tuple[str, ...]:
    """Return the paths of the tables in a zip archive; empty for a workbook or another file."""
    if not data.startswith(ZIP_SIGNATURE):
        return ()
    with _translate_errors(), zipfile.ZipFile(io.BytesIO(data)) as archive:
        if get_workbook_format(archive):
            return ()
        paths = dict.fromkeys(archive.namelist())
    if members := tuple(filter(_is_table_path, paths)):
        return members
    raise InputError(
        "This zip archive or document holds no table in a format that can be read. "
        f"It holds {format_list(map(quote_text, paths), 4) or 'nothing'}. "
        f"Save the table as CSV or .xlsx."
    )


def extract_file(data: bytes, member: str | None = None) -> ExtractedFile:
    """Decompress `data` if it is compressed. A zip's `member` defaults to its largest table."""
    if data.startswith(_GZIP_SIGNATURE):
        with _translate_errors(), gzip.open(io.BytesIO(data)) as file:
            content = file.read(get_max_unpacked_size() + 1)
        validate_unpacked_size(len(content))
        return ExtractedFile(content, "gzip")
    if not (members := list_table_members(data)):
        return ExtractedFile(data)
    if member is not None and member not in members:
        raise InputError(
            f"The archive has no table {quote_text(member)}. "
            f"As the sheet, choose {format_list(map(quote_text, members))}.",
            option="sheet",
        )
    with _translate_errors(), zipfile.ZipFile(io.BytesIO(data)) as archive:
        member = member or max(members, key=lambda path: archive.getinfo(path).file_size)
        validate_unpacked_size(size := archive.getinfo(member).file_size)
        with archive.open(member) as member_file:
            return ExtractedFile(member_file.read(size), "zip", member)


def _is_table_path(path: str) -> bool:
    name = PurePosixPath(path.lower()).name
    is_document = name.startswith(_DOCUMENT_PREFIXES)
    return path.lower().endswith(_MEMBER_SUFFIXES) and not is_document


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    # zipfile raises RuntimeError for a password or an unsupported compression method.
    except (
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        EOFError,
        OSError,
        RuntimeError,
        ValueError,
    ):
        raise InputError(
            "The archive or workbook cannot be opened: it is damaged, incomplete or protected by a "
            "password. Download it again, or unpack it and choose the table."
        ) from None
