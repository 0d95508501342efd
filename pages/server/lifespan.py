"""Server startup and shutdown: the worker pool, background tasks and HTTP middleware."""

import asyncio
import gc
import logging
import sys
import threading
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import streamlit as st
from starlette.middleware import Middleware
from threadpoolctl import threadpool_limits

from ensemble_core.config import load_config
from ensemble_core.execution.jobs import start_pool, stop_pool
from ensemble_core.exploring import get_explored_model
from pages.server.auth import PasscodeMiddleware, SameOriginMiddleware
from pages.server.compression import GzipAssetsMiddleware
from pages.server.css_injection import CssInjectionMiddleware
from pages.server.frame_route import FRAME_ROUTE
from pages.server.scripts import SCRIPT_ROUTE
from pages.server.secret_path import SecretPathMiddleware
from pages.server.session_cleanup import run_garbage_collection, run_session_cleanup
from pages.server.upload_admission import UploadAdmissionMiddleware
from pages.state.streamlit_internals import disable_upload_spooling, set_max_upload_size
from pages.state.streamlit_tuning import batch_script_events, read_widget_state_lazily
from pages.widgets.download_store import DOWNLOAD_ROUTE, install_download_store

RESTART_DELAY_SECONDS = 5.0  # limits the log rate of a background task that always fails

_logger = logging.getLogger(__name__)


def make_server_options(warm_up: Callable[[], None]) -> dict[str, Any]:
    """Return the keyword arguments of `st.App`. `warm_up` runs in a thread at startup.

    The `st.App` call itself must be in app.py, where `streamlit run` detects it.
    """
    middleware = [Middleware(SameOriginMiddleware)]
    if get_explored_model():
        middleware.append(Middleware(SecretPathMiddleware))
    if passcode := load_config().passcode:
        middleware.append(Middleware(PasscodeMiddleware, passcode))
    middleware += [Middleware(GzipAssetsMiddleware), Middleware(CssInjectionMiddleware)]
    middleware.append(Middleware(UploadAdmissionMiddleware))
    lifespan = partial(_manage_lifespan, warm_up)
    routes = [DOWNLOAD_ROUTE, FRAME_ROUTE, SCRIPT_ROUTE]
    return {"lifespan": lifespan, "middleware": middleware, "routes": routes}


async def supervise_task(name: str, run_task: Callable[[], Awaitable[None]]) -> None:
    """Await `run_task()`, and whenever it raises, log the error under `name` and restart it.

    Each restart follows a delay of `RESTART_DELAY_SECONDS`. Supervision ends when the task returns
    or is canceled.
    """
    while True:
        try:
            await run_task()
        except Exception:
            _logger.exception(
                "Background task %r failed; restarting in %g s.", name, RESTART_DELAY_SECONDS
            )
        else:
            return
        # Outside the `except` block, so that the traceback's frames are released during the delay.
        await asyncio.sleep(RESTART_DELAY_SECONDS)


@asynccontextmanager
async def _manage_lifespan(warm_up: Callable[[], None], _app: st.App) -> AsyncIterator[None]:
    """Run the worker pool and the background tasks until shutdown.

    Also configure uploads, logging, threading and garbage collection for the whole process. Those
    settings are not restored.
    """
    app_config = load_config()
    set_max_upload_size(app_config.max_file_mb)
    disable_upload_spooling()
    batch_script_events()
    read_widget_state_lazily()
    logging.setLogRecordFactory(_make_redacted_record)
    # A rerun releases the GIL hundreds of times, and waits this many seconds to reacquire it.
    sys.setswitchinterval(0.0002)
    # After one small matrix product, extra BLAS threads would spin on the workers' cores for 0.1 s.
    threadpool_limits(1, "blas")
    downloads = install_download_store()
    start_pool()
    # Exclude imported libraries from garbage collection. A later call could freeze a session.
    gc.freeze()
    threading.Thread(target=warm_up, name="warm-up", daemon=True).start()
    disconnected_at: dict[str, float] = {}  # outlives a task restart, so no timeout is reset
    cleanup_task = partial(
        run_session_cleanup, app_config.away_minutes * 60, downloads, disconnected_at
    )
    background_tasks = [
        asyncio.create_task(supervise_task("garbage collection", run_garbage_collection)),
        asyncio.create_task(supervise_task("session cleanup", cleanup_task)),
    ]
    print(f"Ensemble Explorer is at {_format_server_url()}", flush=True)
    try:
        yield
    finally:
        for task in background_tasks:
            task.cancel()
        stop_pool()


def _format_server_url() -> str:
    address = st.get_option("server.address")
    host = "localhost" if address in (None, "0.0.0.0", "::") else address
    path = st.get_option("server.baseUrlPath").strip("/")
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    return f"{scheme}://{host}:{st.get_option('server.port')}/{path}"


def _make_redacted_record(*args: Any, **kwargs: Any) -> logging.LogRecord:
    """Keep an exception's traceback and type, but not its message, which may quote an upload."""
    record = logging.LogRecord(*args, **kwargs)
    if record.exc_info and (error := record.exc_info[1]):
        stack = "".join(traceback.format_tb(error.__traceback__))
        record.exc_info, record.exc_text = None, f"{stack}{type(error).__name__}"
    return record
