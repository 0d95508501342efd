"""The missing codes that the reader detected, each with a button that reverses the decision."""

from collections.abc import Iterable

import streamlit as st

from ensemble_core.formatting.text import format_exact, format_list, truncate_middle
from ensemble_core.readers.inference.missing_codes import get_detected_codes
from pages.sidebar.dataset import DataSource
from pages.sidebar.read_options import serialize_kept_codes
from pages.sidebar.target import pin_target
from pages.state import session
from pages.state import url_parameters as url
from pages.widgets import controls, text


def render_detected_codes(source: DataSource) -> None:
    """Render a note and a button for each missing code that was detected in `source`."""
    if source.base_table is None or not controls.should_render(
        url.KEPT_CODES, "Detected missing codes"
    ):
        return
    kept_codes = set(source.options.kept_codes)
    masked_codes = get_detected_codes(source.table)
    declared_codes = source.options.numeric_missing_codes.values()
    for code, names in (get_detected_codes(source.base_table) | masked_codes).items():
        code_text = format_exact(code)
        columns = format_list(map(truncate_middle, names))
        if code in masked_codes:
            description = (
                f"{code_text} in {columns} is read as a missing code: "
                "a number that stands for no measurement."
            )
            label = f"Keep {code_text} as a number"
        elif code in kept_codes and code not in declared_codes:
            description = f"{code_text} in {columns} is kept as a number."
            label = f"Read {code_text} as a missing code"
        else:
            continue
        with st.container(horizontal=True, vertical_alignment="center"):
            text.render_notes([description])
            toggled_codes = sorted(kept_codes ^ {code})
            st.button(
                label, f"kept-code-{code_text}", on_click=_set_kept_codes, args=(toggled_codes,)
            )


def _set_kept_codes(codes: Iterable[float]) -> None:
    if serialized := serialize_kept_codes(codes):
        session.set_params({url.KEPT_CODES: serialized})
    else:
        session.drop_params(url.KEPT_CODES)
    pin_target()
