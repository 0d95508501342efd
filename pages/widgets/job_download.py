"""A download whose file is built by a worker."""

from dataclasses import replace

import streamlit as st

from ensemble_core.errors import InputError
from ensemble_core.execution.jobs import Job, get_cached_result, run_job, track_job_progress
from pages.widgets.downloads import render_download_button
from pages.widgets.job_progress import get_job_owner_id
from pages.widgets.text import escape_markdown

MAX_DEFERRED_SECONDS = 2.0


def render_job_download[T: (str, bytes)](
    label: str, start_label: str, file_name: str, job: Job[T]
) -> None:
    """Render a button with `label` that downloads the result of `job` as `file_name`.

    A short job runs when that button is clicked. A job estimated above `MAX_DEFERRED_SECONDS` runs
    first, within the rerun, from a button with `start_label`. It then shows progress, and any
    interaction cancels it.
    """
    if job.estimated_seconds <= MAX_DEFERRED_SECONDS:
        owner_id = get_job_owner_id()

        def build_file() -> T:
            with track_job_progress(owner_id, lambda _: None):
                return run_job(replace(job, is_cached=False))

        render_download_button(label, file_name, build_file)
        return
    slot = st.empty()
    if (content := get_cached_result(job)) is None:
        if not slot.button(escape_markdown(start_label), icon=":material/play_arrow:"):
            return
        slot.button("Stop", key=f"stop-{file_name}", icon=":material/stop:")
        try:
            content = run_job(job)
        except InputError as error:
            with slot.container():
                st.error(escape_markdown(str(error)))
                st.button("Dismiss", key=f"dismiss-{file_name}")
            return
    with slot:
        render_download_button(label, file_name, lambda: content, type="primary")
