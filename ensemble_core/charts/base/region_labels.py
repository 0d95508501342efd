"""Class names drawn on their decision regions, when there are too many colors to distinguish.

The names are an SVG image, so that a frame replaces them without redrawing any trace.
"""

import html
import re
from typing import Any

import numpy as np

from ensemble_core.charts.base import theme
from ensemble_core.charts.base.images import encode_svg, make_layout_image, make_regions_png
from ensemble_core.charts.base.plane import get_plane_bounds
from ensemble_core.formatting.text import abbreviate_uniquely
from ensemble_core.problems.problem import Problem
from ensemble_core.trees.plane import FeaturePlane
from ensemble_core.trees.rasterizing import DecisionRaster

_MAX_UNLABELED_CLASSES = 8  # up to this count, color alone identifies a class
_GRID_SIZE = 32  # cells per side of the grid of candidate label locations
_MIN_AREA_FRACTION = 0.01  # of the plot; a class with less area gets no label
_MAX_LABEL_LENGTH = 16  # characters
_CHARACTER_WIDTH = 0.031  # fraction of the smallest plot
_LINE_HEIGHT = 0.08  # fraction of the smallest plot
_INVALID_XML_CHARACTERS = re.compile(r"[\x00-\x1f\ufffe\uffff]")
_TEXT_STYLE = (
    f'font-family="sans-serif" font-size="12" font-weight="600" fill="{theme.OUTLINE}" '
    f'stroke="{theme.LIGHT}" stroke-width="4" stroke-linejoin="round" paint-order="stroke" '
    'text-anchor="middle"'
)


def make_region_images(
    problem: Problem, plane: FeaturePlane, raster: DecisionRaster
) -> list[dict[str, Any]]:
    """Build layout images: the decision regions below the traces and class names above them.

    The second image is included only if the class count exceeds `_MAX_UNLABELED_CLASSES`.
    """
    regions = make_layout_image(
        make_regions_png(problem, raster), *get_plane_bounds(problem, plane)
    )
    if len(problem.classes) <= _MAX_UNLABELED_CLASSES:
        return [regions]
    return [regions, regions | {"source": _make_labels_svg(problem, raster), "layer": "above"}]


def _make_labels_svg(problem: Problem, raster: DecisionRaster) -> str:
    """Encode the class labels as an SVG without an intrinsic size, so text is not stretched."""
    names = list(abbreviate_uniquely(problem.class_names, _MAX_LABEL_LENGTH).values())
    if max(map(len, names)) <= 2:  # a bare "5" could be mistaken for a marker
        names = [f"class {name}" for name in names]
    text_elements = "".join(
        f'<text x="{x:.1%}" y="{1 - y:.1%}" dy="4">'
        f"{html.escape(_INVALID_XML_CHARACTERS.sub(' ', name))}</text>"
        for name, x, y in _locate_labels(raster, names)
    )
    return encode_svg(f"<g {_TEXT_STYLE}>{text_elements}</g>")


def _locate_labels(raster: DecisionRaster, names: list[str]) -> list[tuple[str, float, float]]:
    """Return (name, x, y) for each large class, at the free cell deepest inside its region.

    x and y are fractions of the plot's width and height.
    """
    centers = (np.arange(_GRID_SIZE) + 0.5) / _GRID_SIZE
    y, x = np.meshgrid(centers, centers, indexing="ij")
    cells = raster.get_pixel_values(
        raster.prediction, y * raster.heights.sum(), x * raster.widths.sum()
    )
    depth = _compute_interior_depth(cells)
    fractions = np.bincount(cells.ravel()) / cells.size
    locations: list[tuple[str, float, float]] = []
    for index in np.argsort(-fractions, kind="stable")[
        : (fractions >= _MIN_AREA_FRACTION).sum()
    ].tolist():
        half_width = len(names[index]) * _CHARACTER_WIDTH / 2
        is_free = (
            (cells == index)
            & (abs(x - 0.5) < 0.5 - half_width)
            & (abs(y - 0.5) < 0.5 - _LINE_HEIGHT / 2)
        )
        for other_name, other_x, other_y in locations:
            is_free &= (abs(x - other_x) > half_width + len(other_name) * _CHARACTER_WIDTH / 2) | (
                abs(y - other_y) > _LINE_HEIGHT
            )
        if is_free.any():
            # Break ties toward the edge, since data points are densest in the center.
            best_cell = np.argmax(is_free * (depth + np.hypot(x - 0.5, y - 0.5)))
            locations.append((names[index], float(x.flat[best_cell]), float(y.flat[best_cell])))
    return locations


def _compute_interior_depth(cells: np.ndarray) -> np.ndarray:
    """Return each cell's distance from the boundary of its region, from 1 to 4 cells."""
    depth = np.ones(cells.shape)
    padded = np.pad(cells.astype(int), 1, constant_values=-1)
    interior = padded[1:-1, 1:-1]
    for _ in range(3):
        neighbors = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
        interior[(interior != np.array(neighbors)).any(axis=0)] = -1
        depth += interior >= 0
    return depth
