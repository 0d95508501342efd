"""Ordered labels keep their natural order; other labels are sorted."""

import calendar
import random

import numpy as np
import pandas as pd
import pytest

from ensemble_core.tables.label_order import sort_labels

NATURAL_ORDERS = [
    "0-4; 5-9; 10-14; 15+",
    "<5; 5; 5-9; 10–14; >=15",
    "<=50K; >50K",
    "Under 18; 18 to 24; 25 to 64; 65 or older; Prefer not to say",
    "17 or younger; 18-20; 100 and over",
    "None; 1-2; 3-10; More than 10",
    "Less than $5,000; $5,000 - $9,999; $10,000 - $99,999; $100,000+",
    "500-1k; 1-5k; 5k-20k; 900k-1m; 1m+",
    "< 1 year; 1 year; 2 years; 10+ years",
    "0-4; 5-9 years; 10-14; 15+",
    "3 days; 2 weeks; 6-11 months; 1-2 years",
    "below -10; -10 to -5; -5 to 0; 0 to 5",
    "(0,50]; (50,100]; (100,200]; (200,1e+03]; (1e+03,5e+03]",
    "dose 0.25; dose 0.5; dose 2; dose 10",
    "item-1; item-2; item-10",
    "A2; A10; B1; B02; B11",
    "1st; 2nd; 10th",
    "low; medium; high",
    "VERY_LOW; LOW; HIGH; VERY_HIGH; UNKNOWN",
    "None; Mild; Moderate; Severe",
    "Very poor; Poor; Fair; Good; Very good; Excellent",
    "Strongly disagree; Disagree; Somewhat disagree; Neither agree nor disagree; Somewhat agree;"
    " Agree; Strongly agree; Don't know",
    "Not at all likely; Not very likely; Neutral; Slightly likely; Very likely; Extremely likely",
    "Never; Rarely; Sometimes; Often; Very often; Always",
    "XS; S; M; L; XL",
    "Thur; Fri; Sat; Sun",
    "; ".join(calendar.day_name),
    "; ".join(calendar.month_name[1:]),
    "; ".join(calendar.month_abbr[1:]).lower(),
]


@pytest.mark.parametrize("order", NATURAL_ORDERS)
def test_ordered_labels_are_returned_in_natural_order(order):
    expected = order.split("; ")
    for seed in range(3):
        assert sort_labels(random.Random(seed).sample(expected, len(expected))) == expected


def test_pandas_intervals_are_sorted_by_bounds():
    bounds = [-np.inf, -20, -2.5, 0, 5, 100, 1000, np.inf]
    expected = [str(interval) for interval in pd.cut([0], bounds).categories]
    assert sort_labels(sorted(expected)) == expected


@pytest.mark.parametrize(
    "labels",
    [
        [],
        ["pear", "Apple", "fig", "apple"],
        ["Zoo", "Formula 1", "Apple"],
        ["May", "June", "April", "Zoe", "Alice", "Mary", "Beth"],
        ["S", "C", "Q"],
        ["low", "high"],
        ["No", "Yes", "No internet service"],
        [10, 3, 5.5],
        [True, False],
        [pd.Timestamp("2021-01-01"), pd.Timestamp("2020-01-01")],
    ],
)
def test_unordered_labels_use_default_sort(labels):
    assert sort_labels(labels) == sorted(labels)
