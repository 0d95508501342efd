"""An axis for a one-hot feature, which may have more categories than tick labels that fit."""

import math
from collections.abc import Sequence
from typing import Any

from ensemble_core.charts.base.chart import make_labeled_axis

_MAX_FULLY_LABELED = 31
_THINNED_TICK_COUNT = 15


def make_category_axis(title: str, labels: Sequence[str], **options: Any) -> dict[str, Any]:
    """Return the result of `make_labeled_axis`, with only every n-th tick for many `labels`.

    Plotly skips a tick value of None, so `ticktext` keeps one entry for each label, and callers
    can replace it.
    """
    full_axis = make_labeled_axis(title, labels, **options)
    if len(labels) <= _MAX_FULLY_LABELED:
        return full_axis
    step = math.ceil(len(labels) / _THINNED_TICK_COUNT)
    return full_axis | {"tickvals": [None if i % step else i for i in range(len(labels))]}
