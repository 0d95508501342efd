"""Explain page: feature importance, partial dependence and the SHAP values of one row."""

from pages.sections.explain.dependence import render_dependence_section
from pages.sections.explain.importance import render_importance_section
from pages.sections.explain.row import render_row_section
from pages.sidebar.view import get_current_view
from pages.state import url_parameters as url
from pages.widgets import controls, text

view = get_current_view()
section = controls.choose_section(url.EXPLAIN_SECTION)
renderers = {
    "importance": render_importance_section,
    "dependence": render_dependence_section,
    "row": render_row_section,
}
renderers[section](view)

if (unused_count := len(view.full_problem.encoding.names) - len(view.problem.encoding.names)) > 0:
    advice = (
        f"Choose Train on: All features in the sidebar to explain the other {unused_count:,} too."
    )
    text.render_notes([f"This model learns from the plotted features alone. {advice}"])
text.render_notes(view.fit_model().notes)
