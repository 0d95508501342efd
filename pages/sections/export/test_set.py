"""Export page section: the test evaluation button, which no URL parameter can trigger."""

import streamlit as st

from ensemble_core.analysis.evaluation.test_set import EvaluationLog, open_test_set
from ensemble_core.training.model import Model
from pages.widgets import navigation, text


def render_test_set_section(model: Model, test_log: EvaluationLog) -> None:
    """Render the test set's status, and a button that records an evaluation in `test_log`."""
    text.render_heading("Test set")
    text.render_sentence(test_log.describe_usage(model))
    if not len(model.problem.split.test):
        text.render_caption(
            "Tuning inflates the validation score. A test set gives an unbiased one."
        )
        st.button("Reserve one on the Data page", on_click=navigation.switch_page, args=("data",))
    elif test_log.get_model_evaluation(model):
        text.render_caption(
            "This model's test score is above, and now in the script and the report too."
        )
    else:
        text.render_caption(
            "Use it once, for your final model. The report lists every test evaluation."
        )
        # Not in a callback, which could neither show progress nor be canceled.
        if st.button("Evaluate this model on the test set"):
            open_test_set(model, test_log)
            st.rerun()
