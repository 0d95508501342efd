"""Fixtures that run the whole app in Streamlit's `AppTest`, without a browser."""

import html
import re

import pytest
from streamlit.testing.v1 import AppTest

from tests.support.components import decode_components, join_figure


def _run_app_script():
    # `AppTest.from_file("app.py")` would render nothing and still pass.
    import streamlit as st

    from pages.shell.layout import run_app

    st.session_state["charts"] = run_app()


class Dashboard:
    """A driver for one app session. Every rerun asserts that the app raised no exception."""

    def __init__(self, page, settings):
        self.app = AppTest.from_function(_run_app_script, default_timeout=180)
        self.app.query_params.update({name: str(value) for name, value in settings.items()})
        self.page = page
        self.run()

    def run(self):
        self.app.session_state["destination"] = self.page
        self.app.run()
        assert not self.app.exception, "\n".join(
            [self.app.exception[0].message, *self.app.exception[0].stack_trace]
        )
        return self

    def visit(self, page):
        self.page = page
        return self.run()

    def put(self, **settings):
        """Set URL parameters directly, bypassing their widgets, and rerun."""
        self.settings.update({name: str(value) for name, value in settings.items()})
        return self.run()

    def set(self, setting, value):
        """Set the widget of the URL parameter `setting` to `value`, and rerun."""
        self.app.get_by_key(f"control-{setting}").set_value(value)
        return self.run()

    def click(self, label):
        next(button for button in self.app.button if label in button.label).click()
        return self.run()

    def upload(self, name, content, label="Upload your own table"):
        uploader = next(widget for widget in self.app.file_uploader if widget.label == label)
        uploader.set_value((name, content, "text/csv"))
        return self.run()

    @property
    def settings(self):
        """The session's URL parameters. Changes take effect in the next rerun."""
        return self.app.session_state["visit"].query_params

    @property
    def view(self):
        return self.app.session_state["view"]

    @property
    def charts(self):
        """The charts of the last rerun, by title."""
        return self.app.session_state["charts"]

    @property
    def figures(self):
        """The Plotly figures that the browser receives, in page order."""
        protos = [element.proto for element in self.app.get("bidi_component")]
        return [join_figure(chart) for chart in decode_components(protos, "chart")]

    @property
    def alerts(self):
        alerts = [*self.app.error, *self.app.warning, *self.app.info]
        return " ".join(re.sub(r"\\(.)|\u2060", r"\1", alert.value) for alert in alerts)

    @property
    def text(self):
        markup = " ".join(element.proto.body for element in self.app.main.get("html"))
        return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


@pytest.fixture
def open_page():
    return lambda page="boundary", **settings: Dashboard(page, settings)
