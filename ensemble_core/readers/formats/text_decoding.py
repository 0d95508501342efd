"""Detect the encoding of a text file and transcode it to UTF-8."""

import codecs
from contextlib import suppress

import chardet

from ensemble_core.errors import InputError
from ensemble_core.tables.notes import Notes, quote_text

HEAD_BYTES = 2**17  # length of the prefix from which a text file's format is inferred
# Each further candidate causes misdetection of short Western files: a third of them for cp1250.
_CANDIDATE_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1252", "cp1251", "cp932", "cp949", "gb18030"),
)


def transcode_to_utf8(
    data: bytes, encoding: str | None, notes: Notes, training_encoding: str | None = None
) -> tuple[str, bytes]:
    """Return the encoding of `data` and its text as UTF-8 without a byte-order mark.

    If `encoding` is None it is detected. `training_encoding` then takes precedence over any
    other legacy encoding, because those cannot be told apart reliably.
    """
    is_ascii = data.isascii()
    name = encoding or _detect_encoding(data, is_ascii, training_encoding)
    try:
        encoding = codecs.lookup(name).name.replace("ascii", "utf-8")
        if encoding == "utf-8" and data.startswith(codecs.BOM_UTF8):
            encoding = "utf-8-sig"
        if encoding != "utf-8" or not is_ascii:
            data = data.decode(encoding).encode()
    except LookupError, UnicodeError:
        raise InputError(
            f"The text is not in the encoding {quote_text(name)}. Choose another encoding, "
            "or save the file as CSV UTF-8.",
            option="encoding",
        ) from None
    if encoding not in ("utf-8", "utf-8-sig"):
        notes.add_message(
            f"Read the text as {encoding}. If letters look wrong, choose another encoding."
        )
    return encoding, data.removeprefix(codecs.BOM_UTF8)


def _detect_encoding(data: bytes, is_ascii: bool, training_encoding: str | None) -> str:
    max_bytes = HEAD_BYTES if is_ascii else len(data)
    detected = chardet.detect(data, max_bytes=max_bytes, include_encodings=_CANDIDATE_ENCODINGS)[
        "encoding"
    ]
    if training_encoding and not _is_unicode(training_encoding) and not _is_unicode(detected):
        with suppress(UnicodeError):
            data.decode(training_encoding)
            return training_encoding
    if detected is None:
        raise InputError(
            "This is not a table. Choose a CSV, Excel or Parquet file.", option="encoding"
        )
    return detected


def _is_unicode(encoding: str | None) -> bool:
    return (encoding or "").lower().startswith(("ascii", "utf"))
