import threading
import time

from pages.server import rerun_queue
from tests.support.job_helpers import wait_until


def record_rerun(rerun_order, name):
    with rerun_queue.acquire_rerun_slot():
        rerun_order.append(name)


def test_reruns_proceed_in_fifo_order_after_the_slot_is_released(monkeypatch, background):
    monkeypatch.setattr(rerun_queue, "SLOT_TIMEOUT_SECONDS", 60)
    rerun_order = []
    with rerun_queue.acquire_rerun_slot() as release_slot:
        for name in "abc":
            previous_slot = rerun_queue._last_slot
            background(record_rerun, rerun_order, name)
            wait_until(
                lambda previous_slot=previous_slot: rerun_queue._last_slot is not previous_slot
            )
        assert rerun_order == []
        release_slot()
        wait_until(lambda: len(rerun_order) == 3)
    assert rerun_order == list("abc")


def test_long_rerun_does_not_block_others_beyond_the_slot_timeout():
    rerun_order = []
    with rerun_queue.acquire_rerun_slot():
        other_thread = threading.Thread(target=record_rerun, args=(rerun_order, "other"))
        other_thread.start()
        other_thread.join(30)
        assert rerun_order == ["other"]


def test_frame_waits_for_reruns_and_is_dropped_only_if_they_outlast_its_timeout(
    monkeypatch, background
):
    monkeypatch.setattr(rerun_queue, "SLOT_TIMEOUT_SECONDS", 600)
    requested_at = time.monotonic()
    with rerun_queue.acquire_rerun_slot():
        waiting_frame = background(rerun_queue.wait_for_reruns, requested_at, 600)
        assert not rerun_queue.wait_for_reruns(requested_at - 1, 1.2)
        assert not waiting_frame.done()
    assert waiting_frame.result()
    assert rerun_queue.wait_for_reruns(time.monotonic(), 0)  # late, but not because of a rerun
