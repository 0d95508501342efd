"""Installation paths, and settings read from `ENSEMBLE_*` environment variables."""

import math
import os
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from ensemble_core.errors import InputError

# The dashboard's files are beside the package in a checkout, and inside it in a wheel.
_PACKAGE_DIR = Path(__file__).resolve().parent
APP_DIR = (
    _PACKAGE_DIR / "dashboard" if (_PACKAGE_DIR / "dashboard").is_dir() else _PACKAGE_DIR.parent
)
DATA_DIR = APP_DIR / "data"


@dataclass(frozen=True)
class Settings:
    """Resource limits and options of one installation.

    Each field has an environment variable: `max_rows` is read from `ENSEMBLE_MAX_ROWS`.
    """

    max_file_mb: int = 200
    max_unpacked_mb: int = 500
    max_rows: int = 2_000_000
    max_columns: int = 10_000
    sample_rows: int = 50_000
    course: str = ""
    passcode: str = ""
    away_minutes: float = 15.0  # how long a disconnected session's upload is retained
    memory_mb: int = 1200  # for uploads, parsed tables, downloads and the cache together
    cache_mb: int = 600
    workers: int = 0  # 0: one for each CPU that this process may use
    fit_seconds: float = 180.0
    fit_memory_mb: int = 1000
    dask_scheduler: str = ""


def load_config() -> Settings:
    """Return the default settings, overridden by the current environment variables.

    Raises
    ------
    InputError
        If a numeric variable is not a finite, non-negative number of the field's type.
    """
    overrides: dict[str, Any] = {}
    for field in fields(Settings):
        variable = f"ENSEMBLE_{field.name.upper()}"
        if text := os.environ.get(variable):
            field_type = type(field.default)
            overrides[field.name] = (
                text if field_type is str else _parse_non_negative(variable, text, field_type)
            )
    return Settings(**overrides)


def _parse_non_negative(variable: str, text: str, number_type: type) -> float:
    with suppress(ValueError):
        if 0 <= (number := number_type(text)) < math.inf:
            return number
    expected = "a whole number" if number_type is int else "a number"
    raise InputError(f"{variable} must be {expected}, 0 or more, not {text!r}.")
