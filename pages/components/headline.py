"""Render a model's headline scores, and any suspected leak beside them."""

from html import escape

import streamlit as st

from ensemble_core.analysis.evaluation.headline import (
    describe_scoring,
    drop_leaking_columns,
    list_headline_scores,
    list_leaking_columns,
)
from ensemble_core.analysis.evaluation.scores import format_score
from ensemble_core.analysis.evaluation.test_set import TestSetEvaluation
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.errors import InputError
from ensemble_core.formatting.text import format_list, truncate_middle
from ensemble_core.training.model import Model, fit_spec
from pages.widgets import text


def render_headline(model: Model, test_evaluation: TestSetEvaluation | None = None) -> None:
    """Render the scores of `format_headline_html`."""
    st.html(format_headline_html(model, test_evaluation))


def format_headline_html(model: Model, test_evaluation: TestSetEvaluation | None = None) -> str:
    """Return the scores with their intervals, and a sentence on how they were measured.

    If `test_evaluation` is given, its test score is included.
    """
    cells = "".join(
        f"<div><dt>{escape(score.label)}</dt><dd>{escape(score.value)}</dd>"
        f"{text.format_caption_html(score.detail)}</div>"
        for score in list_headline_scores(model, test_evaluation)
    )
    scoring = text.format_caption_html(
        abbreviate_names(model.problem, describe_scoring(model.problem))
    )
    return f'<dl class="ee-figures">{cells}</dl>{scoring}'


def render_leak_warning(model: Model, with_score: bool) -> None:
    """Render a warning that names the columns suspected of target leakage, if any.

    `with_score` adds the validation score without those columns, which requires a fit.
    """
    if not (columns := list_leaking_columns(model.problem)):
        return
    warning = (
        f"Possible leak: {format_list(map(truncate_middle, columns))} may give away the target."
    )
    problem = drop_leaking_columns(model.problem)
    if with_score and problem and problem.n_validation and not model.spec.is_imported:
        try:
            score = format_score(fit_spec(problem, model.spec).score_sets()[1])
            pronoun = "it" if len(columns) == 1 else "them"
            warning += f" Without {pronoun}, validation {problem.get_metric().label} is {score}."
        except InputError as error:
            warning += f" The model cannot be trained without: {error}"
    text.render_notes([f"{warning} The Data page has the evidence."])
