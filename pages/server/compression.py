"""Serve JavaScript and CSS assets with gzip, which Streamlit does not do."""

import asyncio
import gzip
import re
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from pages.server.scripts import IMMUTABLE_CACHE_CONTROL, SCRIPT_FILES
from pages.state.cookies import add_base_path
from pages.state.streamlit_internals import ASSETS_DIRECTORY

_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}
_HEADERS = {
    "Content-Encoding": "gzip",
    "Vary": "Accept-Encoding",
    "Cache-Control": IMMUTABLE_CACHE_CONTROL,  # file names contain a content hash
}
_ZERO_QUALITY = re.compile(r"q=0(\.0*)?")


class GzipAssetsMiddleware:
    """Compress each asset once, in a thread, on its first request, and cache the result."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._files = SCRIPT_FILES | {
            file.relative_to(ASSETS_DIRECTORY.parent).as_posix(): file
            for file in ASSETS_DIRECTORY.rglob("*")
            if file.suffix in _MEDIA_TYPES
        }
        self._compression_tasks: dict[Path, asyncio.Task[bytes]] = {}
        # Streamlit's level 9 is many times slower, and a predictions file can exceed 100 MB.
        self._download_app = GZipMiddleware(self._respond_uncompressed, compresslevel=1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        accepts_gzip = scope["type"] == "http" and _negotiate_gzip(scope)
        file = None
        if accepts_gzip and scope["method"] == "GET":
            file = self._files.get(scope["path"].removeprefix(add_base_path("")))
        if file is None:
            is_download = accepts_gzip and "/_downloads/" in scope["path"]
            await (self._download_app if is_download else self._app)(scope, receive, send)
            return
        if file not in self._compression_tasks:
            self._compression_tasks[file] = asyncio.create_task(
                asyncio.to_thread(_compress_file, file)
            )
        body = await asyncio.shield(self._compression_tasks[file])
        await Response(body, 200, _HEADERS, _MEDIA_TYPES[file.suffix])(scope, receive, send)

    async def _respond_uncompressed(self, scope: Scope, receive: Receive, send: Send) -> None:
        MutableHeaders(scope=scope)["accept-encoding"] = "identity"
        await self._app(scope, receive, send)


def _negotiate_gzip(scope: Scope) -> bool:
    """Return whether the request accepts gzip, and reduce its Accept-Encoding to that choice.

    Starlette's middleware, which compresses all other responses, ignores quality values.
    """
    headers = MutableHeaders(scope=scope)
    header_value = ",".join(headers.getlist("accept-encoding"))
    entries = (entry.partition(";") for entry in "".join(header_value.lower().split()).split(","))
    is_accepted = {name: not _ZERO_QUALITY.fullmatch(quality) for name, _, quality in entries}
    accepts_gzip = is_accepted.get("gzip", is_accepted.get("*", False))
    headers["accept-encoding"] = "gzip" if accepts_gzip else "identity"
    return accepts_gzip


def _compress_file(file: Path) -> bytes:
    return gzip.compress(file.read_bytes(), compresslevel=6)
