"""The pseudo-residuals of scikit-learn's regression losses: their negative gradients."""

import numpy as np

# By loss: the pseudo-residual in words, and how a leaf's value is chosen for its rows.
LOSS_DESCRIPTIONS = {
    "absolute_error": ("the sign of actual minus predicted", "their median residual"),
    "huber": (
        "actual minus predicted, with the largest clipped",
        "their median residual plus the mean clipped deviation from it",
    ),
    "quantile": ("alpha above the prediction, alpha − 1 below", "a quantile of their residuals"),
    "exponential": ("+1 or −1, times a weight that grows with the error", "one Newton step"),
    "log_loss": ("1 or 0 minus the probability", "one Newton step"),
    "squared_error": ("actual minus predicted", "their mean residual"),
}


def compute_pseudo_residuals(
    loss: str, residuals: np.ndarray, alpha: float, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return what the next tree is fitted to, given `residuals`, actual minus predicted.

    `alpha` is the quantile of the Huber and quantile losses. `weights`, one for each residual,
    affect the Huber loss only.
    """
    if loss == "absolute_error":
        return np.where(residuals < 0, -1.0, 1.0)
    if loss == "quantile":
        return np.where(residuals < 0, alpha - 1, alpha)
    if loss == "huber":
        delta = np.quantile(np.abs(residuals), alpha, weights=weights, method="inverted_cdf")
        return np.clip(residuals, -delta, delta)
    return residuals
