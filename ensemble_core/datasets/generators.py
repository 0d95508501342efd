"""Synthetic dataset generators.

Each takes `size` (the row count), `noise` (the standard deviation of the added Gaussian noise) and
`seed`, and returns a DataFrame whose last column is the target.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.datasets import make_circles, make_moons


def compute_true_cosine(x: np.ndarray) -> np.ndarray:
    """Return cos(1.5πx), the noise-free target of `generate_cosine`."""
    return np.cos(1.5 * np.pi * x)


def generate_cosine(size: int, noise: float, seed: int) -> pd.DataFrame:
    """Generate a regression dataset: a noisy cosine of one feature that is uniform on [0, 1)."""
    rng = np.random.default_rng(seed)
    x = np.sort(rng.random(size))
    return pd.DataFrame({"x": x, "y": compute_true_cosine(x) + rng.normal(0, noise, size)})


def generate_moons(size: int, noise: float, seed: int) -> pd.DataFrame:
    """Generate two interleaving half circles, one per class."""
    return _make_binary_frame(*make_moons(size, noise=noise, random_state=seed))


def generate_circles(size: int, noise: float, seed: int) -> pd.DataFrame:
    """Generate two concentric circles, one per class."""
    return _make_binary_frame(*make_circles(size, noise=noise, factor=0.5, random_state=seed))


def generate_xor(size: int, noise: float, seed: int) -> pd.DataFrame:
    """Generate points in a square, of class B where the noise-free features differ in sign."""
    rng = np.random.default_rng(seed)
    points = rng.uniform(-1, 1, (size, 2))
    return _make_binary_frame(points + rng.normal(0, noise, points.shape), points.prod(axis=1) < 0)


def generate_spirals(size: int, noise: float, seed: int) -> pd.DataFrame:
    """Generate two interleaving spiral arms, one per class."""
    rng = np.random.default_rng(seed)
    arm = np.arange(size) % 2
    radius = np.sqrt(rng.uniform(0.01, 1, size))
    angle = 3 * np.pi * radius + np.pi * arm
    points = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return _make_binary_frame(points + rng.normal(0, noise, points.shape), arm)


def generate_patients(size: int, noise: float, seed: int) -> pd.DataFrame:
    """Generate grouped data: five visits per patient, with a random diagnosis for each patient.

    The diagnosis is independent of the features.
    """
    rng = np.random.default_rng(seed)
    patients = np.arange(size) // 5
    markers = rng.normal(size=(patients[-1] + 1, 4))[patients] + rng.normal(0, noise, (size, 4))
    is_ill = rng.permutation(patients[-1] + 1)[patients] % 2 == 1
    frame = pd.DataFrame(markers.round(3), columns=[f"marker {n}" for n in range(1, 5)])
    frame.insert(0, "patient_id", patients + 1)
    return frame.assign(diagnosis=np.where(is_ill, "ill", "well"))


def generate_prices(size: int, noise: float, seed: int) -> pd.DataFrame:
    """Generate a daily random walk. The target, whether it is higher in 20 days, is random."""
    rng = np.random.default_rng(seed)
    horizon = 20
    prices = 100 * np.exp(rng.normal(0, 0.01, size + horizon).cumsum())
    return pd.DataFrame(
        {
            "date": pd.date_range("2022-01-01", periods=size, unit="us"),
            "price": (prices[:size] + rng.normal(0, noise, size)).round(2),
            "next 20 days": np.where(prices[horizon:] > prices[:size], "up", "down"),
        }
    )


def generate_fraud(size: int, noise: float, seed: int) -> pd.DataFrame:
    """Generate card payments with 5% fraud, which tends to be larger and further from home."""
    rng = np.random.default_rng(seed)
    is_fraud = rng.permutation(size) < max(2, size // 20)
    values = rng.normal(0, 0.4 + noise, (size, 2)) + 0.7 * is_fraud[:, None]
    amounts, distances = (values * [30, 10] + [70, 25]).clip(1).round(1).T
    labels = np.where(is_fraud, "fraud", "legit")
    return pd.DataFrame({"amount": amounts, "distance": distances, "payment": labels})


def _make_binary_frame(points: np.ndarray, is_class_b: np.ndarray) -> pd.DataFrame:
    labels = np.where(is_class_b, "B", "A")
    return pd.DataFrame({"x1": points[:, 0], "x2": points[:, 1], "class": labels})


GENERATORS: dict[str, Callable[[int, float, int], pd.DataFrame]] = {
    "moons": generate_moons,
    "circles": generate_circles,
    "xor": generate_xor,
    "spirals": generate_spirals,
    "cosine": generate_cosine,
    "patients": generate_patients,
    "prices": generate_prices,
    "fraud": generate_fraud,
}
