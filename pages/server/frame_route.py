"""The HTTP route that returns frames, to the session's own browser only."""

import asyncio
import hmac
import time
from concurrent.futures import ThreadPoolExecutor

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from ensemble_core.errors import InputError
from pages.live.frames import FrameRequest, make_frame
from pages.live.scene import SceneSnapshot, find_frame_source
from pages.server.rerun_queue import wait_for_reruns
from pages.state.cookies import BROWSER_COOKIE

TOKEN_HEADER = "X-Frame-Token"

_REQUEST_PARAMETER = "request"  # holds a `_RequestBody` as JSON
_HEADERS = {"Cache-Control": "no-store"}
# How long a frame waits for reruns, which have priority. After that its position is outdated.
_MAX_YIELD_SECONDS = 0.5
# More threads would take the GIL from reruns. With one, a slow frame would delay every session's.
_executor = ThreadPoolExecutor(2, "frame")


class _Point(BaseModel):
    x: FiniteFloat = 0
    y: FiniteFloat = 0
    x_radius: FiniteFloat = 0
    y_radius: FiniteFloat = 0
    customdata: list[int] = Field(default=[0], min_length=1)


class _RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid")

    positions: dict[str, FiniteFloat] = {}
    chart: str = ""
    point: _Point = _Point()
    known: set[str] = set()


async def _serve_frame(request: Request) -> Response:
    """Return 200 with a frame, 202 if its fit is not ready or reruns are busy, or a 4xx."""
    source = find_frame_source(request.headers.get(TOKEN_HEADER, ""))
    browser_id = request.cookies.get(BROWSER_COOKIE, "")
    if not (source and hmac.compare_digest(source.browser_id.encode(), browser_id.encode())):
        return _make_error(403, f"{TOKEN_HEADER} is not that of an open session of this browser.")
    if source.snapshot is None:
        return _make_error(409, "The session's page has no frames.")
    if source.is_busy:
        return _make_error(429, "The session's previous frame request has not finished.")
    source.is_busy = True
    try:
        body = _RequestBody.model_validate_json(request.query_params.get(_REQUEST_PARAMETER, ""))
        frame_request = FrameRequest(body.positions, body.chart, dict(body.point), body.known)
        frame = await asyncio.wrap_future(
            _executor.submit(
                _make_frame_after_reruns, source.snapshot, frame_request, time.monotonic()
            )
        )
    except ValidationError as error:
        first_error = error.errors()[0]
        location = ".".join(map(str, (_REQUEST_PARAMETER, *first_error["loc"])))
        return _make_error(400, f"{location}: {first_error['msg']}")
    except InputError as error:
        return _make_error(400, str(error))
    finally:
        source.is_busy = False
    return Response(frame, 200 if frame else 202, _HEADERS, "application/json")


def _make_frame_after_reruns(
    snapshot: SceneSnapshot, request: FrameRequest, requested_at: float
) -> bytes | None:
    has_time = wait_for_reruns(requested_at, _MAX_YIELD_SECONDS)
    return make_frame(snapshot, request) if has_time else None


def _make_error(status: int, message: str) -> Response:
    return PlainTextResponse(message, status, _HEADERS | {"X-Content-Type-Options": "nosniff"})


# Routes are declared before Streamlit has parsed `server.baseUrlPath`, so any prefix matches.
FRAME_ROUTE = Route("/{base_path:path}_frame", _serve_frame)
