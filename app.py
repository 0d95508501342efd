"""Ensemble Explorer: `streamlit run app.py`."""

import streamlit as st

from pages.server.lifespan import make_server_options
from pages.server.warm_up import warm_up_cache
from pages.shell.layout import run_app


def main() -> None:
    """Render the dashboard. Streamlit calls this on every rerun."""
    run_app()


app = st.App(main, **make_server_options(warm_up_cache))
