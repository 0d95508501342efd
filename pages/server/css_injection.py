"""Inject the stylesheets and scripts into the index.html that Streamlit serves for every page.

If they were sent as elements, the stylesheets would arrive after the page is laid out, and
`tab.js` after the websocket has opened.
"""

import secrets
from pathlib import Path

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pages.server.scripts import MAIN_SCRIPT_PATH, PLOTLY_SCRIPT_PATH, STATIC_DIRECTORY
from pages.state.cookies import BROWSER_COOKIE, set_cookie
from pages.state.streamlit_internals import INDEX_HTML_PATH, compute_index_etag

_STYLESHEET_PATHS = (Path(__file__).with_name("style.css"), STATIC_DIRECTORY / "charts.css")
_SCRIPT_PATH = Path(__file__).with_name("tab.js")


class CssInjectionMiddleware:
    """Replace index.html responses with the injected version, and set the browser ID cookie.

    Streamlit serves index.html for any unknown path, so the response is identified by its ETag.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._etag_header = (b"etag", compute_index_etag().encode())
        index_html = INDEX_HTML_PATH.read_text(encoding="utf-8")
        stylesheet = "".join(path.read_text(encoding="utf-8") for path in _STYLESHEET_PATHS)
        script = _SCRIPT_PATH.read_text(encoding="utf-8")
        # At the end of the body, to override Streamlit's rules of equal specificity in the head.
        additions = (
            f"<style>{stylesheet}</style><script>{script}</script>"
            f'<script id="ee-plotly" async src="./{PLOTLY_SCRIPT_PATH}"></script>'
            f'<script>globalThis.ensembleExplorer = import("./{MAIN_SCRIPT_PATH}")</script>'
        )
        self._injected_html = index_html.replace("</body>", f"{additions}</body>")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_index = False

        async def send_unless_index(message: Message) -> None:
            nonlocal is_index
            if message["type"] == "http.response.start":
                is_index = self._etag_header in message.get("headers", ())
            if not is_index:
                await send(message)

        await self._app(scope, receive, send_unless_index if scope["type"] == "http" else send)
        if is_index:  # also replaces a 304, which validates only Streamlit's original file
            response = HTMLResponse(
                self._injected_html, 200, {"Cache-Control": "private, no-cache"}
            )
            request = HTTPConnection(scope)
            if BROWSER_COOKIE not in request.cookies:
                set_cookie(response, request, BROWSER_COOKIE, secrets.token_hex(16))
            await response(scope, receive, send)
