"""Data page section: how categorical features are encoded."""

import streamlit as st

import ensemble_core as ec
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.charts.data_quality.columns import make_one_hot_chart
from ensemble_core.formatting.text import format_count, format_list, truncate_middle
from ensemble_core.problems.encoding import UNSEEN_CODE, Feature, format_label
from pages.components.python_code import (
    refer_to_full_problem,
    with_python,
)
from pages.rendering.plotly_chart import render_chart
from pages.sidebar.view import View, make_view
from pages.state import url_parameters as url
from pages.widgets import text

_EXAMPLE_PARAMS: dict[str, str] = {url.DATA: "heart"}


def render_one_hot_section(view: View) -> None:
    """Render the one-hot encoding of a feature, from an example data set if the table has none."""
    for feature in view.full_problem.encoding.features:
        if feature.coded_categories:
            text.render_notes([_describe_ordinal_encoding(feature)])
    if not any(feature.is_category for feature in view.full_problem.encoding.features):
        view = make_view(_EXAMPLE_PARAMS)
        text.render_notes(
            [
                "Every feature of this table reaches the model as a number, so nothing is one-hot "
                f"encoded. The example below is from the data set {view.source.dataset.label}.",
                f"Its data: {view.source.dataset.credit}",
            ]
        )
    encoding = view.full_problem.encoding
    categories = {feature.name: feature for feature in encoding.features if feature.is_category}
    default = next(
        (name for name, feature in categories.items() if feature.width > 2), next(iter(categories))
    )
    chart_column, text_column = st.columns([3, 2], gap="medium")
    with text_column:
        name = view.source.render_name_selectbox(
            url.DATA_CATEGORY, "Category column", list(categories), default
        )
        feature = categories[name]
        encoded_count = int(encoding.column_offsets[-1])
        numeric_count = len(encoding.features) - len(categories)
        text.render_sentence(
            "A tree can only ask whether a number is above a threshold. Numbering the categories "
            "1, 2, 3 would invent an order, so each gets a column of its own, holding 1 or 0."
        )
        text.render_sentence(
            "A split on such a column tests one category: "
            + abbreviate_names(view.full_problem, f"“Is {name} {feature.levels[0]}?”")
        )
        text.render_sentence(
            f"Here the categories of {format_count(len(categories), 'column')} become "
            f"{format_count(encoded_count - numeric_count, 'column')} of 0 and 1. With "
            f"{format_count(numeric_count, 'column')} of numbers, the model sees "
            f"{encoded_count:,} in all."
        )
        text.render_caption("The categories are learned from training rows only.")
    with chart_column:
        render_chart(
            with_python(
                make_one_hot_chart(view.full_problem, feature),
                ec.plot_one_hot,
                refer_to_full_problem(view),
                name,
            ),
            "one_hot",
        )


def _describe_ordinal_encoding(feature: Feature) -> str:
    labels = feature.coded_categories or ()
    codes = (
        f"{truncate_middle(format_label(label))} is {code}" for code, label in enumerate(labels)
    )
    return (
        f"{truncate_middle(feature.source)} has "
        f"{len(labels):,} categories, too many to one-hot encode "
        f"in a table of this size. It uses ordinal encoding, one number for each category: "
        f"{format_list(codes, 4)}. An unseen category is "
        f"{UNSEEN_CODE}. The order of the codes may mean "
        "nothing, but a deep tree can still single out any category with two splits."
    )
