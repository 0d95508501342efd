"""The 100-year window in which a column's two-digit years lie."""

import re
from datetime import date

import numpy as np

from ensemble_core.tables.conversion_steps import STRPTIME_LAST_YEAR
from ensemble_core.tables.roles import normalize_name_words

_BIRTH_NAME = re.compile(r"birth|geburt|naissance|nacimiento|\b(born|dob|bday)\b")
_FUTURE_WEIGHT = 3  # a date n years ahead is taken to be as likely as one 3n years ago


def infer_last_year(name: str, years: np.ndarray) -> int:
    """Return the last year of the window for the column `name`, whose `years` are modulo 100.

    The window keeps the dates close together and near the present, and dates of birth out of the
    future. It is centered on them, which leaves room on both sides for the dates of new rows.
    """
    this_year = date.today().year
    latest_allowed = (
        this_year if _BIRTH_NAME.search(normalize_name_words(name)) else STRPTIME_LAST_YEAR
    )
    last_years = np.arange(min(this_year, latest_allowed), latest_allowed + 1)[:, None]
    candidate_years = last_years - (last_years - np.unique(years)) % 100
    earliest, latest = candidate_years.min(axis=1), candidate_years.max(axis=1)
    distances = (this_year - earliest).clip(0) + _FUTURE_WEIGHT * (latest - this_year).clip(0)
    best_index = (distances + latest - earliest).argmin()
    return min(int(earliest[best_index] + latest[best_index]) // 2 + 50, latest_allowed)
