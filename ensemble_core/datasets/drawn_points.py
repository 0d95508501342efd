"""User-drawn points on a small grid, with a serialization compact enough for a URL.

A point is serialized as three characters: its class, its x index and its y index.
"""

import re
import string
from collections.abc import Mapping

import pandas as pd

from ensemble_core.errors import InputError
from ensemble_core.tables.roles import make_table_from_frame
from ensemble_core.tables.table import Role, Table

CLASSES = ("A", "B", "C")
AXES = ("x1", "x2")
GRID_SIZE = 40  # grid points on each axis, indexed from 0
MAX_POINTS = 400
# With these axis limits, the clickable points of the feature plane are exactly the grid points.
WINDOW = (1.5, GRID_SIZE - 2.5, 1.5, GRID_SIZE - 2.5)
_INDEX_CHARACTERS = (string.digits + string.ascii_letters)[:GRID_SIZE]
_SKETCH_PATTERN = re.compile(f"([{''.join(CLASSES)}][{_INDEX_CHARACTERS}]{{2}}){{1,{MAX_POINTS}}}")
_EMPTY_SKETCH = "none"

GridPoint = tuple[int, int]
Sketch = Mapping[GridPoint, str]  # the class at each grid point, in insertion order


class TooFewClassesError(InputError):
    """`sketch` has points of fewer than two classes, so no model can be fitted to it."""

    def __init__(self, sketch: Sketch) -> None:
        super().__init__("A model needs two classes. Draw at least one point of each.")
        self.sketch = sketch


def parse_sketch(text: str) -> Sketch:
    """Parse the output of `serialize_sketch`. Raise ValueError if `text` is malformed."""
    if text == _EMPTY_SKETCH:
        return {}
    if not _SKETCH_PATTERN.fullmatch(text):
        raise ValueError(text)
    points = zip(text[::3], text[1::3], text[2::3], strict=True)
    return {
        (_INDEX_CHARACTERS.index(x), _INDEX_CHARACTERS.index(y)): label for label, x, y in points
    }


def serialize_sketch(sketch: Sketch) -> str:
    """Serialize `sketch` as three characters per point, or as "none" if it is empty."""
    text = "".join(
        label + _INDEX_CHARACTERS[x] + _INDEX_CHARACTERS[y] for (x, y), label in sketch.items()
    )
    return text or _EMPTY_SKETCH


def toggle_point(sketch: Sketch, x: float, y: float, label: str) -> Sketch:
    """Return a copy of `sketch` with the grid point nearest to (`x`, `y`) toggled.

    An existing point is removed; otherwise a point of class `label` is added. Raise InputError if
    the result has more than `MAX_POINTS` points.
    """
    x_index, y_index = (min(max(round(value), 0), GRID_SIZE - 1) for value in (x, y))
    updated = dict(sketch)
    if updated.pop((x_index, y_index), None) is None:
        updated[x_index, y_index] = label
    if len(updated) > MAX_POINTS:
        raise InputError(f"A drawing holds {MAX_POINTS} points. Remove one to add another.")
    return updated


def make_sketch_table(sketch: Sketch) -> Table:
    """Build a table with one row per point. Raise TooFewClassesError for fewer than two classes."""
    if len(set(sketch.values())) < 2:
        raise TooFewClassesError(sketch)
    frame = pd.DataFrame(list(sketch), columns=list(AXES)).assign(**{"class": [*sketch.values()]})
    roles = dict.fromkeys(AXES, Role.NUMBER) | {"class": Role.CATEGORY}
    return make_table_from_frame(frame, "drawn.csv", roles=roles)
