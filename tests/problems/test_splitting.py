import numpy as np
import pytest
from sklearn.model_selection import train_test_split

import ensemble_core as ec


@pytest.mark.parametrize("stratify", [True, False])
def test_split_matches_sklearn_train_test_split(stratify):
    table = ec.load_dataset("penguins")
    problem = ec.make_problem(table, "species", seed=7, stratify=stratify, train_size=0.7)
    strata = table.frame.species if stratify else None
    train, validation = train_test_split(
        table.frame, train_size=0.7, random_state=7, stratify=strata
    )
    assert problem.train.equals(train) and problem.validation.equals(validation)


@pytest.mark.parametrize(
    "options",
    [{"seed": 9}, {"stratify": False}, {"sample": 100}, {"target": "sex"}, {"train_size": 1.0}],
)
def test_test_rows_stay_held_out_under_any_options(options):
    table = ec.load_dataset("penguins")
    test_rows = ec.make_problem(table, "species", test_size=0.2).split.test
    other = ec.make_problem(table, **({"target": "species", "test_size": 0.2} | options))
    assert len(test_rows) == 69
    assert not np.isin(other.rows, test_rows).any()
