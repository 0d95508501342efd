"""Download buttons whose files are built on request. `download_store` serves them."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from pages.widgets.text import escape_markdown


def render_download_button(
    label: str, file_name: str, build: Callable[[], str | bytes], **widget_kwargs: Any
) -> None:
    """Render a button that downloads the result of `build` as `file_name`.

    `label` is plain text. `build` is called on a click, on another thread, after the rerun has
    finished.
    """
    options: dict[str, Any] = {"on_click": "ignore", "icon": ":material/download:"} | widget_kwargs
    st.download_button(escape_markdown(label), build, file_name, **options)
