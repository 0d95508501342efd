"""Colors, marker symbols and text escaping for all charts, in the light and the dark theme."""

import html
import re
from collections.abc import Sequence
from functools import cache

import numpy as np
from plotly.colors import hex_to_rgb, sequential

from ensemble_core.charts.base.palette import make_palette
from ensemble_core.formatting.text import abbreviate_uniquely, truncate_middle

TRAINING = "#8A8F98"
VALIDATION = "#1B86C9"
ACCENT = "#E69F00"
ERROR = "#E8304A"
NEUTRAL = "#8A8F98"
FAINT = "rgba(138,143,152,0.25)"
OUTLINE = "#1E2229"
SELECTED = "#B23AEE"
OUT_OF_BAG = "#009E73"
# In the dashboard, the style sheet replaces these two with the active theme's text colors.
TEXT_COLOR = "#31333F"
MUTED_TEXT_COLOR = "#6F717A"
GRID = "rgba(138,143,152,0.16)"
TRANSPARENT = "rgba(0,0,0,0)"
SEQUENTIAL_SCALE = tuple(sequential.Viridis)
# Residuals and leaf values, from negative to positive. The first classes have neither hue.
DIVERGING_SCALE = ("#5E3C99", "#B2ABD2", "#F2F2F2", "#EE9CA4", "#B2182B")
# SHAP values, in the conventional blue and red.
NEGATIVE = "#3B8BD0"
POSITIVE = "#D9534F"
# For marks drawn on an opaque fill, which look the same in both themes.
LIGHT = "#FFFFFF"
PALE = "#DDE1E6"
DARK = "#000000"

# Okabe and Ito's colorblind-safe palette, followed by some of Paul Tol's colors.
_CLASS_COLORS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"),
    *("#D9CB22", "#7B5CD6", "#999933", "#A32C63", "#44C9B8", "#8C6D4F"),
)
# Plotly symbol codes: circle, square, triangle, diamond and so on. Add 100 for the open variant.
_SYMBOLS = (0, 1, 5, 2, 6, 13, 17, 7, 8, 3, 14, 18, 26)
_GLYPHS = "●■▲◆▼⬟★◄►✚⬢✶⋈"
OPEN_SYMBOL_OFFSET = 100


@cache
def get_class_color(index: int) -> str:
    """Return the hex color of the class at `index`."""
    return make_palette(_CLASS_COLORS, (ERROR, SELECTED, NEUTRAL), len(_SYMBOLS))[index]


def get_class_symbol(index: int) -> int:
    """Return the Plotly symbol code of the class at `index`; symbols repeat cyclically."""
    return _SYMBOLS[index % len(_SYMBOLS)]


def get_symbol_glyph(symbol: int) -> str:
    """Return the Unicode character that resembles the Plotly symbol code `symbol`."""
    return _GLYPHS[_SYMBOLS.index(symbol % OPEN_SYMBOL_OFFSET)]


def with_opacity(color: str, opacity: float) -> str:
    """Convert the hex `color` to an "rgba(...)" string with `opacity` from 0 to 1."""
    return "rgba({},{},{},{})".format(*hex_to_rgb(color), opacity)


def make_colorscale(stops: tuple[str, ...]) -> list[list[object]]:
    """Build a Plotly colorscale with the colors `stops` evenly spaced from 0 to 1."""
    return [[index / (len(stops) - 1), color] for index, color in enumerate(stops)]


@cache
def interpolate_colors(stops: tuple[str, ...], color_count: int) -> np.ndarray:
    """Interpolate the hex colors `stops` into a uint8 RGB array of shape (color_count, 3)."""
    stop_offsets = np.linspace(0, 1, len(stops))
    sample_offsets = np.linspace(0, 1, color_count)
    channels = np.transpose([hex_to_rgb(stop) for stop in stops])
    return np.column_stack(
        [np.interp(sample_offsets, stop_offsets, channel) for channel in channels]
    ).astype(np.uint8)


def escape_text(text: str, max_length: int = 60) -> str:
    """Truncate `text` to `max_length` characters and escape it for Plotly.

    User-supplied text must pass through here, or Plotly interprets its tags, links, templates and
    TeX.
    """
    escaped = html.escape(truncate_middle(text, max_length), quote=False)
    return escaped.replace("%{", "&#37;{").replace("$", "&#36;")


def escape_names(names: Sequence[str], max_length: int) -> list[str]:
    """Abbreviate `names` to `max_length` characters, keeping them distinct, and escape them."""
    abbreviations = abbreviate_uniquely(names, max_length)
    return [escape_text(abbreviations[name], max_length) for name in names]


def wrap_two_lines(text: str, max_length: int) -> str:
    """Insert a line break near the middle of `text` if it exceeds `max_length` characters.

    `text` must already be escaped by `escape_text`. The break follows a space, an underscore or an
    ellipsis; text without any is returned unchanged.
    """
    break_offsets = [candidate.end() for candidate in re.finditer(r"[ _]|(?<=\S)…(?=[^ ])", text)]
    if len(html.unescape(text)) <= max_length or not break_offsets:
        return text
    offset = min(break_offsets, key=lambda candidate: abs(2 * candidate - len(text)))
    return f"{text[:offset].rstrip()}<br>{text[offset:].lstrip()}"
