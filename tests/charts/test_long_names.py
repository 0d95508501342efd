"""Wrapping and abbreviation of long names in chart labels."""

import pytest

import ensemble_core as ec
from ensemble_core.analysis.evaluation.headline import list_headline_scores
from ensemble_core.charts.base.chart import make_two_line_ticks
from ensemble_core.charts.base.labels import abbreviate_names
from ensemble_core.charts.base.plane import make_plane_figure
from ensemble_core.charts.base.theme import escape_text, wrap_two_lines
from ensemble_core.trees.plane import make_plane


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("setosa", "setosa"),
        ("probability of …at the first…", "probability of<br>…at the first…"),
        ("Withdrew…examination", "Withdrew…<br>examination"),
        ("blast_furnace_slag", "blast_<br>furnace_slag"),
        ("Donaudampfschiff", "Donaudampfschiff"),
        ("<b>bold</b> & <br>", "&lt;b&gt;bold&lt;/b&gt;<br>&amp; &lt;br&gt;"),
    ],
)
def test_label_wraps_between_words_and_stays_escaped(text, expected):
    assert wrap_two_lines(escape_text(text), 12) == expected


def test_many_ticks_are_not_wrapped():
    assert not make_two_line_ticks([f"a long class name {n}" for n in range(7)])


@pytest.mark.parametrize(
    ("majority_class", "expected_label"),
    [
        ("setosa", "Baseline: always setosa"),
        ("Passed at the second attempt", "Baseline: majority class"),
    ],
)
def test_baseline_label_replaces_long_class_name_with_majority_class(
    majority_class, expected_label
):
    lines = ["x,y", *(f"{n % 7},{majority_class if n % 3 else 'other'}" for n in range(30))]
    problem = ec.make_problem(ec.read_table("\n".join(lines).encode()), "y")
    *_, baseline = list_headline_scores(ec.fit(problem, "decision_tree"))
    assert baseline.label == expected_label


def test_abbreviated_axis_titles_are_unique_across_all_columns():
    names = [
        f"Average {kind} blood pressure at the {visit} visit"
        for kind in ("systolic", "diastolic")
        for visit in ("first", "second")
    ]
    lines = [
        ",".join([*names, "y"]),
        *(f"{n % 9},{n % 7},{n % 5},{n % 4},{n % 2}" for n in range(30)),
    ]
    problem = ec.make_problem(ec.read_table("\n".join(lines).encode()), "y")
    plane = make_plane(problem, *names[:2], problem.feature_values[0])
    layout = make_plane_figure(problem, plane, [], title_length=26)["layout"]
    other_plane = make_plane(problem, *names[2:], problem.feature_values[0])
    other_layout = make_plane_figure(problem, other_plane, [], title_length=26)["layout"]
    titles = {
        panel[axis]["title"]["text"]
        for panel in (layout, other_layout)
        for axis in ("xaxis", "yaxis")
    }
    assert len(titles) == 4


def test_name_with_another_name_as_prefix_is_abbreviated_whole():
    short_name = "Distance from home to the nearest school"
    long_name = f"{short_name} in kilometres"
    lines = [f"{short_name},{long_name},y", *(f"{n % 9},{n % 7},{n % 2}" for n in range(30))]
    problem = ec.make_problem(ec.read_table("\n".join(lines).encode()), "y")
    assert abbreviate_names(problem, f"Is {long_name} above {short_name}?", 24) == (
        "Is Distance from…kilometres above Distance from…school?"
    )
