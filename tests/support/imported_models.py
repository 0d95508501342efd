"""Seeded tables and fitted library models for the tests of importing."""

import lightgbm
import numpy as np
import pandas as pd

COLORS = ["red", "grün", "blue", "NA", "none", "teal"]


def make_rows(seed=0, row_count=300, has_missing=True, has_categories=True):
    """Return features and a signal. -999 and 0 are real values, which a reader might alter."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "body mass": rng.normal(50, 10, row_count),
            "age": rng.integers(0, 12, row_count).astype(float),
            "balance": np.where(rng.random(row_count) < 0.1, -999, rng.normal(size=row_count)),
        }
    )
    signal = (X["body mass"] - 50) / 10 + np.sin(X["age"]) + (X["balance"] < -0.5)
    if has_categories:
        X["color"] = pd.Categorical(rng.choice(COLORS, row_count))
        X["store"] = pd.Categorical(rng.choice([10, 20, 30, 40, 50], row_count))
        signal += 2 * X["color"].isin(["red", "NA"]) - 1.5 * X["store"].isin([20, 50])
    if has_missing:
        for name in X.columns.intersection(["age", "color"]):
            is_missing = rng.random(row_count) < 0.15
            X.loc[is_missing, name] = np.nan
            signal += 1.5 * is_missing
    return X, (signal + rng.normal(0, 0.3, row_count)).rename("outcome")


def make_target(signal, kind):
    """Return a target of the kind "binary", "multiclass", "positive", "fraction" or "number"."""
    return {
        "binary": (signal > signal.median()).astype(int),
        "multiclass": pd.qcut(signal, 3, labels=False),
        "positive": np.exp(signal / 2),
        "fraction": 1 / (1 + np.exp(-signal)),
        "number": signal,
    }[kind]


def fit_lightgbm(kind="binary", **parameters):
    """Return a small LightGBM estimator with categories and missing values, and its X and y."""
    X, signal = make_rows()
    y = make_target(signal, kind)
    is_classifier = kind in ("binary", "multiclass")
    estimator = (lightgbm.LGBMClassifier if is_classifier else lightgbm.LGBMRegressor)(
        n_estimators=12, num_leaves=8, min_data_per_group=5, verbose=-1, n_jobs=1, **parameters
    )
    return estimator.fit(X, y), X, y


def to_csv(frame):
    return frame.to_csv(index=False).encode()
