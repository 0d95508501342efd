import pytest

from ensemble_core.analysis.evaluation.headline import list_headline_scores
from ensemble_core.charts.evaluation.growth import make_staged_score_chart
from ensemble_core.charts.prediction.boundary import make_boundary_chart
from ensemble_core.charts.prediction.gallery import make_gallery_chart
from ensemble_core.execution import jobs
from ensemble_core.execution.cache import CACHE
from ensemble_core.trees.ensemble import Ensemble
from ensemble_core.trees.rasterizing import DecisionRasterizer
from pages.sidebar.view import make_view
from pages.widgets.component import serialize_json


@pytest.fixture(scope="module", autouse=True)
def pool():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ENSEMBLE_WORKERS", "1")
        jobs.start_pool()
    yield
    jobs.stop_pool()


def draw_page(params, with_picture):
    CACHE.clear()
    view = make_view({"n_estimators": "5", **params})
    model = view.fit_model(with_picture)
    with pytest.MonkeyPatch.context() as patch:
        if with_picture:  # the server must neither rasterize nor sum the trees' outputs
            patch.delattr(DecisionRasterizer, "rasterize")
            patch.delattr(DecisionRasterizer, "rasterize_tree")
            patch.delattr(Ensemble, "iter_staged_outputs")
        charts = [
            make_boundary_chart(model, view.plane),
            make_gallery_chart(model, view.plane),
            make_staged_score_chart(model),
        ]
        scores = list_headline_scores(model)
    return serialize_json([(chart.figure, chart.caption) for chart in charts]), scores


@pytest.mark.parametrize(
    "params",
    [
        {"data": "heart", "metric": "f1", "threshold": "0.3"},
        {"data": "penguins", "model": "xgboost"},
        {"data": "digits", "model": "adaboost"},
        {"data": "cosine", "model": "decision_tree"},
        {"data": "concrete", "model": "bagging"},
    ],
    ids=lambda params: params["data"],
)
def test_worker_returns_the_picture_that_the_server_would_compute(params):
    assert draw_page(params, with_picture=True) == draw_page(params, with_picture=False)
