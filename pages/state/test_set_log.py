"""A user's log of test evaluations.

The tab keeps the log across a reload, and the URL carries its counts across a server restart.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import streamlit as st

from ensemble_core.analysis.evaluation.test_set import EvaluationLog
from pages.state import session
from pages.state import url_parameters as url


def get_test_set_log() -> EvaluationLog:
    """Return the tab's log. Call inside `track_test_evaluations`."""
    return st.session_state["openings"]


@contextmanager
def track_test_evaluations() -> Iterator[None]:
    """Wrap a rerun: merge the URL's evaluation counts into the log, and write them back after.

    The counts are written last because any step of the rerun may clear the URL parameters.
    """
    url_counts = session.read_param(url.OPENED, _parse_counts, _serialize_counts)
    # A copied link must not include this user's counts.
    del session.get_session_state().resolved_params[url.OPENED]
    if "openings" not in st.session_state:
        st.session_state["openings"] = EvaluationLog()
    # A bookmark opened in this tab can count evaluations that the tab's log has not seen.
    get_test_set_log().merge_counts(url_counts)
    yield
    if counts := get_test_set_log().get_counts():
        session.set_params({url.OPENED: _serialize_counts(counts)})


def _serialize_counts(counts: Mapping[int, int]) -> str:
    return ",".join(f"{table_id}:{count}" for table_id, count in counts.items())


def _parse_counts(text: str) -> dict[int, int]:
    """Parse "table_id:count,..." into evaluation counts by table ID."""
    pairs = (part.split(":") for part in text.split(","))
    return {int(table_id): abs(int(count)) for table_id, count in pairs}
