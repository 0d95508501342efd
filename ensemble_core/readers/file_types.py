"""File name suffixes that are read, and signatures of the formats that are rejected."""

from ensemble_core.errors import InputError

TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".dat", ".data", ".json", ".jsonl", ".ndjson", ".arff"),
    *(".xls", ".xlsx", ".xlsb", ".ods", ".parquet", ".dta"),
)
DATA_SUFFIXES = (*TABLE_SUFFIXES, ".gz", ".zip")

_CHOOSE_TABLE = "Choose a CSV, Excel or Parquet table."
ARCHIVE_ERROR = "This file is a compressed archive. Unpack it, and choose a table from it."
_ERRORS_BY_SIGNATURE = {
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"): f"This file is an image. {_CHOOSE_TABLE}",
    (b"%PDF-",): f"This file is a PDF. {_CHOOSE_TABLE}",
    (b"\x1f\x8b", b"7z\xbc\xaf", b"Rar!\x1a", b"\xfd7zXZ"): ARCHIVE_ERROR,
    (b"$FL2", b"$FL3"): (
        "This is an SPSS file, which cannot be read. In SPSS, choose File > Save As, with the "
        "type Comma delimited (*.csv)."
    ),
    (bytes(12) + b"\xc2\xea\x81\x60", b"HEADER RECORD*******LIB"): (
        "This is a SAS file, which cannot be read. In SAS, save it as CSV with "
        "PROC EXPORT DATA=name OUTFILE='table.csv' DBMS=CSV; RUN;"
    ),
}
_TAR_SIGNATURE_OFFSET = 257


def validate_file_type(data: bytes) -> None:
    """Raise InputError if `data` is empty or has the signature of an unsupported format."""
    if not data:
        raise InputError("The file is empty.")
    if data.startswith((b"ustar\0", b"ustar  \0"), _TAR_SIGNATURE_OFFSET):
        raise InputError(ARCHIVE_ERROR)
    for signatures, message in _ERRORS_BY_SIGNATURE.items():
        if data.startswith(signatures):
            raise InputError(message)
