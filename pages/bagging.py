"""Bagging page: bootstrap samples, out-of-bag scores and related sampling methods."""

import streamlit as st

from pages.components.fallback_model import apply_fallback_model
from pages.components.refit_notice import require_trained_model
from pages.sections.bagging.bootstrap_samples import (
    render_bootstrap_section,
    render_out_of_bag_section,
)
from pages.sections.bagging.methods import render_methods_section
from pages.sidebar.view import get_current_view
from pages.state import url_parameters as url
from pages.widgets import controls

view = get_current_view()
require_trained_model(
    view, "This page needs each tree's bootstrap sample, which is unknown for an imported model."
)
toolbar = st.container(horizontal=True, vertical_alignment="bottom")
with toolbar:
    section = controls.choose_section(url.BAGGING_SECTION)

supports_bootstrap = "bootstrap" in view.spec.values
has_bootstrap_samples = supports_bootstrap and view.fit_model().ensemble.in_bag_counts is not None
# A random forest with bootstrap=False cannot be its own fallback.
fallback_family = "bagging" if view.spec.family.name == "random_forest" else "random_forest"
reason = "draws no bootstrap samples as set" if supports_bootstrap else "draws no bootstrap samples"
view = apply_fallback_model(view, has_bootstrap_samples, fallback_family, reason)

if section == "bags":
    render_bootstrap_section(view, toolbar)
elif section == "out_of_bag":
    render_out_of_bag_section(view, toolbar)
else:
    render_methods_section(view, toolbar)
