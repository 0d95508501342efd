"""The production server with one minimal page, on which a test can trigger each failure."""

import weakref
from pathlib import Path

import streamlit as st
from threadpoolctl import threadpool_info

from ensemble_core.errors import InputError
from ensemble_core.execution.jobs import run_job, track_job_progress
from pages.server.lifespan import make_server_options
from tests.support.job_helpers import block_until_released, make_job

LIVE_UPLOADS = weakref.WeakSet()


class Upload:
    def __init__(self, content):
        self.content = content
        self.cycle = self  # only the cyclic garbage collector can free an instance


def render_page():
    depth = st.slider("Max depth", 1, 20, 6, key="max_depth", bind="query-params")
    st.text(f"depth {run_job(make_job(abs, depth))}")
    if file := st.file_uploader("Table"):
        st.session_state.upload = Upload(file.getvalue())
        LIVE_UPLOADS.add(st.session_state.upload)
    if upload := st.session_state.get("upload"):
        st.text(f"upload {upload.content[:40].decode()}")
        st.download_button("Download", upload.content, "table.csv")
        if st.button("Crash"):
            raise KeyError(upload.content[:40])
    st.text(f"live uploads {len(LIVE_UPLOADS)}")
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    st.text(f"max BLAS threads {max((pool['num_threads'] for pool in pools), default=1)}.")
    if gate := st.query_params.get("gate"):
        status = st.empty()
        try:
            with track_job_progress(
                gate, lambda progress: status.text(f"queued {progress.is_queued}")
            ):
                run_job(make_job(block_until_released, Path(gate), seconds=30))
            status.text("fitted")
        except InputError as error:
            st.error(str(error))


app = st.App(render_page, **make_server_options(lambda: None))
