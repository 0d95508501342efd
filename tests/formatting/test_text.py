import random
import tracemalloc

import pytest

from ensemble_core.formatting.text import (
    abbreviate_uniquely,
    format_number,
    make_option_labels,
    truncate_middle,
)


@pytest.mark.parametrize("max_length", [16, 20, 28, 44])
@pytest.mark.parametrize(
    "pattern",
    [
        "Average systolic blood pressure at the {} visit to the clinic (mmHg)",
        "household_income_before_tax_in_the_{}_financial_year_in_euros",
    ],
)
def test_abbreviations_distinguish_names_that_differ_in_middle(pattern, max_length):
    names = [pattern.format(word) for word in ("first", "second", "third")] + ["age"]
    abbreviated = abbreviate_uniquely(names, max_length)
    assert len(set(abbreviated.values())) == len(names)
    assert max(map(len, abbreviated.values())) <= max_length
    assert abbreviated["age"] == "age"


def test_format_number_groups_thousands_at_any_precision():
    values = 9999.5, 39592, 52972.5, 529725
    assert [format_number(value, 6) for value in values] == [
        "9999.5",
        "39,592",
        "52,972.5",
        "529,725",
    ]


def test_truncate_middle_rounds_long_number():
    assert truncate_middle("0.4858353588317891", 11) == "0.485835"


@pytest.mark.parametrize("seed", range(20))
def test_abbreviations_are_unique_and_within_max_length(seed):
    rng = random.Random(seed)
    words = ["blood", "pressure", "at_rest", "visit", "1", "2", "x" * 30, "(mmHg)"]
    names = {" ".join(rng.choices(words, k=rng.randint(1, 7))) for _ in range(30)}
    max_length = rng.choice([11, 14, 20, 28])
    abbreviated = abbreviate_uniquely(names, max_length)
    assert len(set(abbreviated.values())) == len(names)
    assert max(map(len, abbreviated.values())) <= max_length


def test_option_labels_have_unique_prefixes_and_full_names():
    names = {n: f"Average systolic pressure at visit {n} (mmHg)" for n in (1, 2, 3)} | {4: "age"}
    labels = make_option_labels(names)
    assert len({label[:16] for label in labels.values()}) == 4
    assert all(labels[key].endswith(name) for key, name in names.items())
    assert labels[4] == "age"


@pytest.mark.parametrize("max_length", [11, 16, 20, 24, 28])
def test_truncate_middle_starts_suffix_at_word_boundary(max_length):
    name = "On the whole I was rather dissatisfied"
    assert set(truncate_middle(name, max_length).partition("…")[2].split()) <= set(name.split())


@pytest.mark.parametrize("max_length", [11, 16, 20, 24, 28])
@pytest.mark.parametrize("negation", ["would not", "wouldn't", "would never"])
def test_truncate_middle_keeps_negation_with_suffix(negation, max_length):
    abbreviated = truncate_middle(f"Happy enough but {negation} ever return", max_length)
    assert len(abbreviated) <= max_length and (
        "return" not in abbreviated or negation.split()[-1] in abbreviated
    )


def test_abbreviations_drop_long_common_prefix():
    prefix = "Respondent's own assessment in the household questionnaire of "
    abbreviated = abbreviate_uniquely(
        [prefix + "weekly hours worked", prefix + "income before tax"]
    )
    assert [label.split("…")[-1] for label in abbreviated.values()] == [
        "hours worked",
        "before tax",
    ]


BLOOD_PRESSURE_NAMES = [
    f"Average {kind} blood pressure measured at the {visit} visit to the clinic (mmHg)"
    for kind in ("systolic", "diastolic")
    for visit in ("first", "second")
]


@pytest.mark.parametrize(
    ("names", "max_length", "expected_labels"),
    [
        (BLOOD_PRESSURE_NAMES[:2], 20, ["Average…the first…", "Average…second…"]),
        (BLOOD_PRESSURE_NAMES[::2], 20, ["Average systolic…", "Average diastolic…"]),
        (
            [
                f"household_income_{preposition}_tax_in_the_previous_year"
                for preposition in ("before", "after")
            ],
            24,
            ["household_income_before…", "household_income_after…"],
        ),
        (
            [f"CustomerLifetimeValue{quarter}QuarterEuros" for quarter in ("Last", "This")],
            20,
            ["CustomerLife…ueLast…", "CustomerLife…ueThis…"],
        ),
    ],
)
def test_colliding_labels_end_at_the_first_differing_word(names, max_length, expected_labels):
    assert list(abbreviate_uniquely(names, max_length).values()) == expected_labels


def test_colliding_labels_get_unused_numeric_suffix():
    names = [f"{'a' * 30}{digit}{'a' * 30}" for digit in "12"] + ["aaaa…aa #1"]
    assert list(abbreviate_uniquely(names, 10).values()) == [
        "aaaa…aa #2",
        "aaaa…aa #3",
        "aaaa…aa #1",
    ]


@pytest.mark.parametrize("name_count", [2, 200])
def test_abbreviation_memory_is_linear_in_name_length(name_count):
    words = "word " * (5000 // name_count)
    names = [f"{words}{index} {words}" for index in range(name_count)]
    tracemalloc.start()
    labels = abbreviate_uniquely(names)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(set(labels.values())) == name_count
    assert peak_bytes < 5 * sum(map(len, names))


def test_abbreviations_keep_shared_negation():
    names = [
        f"The customer would not in the future recommend {pronoun}" for pronoun in ("us", "them")
    ]
    labels = abbreviate_uniquely(names, 20).values()
    assert len(set(labels)) == 2
    assert all("not" in label or "recommend" not in label for label in labels)
