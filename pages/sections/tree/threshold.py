"""Serialize the trial threshold as a URL parameter.

For an upload, the parameter is relative to the feature's quartiles, so that a link contains no
value from the file.
"""

import math
from dataclasses import dataclass

import numpy as np

from ensemble_core.formatting.url_values import serialize_value
from ensemble_core.tables.columns import FLOAT32_MAX
from pages.sidebar.view import View


@dataclass(frozen=True)
class ThresholdCodec:
    """Converts a threshold to and from the URL text of `(threshold - low) / span`."""

    low: float = 0.0
    span: float = 1.0

    def serialize(self, threshold: float | None) -> str:
        """Return the URL text for `threshold`. None denotes the split on missingness."""
        return serialize_value(None if threshold is None else (threshold - self.low) / self.span)

    def parse(self, text: str) -> float | None:
        """Return the threshold for `text`. Raise ValueError unless it is "none" or fits float32."""
        if text == "none":
            return None
        threshold = self.low + float(text) * self.span
        if not abs(threshold) <= FLOAT32_MAX:
            raise ValueError(text)
        # Rounding removes the floating-point error of the round trip.
        return round(threshold, 13 - math.floor(math.log10(abs(self.low) + self.span)))


def make_threshold_codec(view: View, feature_index: int) -> ThresholdCodec:
    """Return the codec for a feature: quartile-based for an upload, otherwise the identity."""
    values = view.problem.feature_values[:, feature_index]
    values = values[np.abs(values) <= FLOAT32_MAX]
    if not (view.source.is_upload and len(values)):
        return ThresholdCodec()
    # Scale by the quartiles, so that an outlier does not reduce the precision of other values.
    low, high = np.quantile(values, [0.25, 0.75]).tolist()
    return ThresholdCodec(low, high - low or abs(low) or 1.0)
