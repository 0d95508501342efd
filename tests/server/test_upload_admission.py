"""An upload counts toward the memory bound while it arrives. No test here starts a server."""

import httpx
import pytest
from starlette.requests import Request
from starlette.responses import JSONResponse

from ensemble_core.execution.memory_budget import MemoryBudget
from pages.server import upload_admission
from pages.state.received_file import REFUSED_MEDIA_TYPE
from pages.state.streamlit_internals import UPLOAD_PATH
from tests.support.event_loop import run_coroutine


@pytest.fixture
def put_file(monkeypatch):
    """Return a function that uploads `size` bytes, and returns what the inner app received."""
    monkeypatch.setenv("ENSEMBLE_MEMORY_MB", "1")
    monkeypatch.setattr(upload_admission, "BUDGET", budget := MemoryBudget())

    async def describe_upload(scope, receive, send):
        async with Request(scope, receive).form() as form:
            file = form["file"]
            body = [file.filename, file.content_type, file.size, budget.reserved_bytes]
        await JSONResponse(body)(scope, receive, send)

    async def send_file(size):
        transport = httpx.ASGITransport(upload_admission.UploadAdmissionMiddleware(describe_upload))
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
            files = {"file": ("données.csv", b"x" * size, "text/csv")}
            return (await client.put(f"/trees{UPLOAD_PATH}session/file", files=files)).json()

    def put_file(size, unclaimed_bytes=0):
        monkeypatch.setattr(upload_admission, "count_uploaded_bytes", lambda: unclaimed_bytes)
        received = run_coroutine(send_file(size))
        assert budget.reserved_bytes == 0
        return received

    return put_file


def test_upload_is_reserved_during_its_transfer(put_file):
    *file, reserved_bytes = put_file(700_000)
    assert file == ["données.csv", "text/csv", 700_000]
    assert 700_000 < reserved_bytes < 701_000


@pytest.mark.parametrize(("size", "unclaimed_bytes"), [(900_000, 0), (500_000, 400_000)])
def test_upload_beyond_bound_is_replaced_by_empty_file(put_file, size, unclaimed_bytes):
    assert put_file(size, unclaimed_bytes) == ["données.csv", REFUSED_MEDIA_TYPE, 0, 0]
