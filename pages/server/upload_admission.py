"""Count uploads toward the memory bound while they arrive, and discard those that do not fit."""

import re

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ensemble_core.config import load_config
from ensemble_core.execution.memory_budget import BUDGET, MemoryFullError
from pages.state.received_file import REFUSED_MEDIA_TYPE
from pages.state.streamlit_internals import UPLOAD_PATH, count_uploaded_bytes

_FILE_NAME = re.compile(rb'filename="([^"\r\n]{1,1000})"')
_MAX_HEAD_BYTES = 4096


class UploadAdmissionMiddleware:
    """Reserve an upload's size before its body is read.

    The browser would show only the status code of an HTTP error. A file that does not fit is
    therefore replaced by an empty one of type `REFUSED_MEDIA_TYPE`, and the page explains why.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "PUT" or UPLOAD_PATH not in scope["path"]:
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        max_size = load_config().max_file_mb * 2**20
        length = request.headers.get("content-length", "")
        size = int(length) if length.isdecimal() else max_size
        if size > max_size:  # Streamlit answers 413 without reading the body
            await self._app(scope, receive, send)
            return
        try:
            BUDGET.validate_size(size + count_uploaded_bytes())
            reservation = BUDGET.reserve_bytes(size)
        except MemoryFullError:
            await self._forward_refusal(request, send)
        else:
            await self._app(scope, receive, send)
            del reservation

    async def _forward_refusal(self, request: Request, send: Send) -> None:
        """Discard the body of `request`, and forward an empty file of the same name."""
        head = b""
        try:
            async for chunk in request.stream():
                head += chunk[: _MAX_HEAD_BYTES - len(head)]
        except ClientDisconnect:
            return
        file_name = match[1] if (match := _FILE_NAME.search(head)) else b"The file"
        body = (
            b'--part\r\nContent-Disposition: form-data; name="file"; filename="%b"\r\n'
            b"Content-Type: %b\r\n\r\n\r\n--part--\r\n"
        ) % (file_name, REFUSED_MEDIA_TYPE.encode())

        async def receive_body() -> Message:
            return {"type": "http.request", "body": body, "more_body": False}

        headers = [
            (name, value)
            for name, value in request.scope["headers"]
            if name not in (b"content-type", b"content-length")
        ]
        headers.append((b"content-type", b"multipart/form-data; boundary=part"))
        await self._app({**request.scope, "headers": headers}, receive_body, send)
