"""The app's cookies, and the base URL path that they are scoped to."""

import streamlit as st
from starlette.requests import HTTPConnection
from starlette.responses import Response

BROWSER_COOKIE = "ensemble_browser"  # a random ID, which restricts a download to one browser


def set_cookie(response: Response, request: HTTPConnection, name: str, value: str) -> None:
    """Set an HttpOnly session cookie for the app's base path."""
    secure = request.headers.get("x-forwarded-proto", request.url.scheme) == "https"
    path = add_base_path("").rstrip("/") or "/"
    response.set_cookie(name, value, path=path, secure=secure, httponly=True)


def add_base_path(path: str) -> str:
    """Return the absolute URL path of `path` under `server.baseUrlPath`."""
    return "/" + f"{st.get_option('server.baseUrlPath').strip('/')}/{path}".lstrip("/")
