"""Class colors chosen by greedy farthest-point selection in CIELAB space."""

from functools import cache
from itertools import product

import numpy as np
from plotly.colors import hex_to_rgb

from ensemble_core.problems.problem import MAX_CLASSES

# Colors outside this range have too little contrast on the dark or the light background.
_MIN_LUMINANCE = 0.09
_MAX_LUMINANCE = 0.42
_GAMMA = 2.2
_RGB_TO_XYZ = np.array(
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
)
_CHANNEL_VALUES = range(17, 239, 17)  # excludes the extremes, which are too saturated


@cache
def make_palette(
    initial_colors: tuple[str, ...], reserved_colors: tuple[str, ...], symbol_count: int
) -> tuple[str, ...]:
    """Extend `initial_colors` to `MAX_CLASSES` hex colors that are as distinct as possible.

    Parameters
    ----------
    initial_colors : tuple[str, ...]
        The first colors of the result.
    reserved_colors : tuple[str, ...]
        Colors with another meaning, which the added colors must also differ from.
    symbol_count : int
        Number of marker symbols. Classes this many indices apart share a symbol, so their colors
        are kept twice as far apart.
    """
    candidates = np.array(list(product(_CHANNEL_VALUES, repeat=3)))
    luminance = _rgb_to_xyz(candidates)[:, 1]
    candidates = candidates[(luminance > _MIN_LUMINANCE) & (luminance < _MAX_LUMINANCE)]
    candidates_lab = _rgb_to_lab(candidates)
    colors = list(initial_colors)

    def compute_distances(color: str) -> np.ndarray:
        return np.linalg.norm(candidates_lab - _rgb_to_lab(np.array([hex_to_rgb(color)])), axis=1)

    min_distances = np.min(
        [compute_distances(color) for color in initial_colors + reserved_colors], axis=0
    )
    while len(colors) < MAX_CLASSES:
        same_symbol_distances = (
            compute_distances(colors[-symbol_count]) if len(colors) >= symbol_count else np.inf
        )
        colors.append(
            "#{:02X}{:02X}{:02X}".format(
                *candidates[np.minimum(min_distances, same_symbol_distances / 2).argmax()]
            )
        )
        min_distances = np.minimum(min_distances, compute_distances(colors[-1]))
    return tuple(colors)


def _rgb_to_xyz(rgb: np.ndarray) -> np.ndarray:
    return (rgb / 255) ** _GAMMA @ _RGB_TO_XYZ.T


def _rgb_to_lab(rgb: np.ndarray) -> np.ndarray:
    """Convert to CIELAB and compress chroma, since CIELAB overstates distances of vivid colors."""
    x, y, z = np.cbrt(_rgb_to_xyz(rgb) / _RGB_TO_XYZ.sum(axis=1)).T
    a = 500 * (x - y)
    b = 200 * (y - z)
    chroma_scale = 1 / (1 + 0.01 * np.hypot(a, b))
    return np.column_stack([116 * y - 16, a * chroma_scale, b * chroma_scale])
