"""Model files, imported with a table file, against the libraries that saved them."""

import json

import lightgbm
import numpy as np
import pytest
import xgboost

import ensemble_core as ec
from ensemble_core.readers import ReadOptions
from ensemble_core.training.importing.file_import import import_model_file
from tests.support.imported_models import fit_lightgbm, make_rows, make_target, to_csv

X, SIGNAL = make_rows()


def import_file(content, rows, **options):
    return import_model_file(bytes(content), to_csv(rows), ReadOptions(), **options).model


def get_table_predictions(model):
    predictions, probabilities = model.predict_samples()
    return (predictions if probabilities is None else probabilities)[model.problem.rows.argsort()]


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("binary", {"zero_as_missing": True}),
        ("multiclass", {}),
        ("positive", {"objective": "poisson"}),
        ("number", {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}),
    ],
)
def test_lightgbm_file_predicts_the_cells_as_they_are_written(kind, parameters):
    estimator, rows, y = fit_lightgbm(kind, **parameters)
    content = estimator.booster_.model_to_string().replace("\n", "\r\n").encode()
    model = import_file(content, rows.assign(outcome=y).iloc[:, ::-1])
    expected = getattr(estimator, "predict_proba", estimator.predict)(rows)
    np.testing.assert_allclose(get_table_predictions(model), expected, rtol=1e-12)


@pytest.mark.parametrize("suffix", ["json", "ubj"])
def test_xgboost_file_keeps_its_categories_and_best_round(tmp_path, suffix):
    y = make_target(SIGNAL, "binary")
    estimator = xgboost.XGBClassifier(
        enable_categorical=True, early_stopping_rounds=2, learning_rate=1, n_jobs=1
    )
    estimator.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])], verbose=False)
    estimator.save_model(path := tmp_path / f"model.{suffix}")
    model = import_file(path.read_bytes(), X.assign(outcome=y.map({0: "no", 1: "yes"})))
    assert model.problem.classes == ("no", "yes")
    np.testing.assert_allclose(get_table_predictions(model), estimator.predict_proba(X), atol=1e-6)


def test_unnamed_columns_are_matched_in_order_and_rows_can_be_sampled():
    rows = X.iloc[:, :3]
    estimator = lightgbm.LGBMRegressor(n_estimators=1, verbose=-1).fit(rows.to_numpy(), SIGNAL)
    content = estimator.booster_.model_to_string().encode()
    model = import_file(content, rows.assign(target=SIGNAL), sample=50)
    assert "body mass, age and balance in that order" in model.notes[0]
    assert "50 of the 300 rows" in model.problem.sample_note
    with pytest.raises(ec.InputError, match=r"takes 3 unnamed columns.* has 5: body mass"):
        import_file(content, X.assign(target=SIGNAL))


@pytest.mark.parametrize(
    ("edit_table", "message"),
    [
        (lambda rows: rows.rename(columns={"age": "years"}), r"lacks: age\. .*years"),
        (lambda rows: rows.drop(columns="outcome"), "Add the target column"),
        (lambda rows: rows.assign(outcome=SIGNAL), "No column .* suits the model"),
        (lambda rows: rows.assign(age="old"), "takes numbers in age"),
        (lambda rows: rows.assign(color="x"), "holds the model's categories"),
    ],
)
def test_table_that_does_not_suit_the_model_is_refused(edit_table, message):
    estimator, rows, y = fit_lightgbm()
    with pytest.raises(ec.InputError, match=message):
        import_file(
            estimator.booster_.model_to_string().encode(), edit_table(rows.assign(outcome=y))
        )


@pytest.mark.parametrize(
    "edit_text",
    [
        lambda text: text[: len(text) // 3],
        lambda text: text.replace("left_child=", "left_child=0 ", 1),  # a cycle
        lambda text: text.replace("right_child=", "right_child=99 ", 1),
        lambda text: text.replace("split_feature=", "split_feature=7", 1),
        lambda text: text.replace("threshold=", "threshold=x", 1),
        lambda text: text.replace("num_tree_per_iteration", "other"),
    ],
)
def test_damaged_lightgbm_file_is_refused(edit_text):
    estimator, rows, y = fit_lightgbm()
    content = edit_text(estimator.booster_.model_to_string()).encode()
    with pytest.raises(ec.InputError, match=r"damaged|incomplete"):
        import_file(content, rows.assign(outcome=y))


def test_damaged_xgboost_file_is_refused():
    rows = X.iloc[:, :3]
    content = xgboost.train({}, xgboost.DMatrix(rows, SIGNAL), 1).save_raw("json")
    document = json.loads(content)
    document["learner"]["gradient_booster"]["model"]["trees"][0]["split_indices"][0] = 9
    for damaged in (content[:200], json.dumps(document).encode()):
        with pytest.raises(ec.InputError, match="damaged"):
            import_file(damaged, rows.assign(outcome=SIGNAL))
