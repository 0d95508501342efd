"""Exported code, run on the original file, reproduces the model's splits and predictions."""

import ast
import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import cloudpickle
import numpy as np
import pandas as pd
import pytest

import ensemble_core as ec
from ensemble_core.analysis.evaluation.test_set import EvaluationLog
from ensemble_core.config import DATA_DIR
from ensemble_core.training.families import FAMILIES, make_spec

SAMPLE_PATHS = sorted((Path(__file__).parents[1] / "samples").glob("*.csv"))
TARGETS = {"heart": "HeartDisease", "penguins": "species", "diabetes": "progression"}
CASES = [(f, d) for f in FAMILIES for d in TARGETS if (f, d) != ("adaboost", "diabetes")]
SPECIAL_CHARACTERS = 'a\'"""\\ {x} #'

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def fit_small_model(problem, family, **parameters):
    size_parameters = {"n_estimators": 8} if make_spec(family, problem.task).is_ensemble else {}
    return ec.fit(problem, family, **size_parameters, **parameters)


def format_expected_scores(model):
    name = "accuracy" if model.problem.classes else "R2"
    scores = {"Training": model.train_score, "Validation": model.validation_score}
    return [
        f"{split_name} {name}: {score:.4f}"
        for split_name, score in scores.items()
        if not np.isnan(score)
    ]


def assert_same_predictions(actual, expected, problem):
    if problem.classes:
        assert actual.tolist() == expected.tolist()
    else:
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-4 * problem.y.std())


@pytest.fixture
def assert_script_reproduces(monkeypatch, capsys):
    def assert_reproduces(model, directory):
        monkeypatch.chdir(directory)
        problem, namespace = model.problem, {}
        exec(ec.export_script(model, EvaluationLog()), namespace)
        assert capsys.readouterr().out.splitlines() == format_expected_scores(model)
        for split_name in ("train", "validation", "test"):
            rows = namespace[split_name].index if split_name in namespace else []
            assert list(rows) == list(getattr(problem.split, split_name))
        matrix = namespace["encode"](namespace["train"])
        assert np.array_equal(matrix, problem.X[: problem.n_train], equal_nan=True)
        expected, actual = model.predict(problem.train), namespace["model"].predict(matrix)
        if problem.classes:
            assert list(namespace["CLASSES"][actual] if "CLASSES" in namespace else actual) == list(
                expected
            )
        else:
            tolerance = 1e-5 * actual.std() if problem.target_scaling.offset else 0
            np.testing.assert_allclose(
                actual, problem.target_scaling.apply(expected), rtol=1e-5, atol=tolerance
            )
        loaded = pickle.loads(cloudpickle.dumps(namespace["pipeline"]))
        new_rows = namespace["train"].drop(columns=problem.target).iloc[:, ::-1]
        assert_same_predictions(loaded.predict(new_rows), expected, problem)
        assert_same_predictions(model.to_estimator().predict(problem.train), expected, problem)

    return assert_reproduces


@pytest.mark.parametrize(("family", "name"), CASES)
def test_script_reproduces_every_family_and_task(family, name, assert_script_reproduces):
    problem = ec.make_problem(ec.load_dataset(name), TARGETS[name], seed=4)
    assert_script_reproduces(
        fit_small_model(problem, family, max_depth=3, random_state=2), DATA_DIR
    )


@pytest.mark.parametrize("path", SAMPLE_PATHS, ids=lambda path: path.stem)
@pytest.mark.parametrize("family", ["bagging", "xgboost"])
def test_script_reproduces_model_for_each_sample_file(path, family, assert_script_reproduces):
    assert_script_reproduces(
        fit_small_model(ec.make_problem(ec.read_table(path)), family), path.parent
    )


@pytest.fixture(scope="module")
def irregular_csv(tmp_path_factory):
    rng = np.random.default_rng(0)
    row_count = 400
    size = rng.normal(1500, 600, row_count)
    frame = pd.DataFrame(
        {
            "id": range(row_count),
            "Größe": [f"{v:,.2f} €".translate(str.maketrans(",.", ".,")) for v in size],
            "day": (
                pd.Timestamp(2023, 1, 1) + pd.to_timedelta(rng.integers(0, 700, row_count), "D")
            ),
            SPECIAL_CHARACTERS: rng.choice(
                ["Yes", "yes ", "No", SPECIAL_CHARACTERS, "?"], row_count
            ),
            "town[1]": [f"town {n}" for n in rng.integers(0, 45, row_count)],
            "narrow": 1e6 + rng.integers(0, 999, row_count) / 1e6,
            "tiny": (size + rng.normal(0, 200, row_count)) * 1e-9,
            "grade": np.where(size + rng.normal(0, 300, row_count) > 1500, "high", "low"),
            "half": rng.choice([0.5, 1.5], row_count),
            "far": 1e11 + size,
        }
    )
    frame.loc[::17, "Größe"], frame.loc[5::40, "grade"], frame.loc[7, "grade"] = "n/a", None, "odd"
    text = frame.to_csv(sep=";", decimal=",", index=False, date_format="%d.%m.%Y")
    path = tmp_path_factory.mktemp("irregular") / "my 'data'.csv"
    path.write_bytes(f"Survey of 2024\n\n{text}\nSource: the office\n".encode("cp1252"))
    return path


@pytest.mark.parametrize(
    ("family", "parameters", "options"),
    [
        ("random_forest", {}, {"target": "grade", "test_size": 0.2}),
        ("adaboost", {}, {"target": "grade", "sample": 250, "train_size": 0.7}),
        ("xgboost", {"early_stopping_rounds": 2}, {"target": "grade", "test_size": 0.2}),
        ("xgboost", {"early_stopping_rounds": 2, "subsample": 0.7}, {"target": "tiny"}),
        ("extra_trees", {}, {"target": "tiny", "train_size": 1.0}),
        ("decision_tree", {"ccp_alpha": 2e-15}, {"target": "tiny"}),
        ("xgboost", {"gamma": 1e-13, "reg_alpha": 1e-6}, {"target": "tiny"}),
        ("xgboost", {}, {"target": "far"}),
        ("decision_tree", {}, {"target": "half", "task": "classification", "stratify": False}),
        ("bagging", {}, {"target": "grade", "features": ["town[1]"], "train_size": 1.0}),
    ],
)
def test_script_reproduces_model_for_irregular_csv(
    irregular_csv, family, parameters, options, assert_script_reproduces
):
    assert_script_reproduces(
        fit_small_model(
            ec.make_problem(ec.read_table(irregular_csv), **options), family, **parameters
        ),
        irregular_csv.parent,
    )


def test_script_reproduces_feature_subset_with_one_date_part(
    irregular_csv, assert_script_reproduces
):
    problem = ec.make_problem(ec.read_table(irregular_csv), "grade").select_features(
        {"day (month)", "Größe"}
    )
    assert_script_reproduces(fit_small_model(problem, "random_forest"), irregular_csv.parent)


def test_script_reads_exported_generated_dataset(tmp_path, assert_script_reproduces):
    table = ec.load_dataset("moons")
    (tmp_path / table.name).write_bytes(ec.export_csv(table.frame))
    assert_script_reproduces(
        fit_small_model(ec.make_problem(table, "class"), "extra_trees"), tmp_path
    )


def test_script_is_short_and_saves_a_model_that_another_program_loads(tmp_path):
    model = fit_small_model(ec.make_problem(ec.load_dataset("heart"), "HeartDisease"), "xgboost")
    script = ec.export_script(model)
    imports = [
        node
        for node in ast.walk(ast.parse(script))
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    modules = {getattr(node, "module", node.names[0].name).split(".")[0] for node in imports}
    assert modules == {"cloudpickle", "pandas", "pathlib", "sklearn", "xgboost"}
    assert len(script.splitlines()) < 90
    shutil.copy(DATA_DIR / "heart.csv", tmp_path)
    output = subprocess.check_output([sys.executable, "-I", "-c", script], cwd=tmp_path, text=True)
    predictions = f"Predictions: {model.predict(model.problem.train.head(3)).tolist()}"
    assert output.splitlines() == [*format_expected_scores(model), predictions]
    (tmp_path / "heart.csv").rename(tmp_path / "new.csv")
    loading = (
        "import pickle, pandas; rows = pandas.read_csv('new.csv').iloc[:, -2::-1];"
        "print(pickle.load(open('xgboost_model.pkl', 'rb')).predict(rows).tolist())"
    )
    output = subprocess.check_output([sys.executable, "-I", "-c", loading], cwd=tmp_path, text=True)
    assert json.loads(output) == model.predict(model.problem.table).tolist()


def test_exports_score_test_set_only_after_evaluation_and_count_evaluations(monkeypatch, capsys):
    table, log = ec.load_dataset("heart"), EvaluationLog()
    model = fit_small_model(ec.make_problem(table, "HeartDisease", test_size=0.2), "random_forest")
    assert "was evaluated 0 times" in ec.export_report(model, log)
    assert "'Test'" not in ec.export_script(model, log)
    evaluation = ec.open_test_set(model, log)
    assert ec.open_test_set(model, log) is evaluation
    monkeypatch.chdir(DATA_DIR)
    exec(ec.export_script(model, log), {})
    assert f"Test accuracy: {evaluation.score:.4f}" in capsys.readouterr().out
    reread = ec.read_table(DATA_DIR / "heart.csv", roles={"FastingBS": "category"})
    other = fit_small_model(
        ec.make_problem(reread, "HeartDisease", test_size=0.2, seed=1), "bagging"
    )
    ec.open_test_set(other, log)
    assert "was evaluated 2 times" in ec.export_report(model, log)
    without_test_set = fit_small_model(ec.make_problem(table, "HeartDisease"), "bagging")
    assert (
        log.describe_usage(without_test_set)
        == "There is no test set now, but one was evaluated 2 times."
    )
    with pytest.raises(ec.InputError, match="test_size"):
        ec.open_test_set(without_test_set, log)


def test_report_warns_of_leak_and_describes_stratification():
    frame = ec.load_dataset("heart").frame

    def export_report(rows):
        problem = ec.make_problem(ec.read_table(rows), "HeartDisease", test_size=0.2)
        return ec.export_report(fit_small_model(problem, "decision_tree"), EvaluationLog())

    clean_report = export_report(frame)
    assert "Possible leak" not in clean_report
    assert (
        "587 training and 147 validation rows, split at random, stratified by class;"
        in clean_report
    )
    assert "184 test rows, drawn at random" in clean_report
    assert "Possible leak" in export_report(frame.assign(treated=frame["HeartDisease"]))


def test_export_script_rejects_custom_split():
    problem = ec.make_problem(ec.load_dataset("iris"), "species")
    swapped = problem.with_split(problem.split.validation, problem.split.train)
    with pytest.raises(ec.InputError, match="not split by a seed"):
        ec.export_script(fit_small_model(swapped, "decision_tree"))
