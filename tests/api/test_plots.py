"""The public plot functions, and how results display themselves.

tests/pages/test_python_code.py compares each function's figure with the page's.
"""

import base64
import inspect
import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import ensemble_core as ec
from tests.support.imported_models import fit_lightgbm

MARKUP = "<b>%{y}</b>"
PROBLEM = ec.make_problem(ec.load_dataset("heart"), "HeartDisease", test_size=0.2)
REQUIRED_ARGUMENTS = {"plot_partial_dependence": ["age"], "plot_row_edit": [0]}


@pytest.fixture(scope="module")
def model():
    return ec.fit(PROBLEM, "random_forest", n_estimators=5, max_depth=3)


def list_model_plots():
    functions = [getattr(ec, name) for name in ec.__all__ if name.startswith("plot_")]
    return [each for each in functions if "model" in inspect.signature(each).parameters]


def test_row_can_be_an_index_a_series_or_a_frame(model):
    index = int(PROBLEM.split.train[3])
    expected = ec.plot_shap_values(model, index)
    assert expected.layout.title.text == f"SHAP values for row {index + 1}"
    for row in (PROBLEM.train.iloc[3], PROBLEM.train.iloc[[3]]):
        assert ec.plot_shap_values(model, row).to_json() == expected.to_json()
    edited = PROBLEM.train.iloc[[3]].assign(Age=99)
    assert ec.plot_shap_values(model, edited).layout.title.text == "SHAP values for your point"


def test_boundary_has_the_requested_axes_and_resolution(model):
    figure = ec.plot_boundary(model, ["Age", "MaxHR"], window=(40, 50, 100, 150), resolution=120)
    assert (figure.layout.xaxis.title.text, figure.layout.yaxis.title.text) == ("Age", "MaxHR")
    assert figure.layout.xaxis.range == pytest.approx((40, 50), abs=1)
    png = base64.b64decode(figure.layout.images[0].source.partition(",")[2])
    assert Image.open(io.BytesIO(png)).size == (120, 120)


def test_editing_a_figure_does_not_affect_the_next(model):
    expected = ec.plot_boundary(model).to_json()
    ec.plot_boundary(model).update_traces(marker_size=30).update_layout(xaxis_title="changed")
    assert ec.plot_boundary(model).to_json() == expected


@pytest.mark.parametrize(
    ("plot", "arguments", "expected_message"),
    [
        (ec.plot_tree, {"tree": 5}, "tree must be from 0 to 4; got 5"),
        (ec.plot_tree, {"node": -1}, "node must be from 0"),
        (ec.plot_boundary, {"features": ["Age", "Age"]}, "two different ones"),
        (ec.plot_boundary, {"features": "age"}, "has no feature age"),
        (ec.plot_boundary, {"window": (2, 1, 0, 1)}, "window must be"),
        (ec.plot_votes, {"row": int(PROBLEM.split.test[0])}, "in the test set"),
        (ec.plot_votes, {"row": PROBLEM.train}, "exactly one row"),
        (ec.plot_votes, {"row": {"Sex": "X"}}, "Sex has no category X"),
        (ec.plot_votes, {"row": {"Age": "old"}}, "needs a finite number"),
        (ec.plot_round, {}, "does not boost"),
        (ec.plot_residuals, {}, "Use plot_confusion_matrix"),
        (ec.plot_roc, {"label": 7}, "7 is not a class"),
        (ec.plot_leaf_regions, {"leaves": [0]}, "must be leaf numbers"),
        (ec.plot_out_of_bag, {"kind": "all"}, "'scores', 'coverage' or 'fractions' as kind"),
        (ec.plot_row_edit, {"row": PROBLEM.validation.iloc[0]}, "training rows"),
    ],
)
def test_invalid_argument_is_named(model, plot, arguments, expected_message):
    with pytest.raises(ec.InputError, match=expected_message):
        plot(model, **arguments)


def test_imported_model_is_plotted_or_refused_with_a_cause():
    imported = ec.import_model(*fit_lightgbm("multiclass"))
    titles = {}
    for plot in list_model_plots():
        with suppress(ec.InputError):
            figure = plot(imported, *REQUIRED_ARGUMENTS.get(plot.__name__, []))
            titles[plot.__name__.removeprefix("plot_")] = figure.layout.title.text
    assert titles.keys() >= {"boundary", "votes", "tree", "round", "loss", "shap_values", "roc"}
    assert not titles.keys() & {"split_gains", "learning_rates", "out_of_bag", "resamples"}
    assert titles["boundary"].startswith("LightGBM (imported)")
    assert type(imported.to_estimator()).__name__ == "LGBMClassifier"


def test_results_display_their_frames_with_text_escaped():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({MARKUP: rng.random(40), "y": rng.choice([MARKUP, "b"], 40)})
    problem = ec.make_problem(ec.read_table(frame), "y")
    tree = ec.fit(problem, "decision_tree", max_depth=2)
    for result in (
        problem.table,
        ec.importances(tree),
        ec.partial_dependence(tree, MARKUP),
        ec.shap_values(tree, frame.iloc[0], label=MARKUP),
        ec.predict_file(tree, frame),
    ):
        assert repr(result).startswith(repr(result.frame))
        assert "<table" in result._repr_html_()
        assert "&lt;b&gt;" in result._repr_html_() and MARKUP not in result._repr_html_()


def test_problem_repr_is_one_line():
    assert repr(PROBLEM) == (
        "<Problem: HeartDisease (2 classes) from 11 features of heart.csv; "
        "587 training, 147 validation and 184 test rows; random split; metric accuracy>"
    )


def test_thumbnails_have_a_class_legend(model):
    for figure in (ec.plot_gallery(model), ec.plot_boundaries(PROBLEM, ["baseline", model])):
        assert figure.layout.showlegend
        names = [trace.name for trace in figure.data if trace.showlegend is not False]
        assert names in (["0", "1"], ["0", "1", "validation"])
        assert figure.layout.images
