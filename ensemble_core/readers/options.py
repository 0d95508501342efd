"""User overrides for the settings that the reader otherwise detects."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ensemble_core.errors import InputError
from ensemble_core.tables.notes import quote_text
from ensemble_core.tables.recipe import WHITESPACE
from ensemble_core.tables.table import Role

_NUMERIC_CODE = re.compile(r"[-+]?\d+([.,]\d*)?")


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for reading a table. A field that is None is detected from the file.

    `roles` also accepts a dict. `missing_codes` and `kept_codes` also accept a list or one value.
    """

    encoding: str | None = None
    separator: str | None = None  # one character, or "whitespace"
    header_row: int | None = None  # counted from 1; 0 means no header
    sheet: str | None = None
    decimal: str | None = None  # "." or ","
    day_first: bool | None = None
    missing_codes: tuple[str, ...] = ()
    roles: tuple[tuple[str, Role], ...] = ()
    merge_labels: bool = True  # "Yes" and "yes" are one label
    kept_codes: tuple[float, ...] = ()  # never detected as missing codes

    def __post_init__(self) -> None:
        object.__setattr__(self, "missing_codes", _normalize_codes(self.missing_codes))
        object.__setattr__(self, "kept_codes", _parse_kept_codes(self.kept_codes))
        pairs = self.roles.items() if isinstance(self.roles, Mapping) else self.roles
        roles = sorted((column, _parse_role(role)) for column, role in pairs)
        object.__setattr__(self, "roles", tuple(roles))
        if self.separator == " ":
            object.__setattr__(self, "separator", WHITESPACE)
        self._validate()

    @property
    def numeric_missing_codes(self) -> dict[str, float]:
        """The value of each of `missing_codes` that is a number."""
        codes = filter(_NUMERIC_CODE.fullmatch, self.missing_codes)
        return {code: float(code.replace(",", ".")) for code in codes}

    def get_parse_options(self) -> ReadOptions:
        """Return a copy with only the options that affect parsing, not type inference."""
        return ReadOptions(self.encoding, self.separator, self.header_row, self.sheet, self.decimal)

    def _validate(self) -> None:
        separator = self.separator
        if separator not in (None, WHITESPACE) and not _is_valid_separator(str(separator)):
            raise InputError(
                "separator must be one ASCII character other than a quote or line break, "
                f'or "{WHITESPACE}"; got {separator!r}.',
                option="separator",
            )
        if self.decimal not in (None, ".", ","):
            raise InputError(f'decimal must be the decimal mark "." or ","; got {self.decimal!r}.')
        header_row = self.header_row
        if header_row is not None and (not isinstance(header_row, int) or header_row < 0):
            raise InputError(
                f"header_row is counted from 1, with 0 for no header; got {header_row!r}.",
                option="header_row",
            )


def _normalize_codes(codes: Iterable[str | float] | float) -> tuple[str, ...]:
    code_list = codes if isinstance(codes, Iterable) and not isinstance(codes, str) else [codes]
    return tuple(str(code).strip() for code in code_list)


def _parse_kept_codes(codes: Iterable[str | float] | float) -> tuple[float, ...]:
    try:
        return tuple(sorted(set(map(float, _normalize_codes(codes)))))
    except ValueError:
        raise InputError(f"kept_codes takes numbers, such as [-200]; got {codes!r}.") from None


def _is_valid_separator(separator: str) -> bool:
    return len(separator) == 1 and separator.isascii() and separator not in '"\r\n\0'


def _parse_role(name: str) -> Role:
    try:
        return Role(name)
    except ValueError:
        raise InputError(
            f"{quote_text(name)} in roles is not a column type. Use one of: {', '.join(Role)}."
        ) from None
