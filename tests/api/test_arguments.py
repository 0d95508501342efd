import inspect

import numpy as np
import pytest

import ensemble_core as ec

TABLE = ec.load_dataset("iris")
PROBLEM = ec.make_problem(TABLE)
FUNCTIONS = [member for name in ec.__all__ if inspect.isfunction(member := getattr(ec, name))]


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda member: member.__name__)
def test_public_function_rejects_wrong_first_argument_type(function):
    first_parameter = next(iter(inspect.signature(function).parameters))
    with pytest.raises(
        ec.InputError, match=f"{function.__name__} needs .* as {first_parameter},.*type set"
    ):
        function({1, 2})


@pytest.mark.parametrize(
    ("call", "expected_message"),
    [
        (lambda: ec.sweep(TABLE, "bagging", {"max_depth": [1]}), "from make_problem"),
        (lambda: ec.make_problem(TABLE.frame), "from read_table"),
        (lambda: ec.make_problem(TABLE, stratify=TABLE.frame.iloc[:, -1]), "True or False"),
        (lambda: ec.make_problem(TABLE, stratify="no"), "True or False"),
        (lambda: ec.make_problem(TABLE, test_size="0.2"), "a number as test_size"),
        (lambda: ec.make_problem(TABLE, sample=50.5), "a whole number or None as sample"),
        (lambda: ec.make_problem(TABLE, TABLE.frame.iloc[:, -1]), "a column's name as target"),
        (lambda: ec.importances(PROBLEM), "from fit"),
        (lambda: ec.load_dataset("moons", seed=-1), "a seed from 0"),
    ],
)
def test_argument_error_describes_expected_value(call, expected_message):
    with pytest.raises(ec.InputError, match=expected_message):
        call()


@pytest.mark.parametrize(
    ("call", "expected_message"),
    [
        (
            lambda: ec.read_table(5),
            "read_table needs a path, a file's bytes or a DataFrame as source, "
            "but got 5 of type int.",
        ),
        (
            lambda: ec.learning_curve(PROBLEM, "bagging", folds="5"),
            "learning_curve needs a whole number or None as folds, but got '5' of type str.",
        ),
        (
            lambda: ec.make_problem(TABLE, task="ranking"),
            "make_problem needs 'classification' or 'regression' or None as task, "
            "but got 'ranking' of type str.",
        ),
        (
            lambda: ec.importances(ec.fit(PROBLEM, "decision_tree"), repeats=True),
            "importances needs a whole number as repeats, but got True of type bool.",
        ),
        (
            lambda: ec.export_script(ec.fit(PROBLEM, "decision_tree"), []),
            "export_script needs an EvaluationLog as log, but got the type list.",
        ),
    ],
)
def test_argument_error_lists_alternatives_and_received_value(call, expected_message):
    with pytest.raises(ec.InputError) as raised:
        call()
    assert str(raised.value) == expected_message


def test_numpy_scalars_and_none_for_bool_are_accepted():
    expected = ec.make_problem(TABLE, seed=3, stratify=False, train_size=0.5)
    actual = ec.make_problem(TABLE, seed=np.int64(3), stratify=None, train_size=np.float32(0.5))
    assert actual.train.equals(expected.train)
    model, rows = ec.fit(expected, "decision_tree"), expected.validation.head(1).copy()
    rows.iloc[0, 0] = -9
    assert ec.predict_file(model, rows, missing_codes=np.int64(-9)).features.isna().iloc[0, 0]
