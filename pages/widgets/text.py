"""Text elements. All user-supplied text passes through here, so that it is never markup."""

import re
from collections.abc import Iterable, Sequence
from html import escape

import pandas as pd
import streamlit as st

_PUNCTUATION = re.compile(r"([!-/:-@\[-`{-~])")
# Streamlit detects links, emoji and arrows after unescaping; a word joiner (U+2060) prevents that.
_PATTERN_START = re.compile(r"(:(?=\S)|@|(?<=www)(?=\.)|[<>~-](?=[-=>]))", re.IGNORECASE)


def escape_markdown(text: str) -> str:
    """Escape `text` for labels, help and alerts, which are Markdown, and collapse whitespace."""
    return _PUNCTUATION.sub(r"\\\1", _PATTERN_START.sub("\\1\u2060", " ".join(text.split())))


def render_title(title: str, subtitle: str) -> None:
    """Render the plain `title` of a page, with `subtitle` on the same line."""
    st.html(f'<div class="ee-title"><h1>{escape(title)}</h1> <p>{escape(subtitle)}</p></div>')


def render_heading(text: str) -> None:
    """Render plain `text` as a heading."""
    st.html(format_heading_html(text))


def format_heading_html(text: str, legend_items: Sequence[tuple[str, str, str]] = ()) -> str:
    """Return the HTML of a heading and its legend. Each legend item is (glyph, color, label)."""
    items_html = "".join(
        f'<span><b style="color:{color}">{glyph}</b> {escape(label)}</span>'
        for glyph, color, label in legend_items
    )
    legend_html = f'<p class="ee-key">{items_html}</p>' if legend_items else ""
    return f'<h2 class="ee-heading">{escape(text)}</h2>{legend_html}'


def render_sentence(text: str) -> None:
    """Render plain `text` as a paragraph."""
    st.html(format_sentence_html(text))


def format_sentence_html(text: str) -> str:
    """Return the HTML of a paragraph, with `text` escaped."""
    return f'<p class="ee-sentence">{escape(text)}</p>'


def render_caption(text: str) -> None:
    """Render plain `text` as a caption."""
    st.html(format_caption_html(text))


def format_caption_html(text: str) -> str:
    """Return the HTML of a caption, with `text` escaped."""
    return f'<p class="ee-small">{escape(text)}</p>'


def format_takeaway_html(caption: str) -> str:
    """Return the HTML of a chart's `caption`, escaped and styled as the chart's takeaway."""
    return f'<p class="ee-takeaway">{escape(caption)}</p>'


def render_notes(texts: Iterable[str]) -> None:
    """Render caveats about a result as a callout, or nothing if `texts` is empty."""
    if markup := format_notes_html(texts):
        st.html(markup)


def format_notes_html(texts: Iterable[str]) -> str:
    """Return the HTML of a callout with `texts` escaped, or "" if there are none."""
    items = "".join(f"<p>{escape(text)}</p>" for text in texts)
    return items and f'<div class="ee-notes" role="note">{items}</div>'


def render_metrics(items: Sequence[tuple[str, str]]) -> None:
    """Render a row of (label, formatted value) pairs."""
    st.html(format_metrics_html(items))


def format_metrics_html(items: Sequence[tuple[str, str]]) -> str:
    """Return the HTML of a row of (label, formatted value) pairs, escaped."""
    cells = "".join(
        f"<div><dt>{escape(label)}</dt><dd>{escape(value)}</dd></div>" for label, value in items
    )
    return f'<dl class="ee-figures">{cells}</dl>'


def render_table(frame: pd.DataFrame, highlighted_row: int | None = None) -> None:
    """Render a few preformatted rows as an HTML table, which is far cheaper than `st.dataframe`.

    The row at the 0-based index `highlighted_row` is bold.
    """
    st.html(format_table_html(frame, highlighted_row))


def format_table_html(frame: pd.DataFrame, highlighted_row: int | None = None) -> str:
    """Return the HTML of `render_table`, with every cell escaped."""
    head = "".join(f"<th>{escape(str(name))}</th>" for name in frame.columns)
    body = "".join(
        ('<tr class="ee-marked">' if index == highlighted_row else "<tr>")
        + "".join(f"<td>{escape(str(cell))}</td>" for cell in row)
        + "</tr>"
        for index, row in enumerate(frame.to_numpy(object).tolist())
    )
    return f'<div class="ee-table" tabindex="0"><table><tr>{head}</tr>{body}</table></div>'
