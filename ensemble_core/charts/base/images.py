"""Decision rasters as palette PNGs, which have a tenth of a heatmap's bytes and render faster."""

import base64
import io
from functools import cache
from typing import Any

import numpy as np
from PIL import Image
from plotly.colors import hex_to_rgb

from ensemble_core.charts.base.theme import (
    DIVERGING_SCALE,
    SEQUENTIAL_SCALE,
    get_class_color,
    interpolate_colors,
)
from ensemble_core.problems.problem import Problem
from ensemble_core.trees.rasterizing import DecisionRaster

_COLOR_LEVEL_COUNT = 128


def get_target_range(problem: Problem) -> tuple[float, float]:
    """Return the target values at the ends of the regression color scale; the two always differ."""
    low, high = float(problem.y.min()), float(problem.y.max())
    return low, high if high > low else low + 1


def make_regions_png(problem: Problem, raster: DecisionRaster) -> str:
    """Encode `raster` as a PNG data URI of classes shaded by confidence, or of target values."""
    if raster.confidence is None:
        return _make_scaled_png(raster, SEQUENTIAL_SCALE, *get_target_range(problem))
    n_classes = len(problem.classes)
    shade_count = min(10, 256 // n_classes)
    above_chance = (raster.confidence - 1 / n_classes) / (1 - 1 / n_classes)
    shade_indices = np.clip(above_chance * shade_count, 0, shade_count - 1).astype(np.uint8)
    palette_indices = raster.prediction.astype(np.uint8) * np.uint8(shade_count) + shade_indices
    return encode_png(
        raster.expand_to_pixels(palette_indices), _make_class_palette(n_classes, shade_count)
    )


def make_leaf_values_png(raster: DecisionRaster, max_magnitude: float | None = None) -> str:
    """Encode a boosted tree's leaf values as a PNG data URI, from purple (negative) to red.

    The color scale spans ±`max_magnitude`, by default the largest absolute value in `raster`.
    """
    max_magnitude = max_magnitude or float(np.abs(raster.prediction).max()) or 1.0
    return _make_scaled_png(raster, DIVERGING_SCALE, -max_magnitude, max_magnitude)


def encode_png(pixels: np.ndarray, palette: np.ndarray) -> str:
    """Encode an indexed-color image as a PNG data URI.

    Parameters
    ----------
    pixels : ndarray of shape (height, width), dtype uint8
        Indices into `palette`. Row 0 is the bottom of the image.
    palette : ndarray of shape (n_colors, 4), dtype uint8
        RGBA colors.
    """
    image = Image.fromarray(pixels[::-1])
    image.putpalette(palette.tobytes(), "RGBA")
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=4, bits=8)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


def encode_svg(elements: str, attributes: str = "") -> str:
    """Encode `elements` as an SVG data URI, unfilled by default; `attributes` go on the root."""
    image = f'<svg xmlns="http://www.w3.org/2000/svg" fill="none" {attributes}>{elements}</svg>'
    return "data:image/svg+xml;base64," + base64.b64encode(image.encode()).decode()


def make_layout_image(
    source: str, left: float, right: float, bottom: float, top: float
) -> dict[str, Any]:
    """Build a layout image that fills a rectangle, given in axis units, below the traces."""
    box = {"x": left, "y": top, "sizex": right - left, "sizey": top - bottom}
    return {"source": source, "xref": "x", "yref": "y", "sizing": "stretch", "layer": "below"} | box


def _make_scaled_png(
    raster: DecisionRaster, stops: tuple[str, ...], low: float, high: float
) -> str:
    levels = np.clip(
        (raster.prediction - low) / (high - low) * _COLOR_LEVEL_COUNT, 0, _COLOR_LEVEL_COUNT - 1
    )
    palette = np.column_stack(
        [interpolate_colors(stops, _COLOR_LEVEL_COUNT), np.full(_COLOR_LEVEL_COUNT, 200, np.uint8)]
    )
    return encode_png(raster.expand_to_pixels(levels.astype(np.uint8)), palette)


@cache
def _make_class_palette(n_classes: int, shade_count: int) -> np.ndarray:
    # Shading by opacity suits both themes.
    opacities = np.linspace(30, 140, shade_count)
    colors = [hex_to_rgb(get_class_color(index)) for index in range(n_classes)]
    return np.array([(*rgb, opacity) for rgb in colors for opacity in opacities], np.uint8)
