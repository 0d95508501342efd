"""The jobs that a frame queues."""

from types import SimpleNamespace

import pytest

from ensemble_core.execution import jobs
from pages.live.frames import FrameRequest, make_frame
from pages.live.scene import SceneSnapshot
from pages.sections.boundary.outputs import BOUNDARY_SCENE
from pages.sidebar.view import make_view
from pages.state.session import SliderBinding
from pages.state.upload_state import UploadState

PARAMS = {"random_state": "9041", "n_estimators": "3"}


@pytest.fixture
def list_prefetched_jobs(monkeypatch):
    def request_frame(slider, position):
        make_view(PARAMS)  # reads the table
        prefetched = []
        monkeypatch.setattr(jobs, "_pool", SimpleNamespace(prefetch_job=prefetched.append))
        snapshot = SceneSnapshot(BOUNDARY_SCENE, PARAMS, [slider], UploadState())
        assert make_frame(snapshot, FrameRequest({slider.key: position}, "", {}, ())) is None
        return prefetched

    return request_frame


def test_unfitted_depth_is_prefetched_last_after_its_neighbors(list_prefetched_jobs):
    slider = SliderBinding("depth", "max_depth", 5, 0, 5, list("123456"))
    fit_keys = [job.key[-1] for job in list_prefetched_jobs(slider, 1)]
    depths = [make_view(PARAMS | {"max_depth": depth}).spec.fit_key for depth in "4132"]
    assert fit_keys[-4:] == depths


def test_unfitted_tree_count_is_rounded_up(list_prefetched_jobs):
    slider = SliderBinding("trees", "n_estimators", 3, 1, 500)
    assert list_prefetched_jobs(slider, 137)[-1].round_count == 200
