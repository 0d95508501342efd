"""The Explain page's drop-down for the class whose probability is explained."""

from ensemble_core.analysis.inspection.outputs import list_learned_classes
from ensemble_core.formatting.text import make_option_labels
from pages.sidebar.view import View
from pages.state import url_parameters as url
from pages.widgets import controls


def render_class_select(view: View) -> int:
    """Render the class drop-down and return the selected class index, or 0 for regression.

    The URL parameter holds a 1-based class number, so that a link contains no class label.
    """
    model = view.fit_model()
    class_names = view.problem.class_names
    if not class_names:
        return 0
    options = make_option_labels(
        {index + 1: class_names[index] for index in list_learned_classes(model)}
    )
    # Default to the unedited row's prediction, so that an edit does not change the class.
    original_values = view.problem.feature_values[view.selection.origin_sample_index]
    predicted_number = (
        int(model.ensemble.compute_predictions(model.get_point_outputs(original_values))[0]) + 1
    )
    default = max(options) if len(options) == 2 else predicted_number
    parameter = url.EXPLAIN_CLASS.resolve(default, options=options)
    return controls.choose_value(controls.render_selectbox, parameter, "Class", width=200) - 1
