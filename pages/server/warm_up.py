"""Fill the cache with the default views' models and charts at server startup."""

from contextlib import suppress

from ensemble_core.charts.prediction.boundary import make_boundary_chart
from ensemble_core.charts.prediction.gallery import make_gallery_chart
from ensemble_core.datasets.catalog import get_datasets
from ensemble_core.errors import InputError
from ensemble_core.exploring import EXPLORED_VIEW, get_explored_model
from ensemble_core.formatting.url_values import serialize_value
from ensemble_core.training.parameters import MAX_DEPTH, N_ESTIMATORS
from pages.sidebar.view import make_view
from pages.state import url_parameters as url
from pages.state.url_parameters import MAX_TREE_COUNT


def warm_up_cache() -> None:
    """Cache the landing page for every value of its two sliders, then each data set's default.

    A fit with `MAX_TREE_COUNT` trees also serves every smaller tree count. The server of
    `explore_model` prepares only its own model's charts.
    """
    depths = [serialize_value(depth) for depth in (None, *MAX_DEPTH.choices[:-1])]
    landing_views = [
        {MAX_DEPTH.name: depth, N_ESTIMATORS.name: str(tree_count)}
        for depth in depths
        for tree_count in (MAX_TREE_COUNT, N_ESTIMATORS.default)
    ]
    dataset_views: list[dict[str, str]] = [{url.DATA: name} for name in get_datasets()]
    for params in [EXPLORED_VIEW] if get_explored_model() else [*landing_views, *dataset_views]:
        with suppress(InputError):  # reported when a user requests this view
            view = make_view(params)
            make_boundary_chart(view.fit_model(), view.plane)
            make_gallery_chart(view.fit_model(), view.plane)
