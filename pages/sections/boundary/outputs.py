"""The Boundary page's charts and scores, which follow the model's sliders."""

import math

import ensemble_core as ec
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.charts.base.legend import extract_legend
from ensemble_core.charts.evaluation.growth import make_staged_score_chart
from ensemble_core.charts.prediction.boundary import make_boundary_chart
from ensemble_core.charts.prediction.gallery import TREES_PER_PAGE, make_gallery_chart
from ensemble_core.datasets import drawn_points
from ensemble_core.training.model import Model
from pages.components.feature_plane import (
    find_row_number,
    list_axis_values,
    make_selection_marker,
    preview_selection,
)
from pages.components.headline import format_headline_html
from pages.components.python_code import get_plane_arguments, with_python
from pages.live.scene import MODEL_SLIDERS, Outputs, Scene
from pages.rendering.plotly_chart import PlotlyPoint
from pages.sidebar.sketching import CANVAS_HEIGHT
from pages.sidebar.view import View
from pages.state import session
from pages.state import url_parameters as url
from pages.state.declaration import UrlParameter
from pages.widgets import text

_HEIGHT = 520
_LESSON_PANEL_HEIGHT = 80


def is_drawing(view: View) -> bool:
    """Return whether a click on the boundary draws a point, rather than selects one."""
    return (
        bool(view.source.dataset.sketch)
        and session.read_param(url.PEN) != url.SELECT_TOOL
        and len(view.plane.axes) == len(drawn_points.AXES)
    )


def resolve_gallery_page(model: Model) -> UrlParameter[int]:
    """Return the declaration of the gallery's page number, bounded by the trees of `model`."""
    return url.GALLERY.resolve(high=math.ceil(len(model.ensemble.trees) / TREES_PER_PAGE))


def _make_outputs(view: View) -> Outputs:
    model = view.fit_model(with_picture=True)
    height = CANVAS_HEIGHT if view.source.dataset.sketch else _HEIGHT
    if url.LESSON in session.get_session_state().query_params:
        height -= _LESSON_PANEL_HEIGHT
    marker = None if is_drawing(view) else make_selection_marker(view)
    first_tree_index = (session.read_param(resolve_gallery_page(model)) - 1) * TREES_PER_PAGE
    plane_arguments = get_plane_arguments(view)
    boundary = make_boundary_chart(model, view.plane, marker, height)
    growth = extract_legend(make_staged_score_chart(model))
    gallery = make_gallery_chart(model, view.plane, first_tree_index)
    return {
        "plane": with_python(boundary, ec.plot_boundary, view.spec, **plane_arguments),
        "headline": format_headline_html(model) + text.format_notes_html(model.notes),
        "growth": with_python(growth, ec.plot_staged_scores, view.spec),
        "gallery": with_python(
            gallery, ec.plot_gallery, view.spec, first_tree=first_tree_index, **plane_arguments
        ),
    }


def _preview_prediction(view: View, position: PlotlyPoint) -> Outputs:
    """Return a tooltip with the prediction at `position`. A row has Plotly's tooltip instead."""
    if find_row_number(view, position) is not None:
        return {"tooltip": ""}
    model = view.fit_model()
    selection = preview_selection(view, position)
    summed_outputs = model.compute_summed_outputs(selection.feature_values[None])
    [prediction] = model.ensemble.compute_predictions(summed_outputs)
    label = abbreviate_names(view.problem, view.problem.format_target(prediction))
    if view.problem.classes:
        label += f" ({model.ensemble.compute_class_support(summed_outputs)[0, prediction]:.0%})"
    lines = [f"{name}: {value}" for name, value in list_axis_values(view, selection)]
    return {"tooltip": "".join(map(text.format_caption_html, [*lines, f"Predicts {label}"]))}


BOUNDARY_SCENE = Scene(_make_outputs, MODEL_SLIDERS, {"plane": _preview_prediction})
