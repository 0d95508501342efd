"""Run a coroutine from a synchronous test."""

import asyncio
from concurrent.futures import ThreadPoolExecutor


def run_coroutine(coroutine):
    """Like `asyncio.run`, but on a new thread.

    After any browser test, Playwright's event loop occupies the main thread for the whole session.
    """
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(asyncio.run, coroutine).result()
