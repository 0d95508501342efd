"""A source DataFrame and the table read from it give the same results."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import ensemble_core as ec
from ensemble_core.analysis.evaluation.test_set import EvaluationLog

ROW_COUNT = 120
RNG = np.random.default_rng(0)
IS_POSITIVE = RNG.random(ROW_COUNT) < 0.5
IS_MISSING = np.arange(ROW_COUNT) % 10 == 0
DAYS = pd.Timestamp(2024, 1, 1) + pd.to_timedelta(IS_POSITIVE * 200 + np.arange(ROW_COUNT), "D")
PREDICTIVE_COLUMNS = {
    "bool": IS_POSITIVE,
    "boolean with missing values": pd.Series(IS_POSITIVE, dtype="boolean").mask(IS_MISSING),
    "categorical booleans": pd.Categorical(IS_POSITIVE),
    "intervals": pd.cut(IS_POSITIVE + 0.5, [0, 1, 2]),
    "durations": pd.to_timedelta(IS_POSITIVE * 5 + 1, "h"),
    "spellings": np.where(
        IS_POSITIVE, RNG.choice(["Yes", "yes"], ROW_COUNT), RNG.choice(["No", "no "], ROW_COUNT)
    ),
    "dates": DAYS.date,
    "zoned times": DAYS.tz_localize("Europe/Berlin"),
    "typed dates": DAYS.strftime("%d/%m/%Y"),
    "amounts": np.where(IS_POSITIVE, "$1,200.50", "$3.00"),
    "missing codes": np.where(IS_POSITIVE, -999, np.arange(ROW_COUNT)),
    "arrow integers": pd.array(IS_POSITIVE * 7, "int64[pyarrow]"),
    "arrow booleans": pd.array(IS_POSITIVE, "bool[pyarrow]"),
}


def fit_tree(frame, target="y", **options):
    table = ec.read_table(frame, missing_codes=[-999])
    return ec.fit(ec.make_problem(table, target, **options), "decision_tree")


@pytest.mark.parametrize("kind", PREDICTIVE_COLUMNS)
def test_source_frame_and_table_give_equal_predictions(kind):
    frame = pd.DataFrame(
        {"x": PREDICTIVE_COLUMNS[kind], "noise": RNG.random(ROW_COUNT), "y": IS_POSITIVE * 1}
    )
    model = fit_tree(frame)
    problem = model.problem
    reference = DecisionTreeClassifier(random_state=0)
    reference.fit(problem.X[: problem.n_train], problem.y[: problem.n_train])
    for rows in (frame, problem.table.frame):
        assert np.array_equal(model.predict(rows.iloc[problem.rows]), reference.predict(problem.X))
    from_frame, from_table = (
        ec.shap_values(model, rows.iloc[3]) for rows in (frame, problem.table.frame)
    )
    assert from_frame.value_texts == from_table.value_texts and np.array_equal(
        from_frame.values, from_table.values
    )


def test_index_feature_is_read_from_source_frame():
    frame = pd.DataFrame({"noise": RNG.random(ROW_COUNT), "y": IS_POSITIVE * 1}, DAYS.rename("day"))
    model = fit_tree(frame)
    assert np.array_equal(model.predict(frame), model.predict(model.problem.table))


def test_predict_accepts_booleans_for_binary_feature_and_empty_frame():
    model = fit_tree(pd.DataFrame({"x": IS_POSITIVE * 1, "y": IS_POSITIVE * 1}))
    assert model.predict(pd.DataFrame({"x": [True, False]})).tolist() == [1, 0]
    assert model.predict(model.problem.train[:0]).tolist() == []


@pytest.mark.parametrize("family", ["decision_tree", "xgboost"])
@pytest.mark.parametrize("kind", ["bool", "boolean with missing values", "categorical booleans"])
def test_boolean_target_is_preserved_in_predictions_and_exports(kind, family, tmp_path, capsys):
    frame = pd.DataFrame(
        {
            "x": PREDICTIVE_COLUMNS[kind],
            "noise": RNG.random(ROW_COUNT),
            "y": PREDICTIVE_COLUMNS[kind],
        }
    )
    table = ec.read_table(frame, name=str(tmp_path / "flags.csv"))
    model = ec.fit(ec.make_problem(table, "y"), family)
    for rows in (frame[~IS_MISSING], table.frame[~IS_MISSING], model.problem.validation):
        assert (model.predict(rows) == rows["y"]).all()
    table.frame.to_csv(table.name, index=False)
    exec(ec.export_script(model, EvaluationLog()), {})
    assert "Validation accuracy: 1.0000" in capsys.readouterr().out
    assert "classes False and True" in ec.export_report(model, EvaluationLog())


@pytest.mark.parametrize("name", [None, "key"])
def test_splits_preserve_index_of_shuffled_frame(name):
    frame = pd.DataFrame({"x": RNG.random(ROW_COUNT), "y": IS_POSITIVE * 1}).rename_axis(name)
    frame = frame.sample(100, random_state=0)
    validation = fit_tree(frame).problem.validation
    assert validation["x"].tolist() == frame.loc[validation.index, "x"].tolist()


def test_labels_that_pandas_reads_as_missing_are_matched():
    content = b"pool,y\n" + b"NA,1\nSmall,2\nLarge,2\n" * 20
    model = fit_tree(content)
    predictions = ec.predict_file(model, pd.read_csv(io.BytesIO(content)))
    assert predictions.frame["predicted y"].tolist() == [1, 2, 2] * 20
    assert predictions.notes == ('Matched blanks in "pool" to "NA", as in training.',)
    assert ec.predict_file(model, b"pool,y\n,1\nSmall,2\n").features["pool"][0] == "NA"


def test_arrow_dtypes_read_like_numpy_dtypes():
    frame = ec.load_dataset("penguins").frame.assign(count=1 + np.arange(344) % 3)
    arrow = frame.convert_dtypes(dtype_backend="pyarrow")
    for source in (arrow, arrow.to_parquet()):
        pd.testing.assert_frame_equal(ec.read_table(source).frame, frame)


def test_evaluation_count_follows_derived_frame_only():
    frame, log = (
        pd.DataFrame({"x": RNG.random(ROW_COUNT), "y": RNG.random(ROW_COUNT)}),
        EvaluationLog(),
    )
    ec.open_test_set(fit_tree(frame, test_size=0.2), log)
    derived, other = frame.assign(z=frame["x"] ** 2), frame.assign(y=RNG.random(ROW_COUNT))
    assert "evaluated 1 time" in log.describe_usage(fit_tree(derived, test_size=0.2))
    assert "evaluated 0 times" in log.describe_usage(fit_tree(other, test_size=0.2))


def test_features_accept_pandas_column_labels():
    frame = pd.DataFrame(RNG.random((ROW_COUNT, 12)))
    assert fit_tree(frame, 2, features=frame.columns[:2]).problem.encoding.names == ("0", "1")
    assert fit_tree(frame, 2, features="10").problem.encoding.names == ("10",)
    with pytest.raises(ec.InputError, match="a path, a file's bytes or a DataFrame"):
        ec.read_table(io.StringIO("a,b\n1,2\n"))


def test_with_noise_preserves_frame_index():
    frame = pd.DataFrame({"x": RNG.random(ROW_COUNT), "y": IS_POSITIVE * 1})
    for rows in (frame, frame.set_axis(frame.index + 1000)):
        model = fit_tree(rows)
        assert ec.with_noise(model).problem.train.index.equals(model.problem.train.index)


def test_compared_model_keeps_its_features():
    frame = pd.DataFrame(
        {"x": IS_POSITIVE * 1, "junk": RNG.random(ROW_COUNT), "y": IS_POSITIVE * 1}
    )
    full, noise_only = fit_tree(frame), fit_tree(frame, features=["junk"])
    result = ec.compare(full.problem, [full, noise_only], repeats=4)
    single_result = ec.compare(noise_only.problem, [noise_only], repeats=4)
    assert result.scores["model2"].tolist() == single_result.scores["model1"].tolist()
    assert "Decision tree beats Decision tree on junk" in result.verdict()
    with pytest.raises(ec.InputError, match="model1 uses the features x, which this problem lacks"):
        ec.compare(noise_only.problem, [full, noise_only])


def test_unordered_categorical_numbers_are_categories():
    codes = pd.Series(np.arange(ROW_COUNT) % 3 * 100 + 101)
    ranks = codes.astype(pd.CategoricalDtype(ordered=True))
    frame = pd.DataFrame({"code": codes.astype("category"), "rank": ranks, "y": codes == 201})
    assert ec.read_table(frame).roles == {"code": "category", "rank": "number", "y": "category"}
    assert ec.read_table(frame, roles={"code": "number"}).roles["code"] == "number"
    problem = ec.make_problem(ec.read_table(frame), "y", features="code")
    stump = ec.fit(
        problem, "decision_tree", max_depth=1
    )  # no single threshold separates 201 from both
    assert stump.predict(frame).tolist() == frame["y"].tolist()
