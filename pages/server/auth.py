"""Access control middleware. It covers every route: pages, websocket, uploads and downloads."""

import asyncio
import hashlib
import hmac
from urllib.parse import parse_qs, quote, urlsplit

import streamlit as st
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from pages.state.cookies import add_base_path, set_cookie

_AUTH_COOKIE = "ensemble_class"
_MAX_FORM_BYTES = 4096
_FAILURE_DELAY_SECONDS = 0.2
_FORM_TEMPLATE = """<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Ensemble Explorer</title>
<body style="font: 18px sans-serif; max-width: 22em; margin: 20vh auto; padding: 1em">
<h1>Ensemble Explorer</h1>
<form method="post">
<p><label for="passcode">Class passcode</label></p>
<input id="passcode" name="passcode" type="password" style="font: inherit" required autofocus>
<button style="font: inherit">Enter</button>
<p role="alert">{message}</p>
</form>
"""


class PasscodeMiddleware:
    """Require `passcode` once per browser, and record the sign-in in a cookie.

    The cookie is derived from the passcode only. It is therefore valid on every replica and after a
    restart, and changing the passcode signs out every user.
    """

    def __init__(self, app: ASGIApp, passcode: str) -> None:
        self._app = app
        self._passcode = passcode.strip().encode()
        self._token = hashlib.pbkdf2_hmac(
            "sha256", self._passcode, _AUTH_COOKIE.encode(), 100_000
        ).hex()
        self._attempt_lock = asyncio.Lock()  # serializes attempts, to rate-limit guessing

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] == add_base_path("_stcore/health"):
            handler = self._app
        elif scope["type"] == "http" and _is_form_submission(request := Request(scope, receive)):
            handler = await self._sign_in(request)
        elif self._is_signed_in(HTTPConnection(scope)):
            handler = self._app
        else:
            handler = _make_form_response("") if scope["type"] == "http" else WebSocketClose()
        await handler(scope, receive, send)

    def _is_signed_in(self, connection: HTTPConnection) -> bool:
        token = connection.cookies.get(_AUTH_COOKIE, "")
        return hmac.compare_digest(token.encode(), self._token.encode())

    async def _sign_in(self, request: Request) -> Response:
        submitted = parse_qs((await request.body()).decode("latin-1")).get("passcode", [""])[0]
        async with self._attempt_lock:
            if not hmac.compare_digest(submitted.strip().encode(), self._passcode):
                await asyncio.sleep(_FAILURE_DELAY_SECONDS)
                return _make_form_response("That is not the passcode. Ask your teacher for it.")
        page = quote(request.scope["path"].rpartition("/")[2])
        query = request.url.query
        response = RedirectResponse(f"./{page}?{query}" if query else f"./{page}", 303)
        set_cookie(response, request, _AUTH_COOKIE, self._token)
        return response


class SameOriginMiddleware:
    """Reject cross-origin websocket connections.

    Streamlit rejects them too, but only after querying an external service for the server's public
    IP address.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_rejected = scope["type"] == "websocket" and _is_cross_origin(HTTPConnection(scope))
        await (WebSocketClose() if is_rejected else self._app)(scope, receive, send)


def _is_cross_origin(connection: HTTPConnection) -> bool:
    origin = connection.headers.get("origin")
    if origin is None or origin in st.get_option("server.corsAllowedOrigins"):
        return False
    return urlsplit(origin).netloc != connection.headers.get("host")


def _is_form_submission(request: Request) -> bool:
    length = request.headers.get("content-length", "")
    return request.method == "POST" and length.isdecimal() and int(length) <= _MAX_FORM_BYTES


def _make_form_response(message: str) -> Response:
    return HTMLResponse(_FORM_TEMPLATE.format(message=message), 403, {"Cache-Control": "no-store"})
