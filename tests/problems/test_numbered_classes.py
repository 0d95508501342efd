"""Numbered classes are classes, while counts, ages and scores are quantities."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

import ensemble_core as ec

SAMPLE = Path(__file__).parents[1] / "samples" / "encoding" / "numbered_classes.csv"


def get_task(X, y, target):
    frame = pd.DataFrame(X).add_prefix("x").assign(**{target: y})
    return ec.make_problem(ec.read_table(frame), target).task


@pytest.mark.parametrize("target", ["species", "SpeciesId", "target", "y"])
def test_numbered_classes_are_detected_under_neutral_target_name(target):
    frame = pd.read_csv(SAMPLE).rename(columns={"species": target})
    assert ec.make_problem(ec.read_table(frame), target).classes == tuple(range(1, 16))


@pytest.mark.parametrize("class_count", [12, 26, 80])
@pytest.mark.parametrize("seed", range(3))
def test_numbered_clusters_are_classification(class_count, seed):
    X, y = make_blobs(20 * class_count, 6, centers=class_count, cluster_std=3, random_state=seed)
    assert get_task(X, y, "target") == "classification"


@pytest.mark.parametrize("target", ["target", "visits", "age", "exam score", "number of species"])
@pytest.mark.parametrize("signal", [0, 0.3, 3])
def test_quantity_is_regression_at_any_signal_strength(target, signal):
    rng = np.random.default_rng(0)
    y = rng.poisson(8, 2000)
    X = rng.normal(size=(2000, 4)) + signal * np.column_stack([y, -y, (y - 8) ** 2 / 9, 0 * y])
    assert get_task(X, y, target) == "regression"


def test_cyclic_hour_is_regression():
    hours = np.arange(2400) % 24
    X = np.sin(np.outer(hours, [1, 2]) * np.pi / 12) + np.random.default_rng(0).random((2400, 2))
    assert get_task(X, hours, "hour") == "regression"


def test_noise_in_wide_table_is_regression():
    X = np.random.default_rng(0).normal(size=(75, 200))
    assert get_task(X, np.arange(75) % 15, "target") == "regression"
