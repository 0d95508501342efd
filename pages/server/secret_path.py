"""Access control for the server of `explore_model`, whose base path is a secret."""

import hmac

from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from pages.state.cookies import add_base_path


class SecretPathMiddleware:
    """Reject every request outside the base path, so that no response can reveal that path.

    Other users of the machine can connect to a loopback port.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        handler = self._app
        if scope["type"] != "lifespan" and not _has_base_path(scope["path"]):
            refusal = PlainTextResponse("Open the address that explore_model printed.", 403)
            handler = refusal if scope["type"] == "http" else WebSocketClose()
        await handler(scope, receive, send)


def _has_base_path(path: str) -> bool:
    prefix = add_base_path("").encode()
    return hmac.compare_digest(f"{path}/".encode(errors="replace")[: len(prefix)], prefix)
