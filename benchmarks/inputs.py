"""Synthetic CSV inputs that stress the row, column and class counts."""

from functools import cache

import numpy as np
import pandas as pd

# Input name: (row count, numeric column count, class count or 0 for regression)
SHAPES = {
    "small": (300, 6, 2),
    "10,000 rows": (10_000, 12, 2),
    "50,000 rows": (50_000, 12, 2),
    "100,000 rows": (100_000, 12, 2),
    "1,000 columns": (600, 1000, 2),
    "26 classes": (8_000, 12, 26),
    "regression": (8_000, 12, 0),
}


@cache
def generate_csv(input_name: str, seed: int = 0) -> bytes:
    """Return a CSV file with the shape `SHAPES[input_name]`.

    It has numeric columns `m0`, `m1`, ... (with missing values in `m3`), two categorical columns
    and a noisy `target` column.
    """
    row_count, column_count, class_count = SHAPES[input_name]
    output_count = class_count or 1
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(row_count, column_count)).round(3)
    region_codes = rng.integers(0, 6, row_count)
    signal = values[:, :5] @ rng.normal(size=(5, output_count)) + np.sin(3 * values[:, :1])
    region_effects = rng.normal(size=(6, output_count))[region_codes] / 2
    signal += region_effects + rng.normal(0, 0.4, signal.shape)
    frame = pd.DataFrame(values, columns=[f"m{index}" for index in range(column_count)])
    frame.loc[rng.random(row_count) < 0.05, "m3"] = np.nan
    frame["region"] = np.array(list("NSEWCX"))[region_codes]
    frame["member"] = rng.choice(["yes", "no"], row_count)
    class_names = np.array([f"class {chr(65 + index)}" for index in range(class_count)])
    frame["target"] = class_names[signal.argmax(axis=1)] if class_count else signal[:, 0].round(3)
    return frame.to_csv(index=False).encode()
