"""Seeded property tests: an imported model predicts as its library does, also on a threshold."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble, preprocessing, tree
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import ensemble_core as ec
from ensemble_core.analysis.prediction.regions import rasterize_regions
from ensemble_core.trees.plane import make_plane
from tests.support.imported_models import make_rows, make_target

NUMERIC = ["body mass", "age", "balance"]
CATEGORICAL = ["color", "store"]
NATIVE = {"categorical_features": "from_dtype"}
XGB = {"n_estimators": 6, "max_depth": 4, "enable_categorical": True, "n_jobs": 1}
LGBM = {"n_estimators": 6, "min_child_samples": 5, "min_data_per_group": 5, "verbose": -1}
LGBM |= {"n_jobs": 1}

# (estimator, kind of target, takes missing values, takes categories)
CASES = [
    (tree.DecisionTreeClassifier(**NATIVE), "binary", True, True),
    (tree.DecisionTreeRegressor(max_depth=6, **NATIVE), "number", True, True),
    (ensemble.RandomForestClassifier(5, **NATIVE), "binary", True, True),
    (ensemble.RandomForestClassifier(4), "multiclass", True, False),
    (ensemble.ExtraTreesRegressor(4, **NATIVE), "number", True, True),
    (ensemble.BaggingClassifier(max_samples=4, max_features=2), "multiclass", True, False),
    (ensemble.BaggingRegressor(n_estimators=4, bootstrap_features=True), "number", True, False),
    (ensemble.AdaBoostClassifier(n_estimators=8), "multiclass", False, False),
    (ensemble.AdaBoostClassifier(n_estimators=8), "binary", False, False),
    (ensemble.GradientBoostingClassifier(n_estimators=5), "multiclass", False, False),
    (ensemble.GradientBoostingRegressor(n_estimators=5, loss="quantile"), "number", False, False),
    (ensemble.HistGradientBoostingClassifier(max_iter=5), "binary", True, True),
    (ensemble.HistGradientBoostingClassifier(max_iter=4), "multiclass", True, True),
    (ensemble.HistGradientBoostingRegressor("gamma", max_iter=5), "positive", True, True),
    (xgboost.XGBClassifier(**XGB), "binary", True, True),
    (xgboost.XGBClassifier(**XGB), "multiclass", True, True),
    (xgboost.XGBClassifier(**XGB, missing=0), "binary", True, False),
    (xgboost.XGBRegressor(**XGB, missing=-999), "number", True, True),
    (xgboost.XGBRegressor(**XGB, tree_method="exact", gamma=9), "number", True, False),
    (xgboost.XGBRFClassifier(**XGB), "multiclass", True, True),
    *(
        (xgboost.XGBRegressor(**XGB, objective=objective), kind, True, True)
        for objective, kind in [
            ("reg:absoluteerror", "number"),
            ("count:poisson", "positive"),
            ("reg:tweedie", "positive"),
            ("reg:logistic", "fraction"),
        ]
    ),
    (lightgbm.LGBMClassifier(**LGBM), "binary", True, True),
    (lightgbm.LGBMClassifier(**LGBM, sigmoid=0.7, zero_as_missing=True), "binary", True, True),
    (lightgbm.LGBMClassifier(**LGBM), "multiclass", True, True),
    (
        lightgbm.LGBMClassifier(boosting_type="rf", **LGBM, subsample=0.7, subsample_freq=1),
        "binary",
        True,
        True,
    ),
    *(
        (lightgbm.LGBMRegressor(**LGBM, objective=objective), kind, True, True)
        for objective, kind in [
            ("regression", "number"),
            ("huber", "number"),
            ("poisson", "positive"),
            ("cross_entropy", "fraction"),
        ]
    ),
]

PIPELINE_MODELS = [
    ensemble.RandomForestClassifier(4),
    ensemble.HistGradientBoostingClassifier(max_iter=4),
    xgboost.XGBClassifier(**XGB),
    lightgbm.LGBMClassifier(**LGBM),
]
# (steps for numbers, steps for categories, sparse_threshold, dtype of the numbers)
PIPELINES = [
    (
        [SimpleImputer(add_indicator=True), preprocessing.StandardScaler()],
        [
            SimpleImputer(strategy="most_frequent"),
            preprocessing.OneHotEncoder(handle_unknown="ignore"),
        ],
        0,
        np.float64,
    ),
    (
        [preprocessing.MinMaxScaler(clip=True)],
        [preprocessing.OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=4)],
        1,
        np.float64,
    ),
    (
        [SimpleImputer(strategy="median", add_indicator=True)],
        [preprocessing.OneHotEncoder(handle_unknown="ignore")],
        1,
        np.float64,
    ),
    (
        [preprocessing.RobustScaler(), preprocessing.MaxAbsScaler()],
        [preprocessing.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)],
        0,
        np.float32,
    ),
]


@pytest.fixture(autouse=True)
def single_thread():
    with threadpool_limits(1):
        yield


def place_on_thresholds(model, X, rng):
    """Return copies of rows with one value on, or one float away from, a split's threshold."""
    features = model.problem.encoding.features
    splits = [
        (features[each.column[node]].name, float(each.threshold[node]))
        for each in model.ensemble.trees
        for node in np.flatnonzero((each.left >= 0) & (np.abs(each.threshold) < 1e30))
        if not features[each.column[node]].is_category
    ]
    rows = X.sample(1500, replace=True, random_state=rng).reset_index(drop=True)
    columns = {name: rows[name].to_numpy(copy=True) for name in NUMERIC}
    for index in range(len(rows) if splits else 0):
        name, threshold = splits[rng.integers(len(splits))]
        value = (np.float32, np.float64)[index % 2](threshold)
        step = rng.integers(-1, 2)
        columns[name][index] = np.nextafter(value, step * np.inf) if step else value
    return rows.assign(**columns)


def assert_same_predictions(model, estimator, rows):
    tolerance = 1e-5 if model.ensemble.base.dtype == np.float32 else 1e-10
    if is_classifier(estimator):
        expected = estimator.predict_proba(rows)
        np.testing.assert_allclose(model.predict_proba(rows), expected, rtol=0, atol=tolerance)
        # LightGBM's forest divides after adding, so rounding may break its ties differently.
        if getattr(estimator, "boosting_type", None) == "rf":
            rows = rows[np.abs(expected[:, 0] - 0.5) > tolerance]
        np.testing.assert_array_equal(model.predict(rows), estimator.predict(rows))
    else:
        expected = estimator.predict(rows)
        np.testing.assert_allclose(model.predict(rows), expected, rtol=tolerance, atol=tolerance)


def assert_raster_equals_routing(model, rng):
    x, y = rng.choice(model.problem.encoding.names, 2, replace=False)
    plane = make_plane(model.problem, x, y, pixel_count=40)
    raster = rasterize_regions(model, plane)
    points = plane.get_feature_values(*np.indices(plane.shape).reshape(2, -1))
    expected = model.ensemble.compute_predictions(model.compute_summed_outputs(points))
    actual = raster.expand_to_pixels(raster.prediction).ravel()
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("seed", range(2 * len(CASES)))
def test_estimator_predicts_new_rows_and_rows_on_thresholds(seed):
    estimator, kind, takes_missing, takes_categories = CASES[seed // 2]
    rng = np.random.default_rng(seed)
    X, signal = make_rows(seed, 300, takes_missing and seed % 2 == 0, takes_categories)
    y = make_target(signal, kind)
    estimator = clone(estimator).set_params(random_state=seed).fit(X, y)
    # Few rows, so that the new ones have values and categories that the import never saw.
    model = ec.import_model(estimator, X[:8], y[:8])
    new_rows, _ = make_rows(seed + 1000, 300, takes_missing, takes_categories)
    if takes_categories and not isinstance(estimator, xgboost.XGBModel):  # it rejects them
        new_rows["color"] = new_rows["color"].cat.rename_categories({"teal": "violet"})
    assert_same_predictions(model, estimator, new_rows)
    assert_same_predictions(model, estimator, place_on_thresholds(model, new_rows, rng))
    assert_raster_equals_routing(model, rng)


@pytest.mark.parametrize("seed", range(len(PIPELINE_MODELS) * len(PIPELINES)))
def test_pipeline_splits_are_exact_in_the_original_columns(seed):
    final_model = clone(PIPELINE_MODELS[seed % 4]).set_params(random_state=seed)
    numeric_steps, category_steps, sparse_threshold, dtype = PIPELINES[seed // 4]
    transformer = make_column_transformer(
        (make_pipeline(*map(clone, category_steps)), CATEGORICAL),
        (make_pipeline(*map(clone, numeric_steps)), NUMERIC),
        sparse_threshold=sparse_threshold * (seed % 4 >= 2),  # only the boosters take sparse NaN
    )
    dtypes = dict.fromkeys(NUMERIC, dtype) | {"color": "str", "store": int}
    X, signal = make_rows(seed)
    X = X.astype(dtypes)
    y = make_target(signal, "binary")
    pipeline = make_pipeline(transformer, final_model).fit(X, y)
    model = ec.import_model(pipeline, X, y)
    assert model.problem.encoding.names == (*NUMERIC, *CATEGORICAL)
    new_rows = make_rows(seed + 1000)[0].astype(dtypes).replace({"teal": "violet"})
    rng = np.random.default_rng(seed)
    assert_same_predictions(model, pipeline, new_rows)
    assert_same_predictions(model, pipeline, place_on_thresholds(model, new_rows, rng))
    assert_raster_equals_routing(model, rng)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_booster_with_hundreds_of_category_codes_in_an_array(library):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(0, 400, 4000), rng.normal(size=4000)])
    y = rng.normal(size=400)[X[:, 0].astype(int)] + X[:, 1]
    new_rows = np.column_stack([np.arange(450), rng.normal(size=450)])
    if library == "xgboost":
        options = {"feature_types": ["c", "q"], "enable_categorical": True}
        booster = xgboost.train({"nthread": 1}, xgboost.DMatrix(X, y, **options), 4)
        expected = booster.predict(xgboost.DMatrix(new_rows, **options))
    else:
        parameters = {"verbose": -1, "max_bin": 500, "cat_smooth": 1, "num_threads": 1}
        parameters |= {"min_data_per_group": 5}
        booster = lightgbm.train(parameters, lightgbm.Dataset(X, y, categorical_feature=[0]), 4)
        expected = booster.predict(new_rows)
    model = ec.import_model(booster, X[:50], y[:50])
    assert max(model.problem.encoding.features[1].categories) > 256
    np.testing.assert_allclose(model.predict(new_rows), expected, atol=1e-5)


def test_shap_values_and_partial_dependence_equal_lightgbms():
    X, signal = make_rows()
    estimator = lightgbm.LGBMRegressor(**LGBM, objective="poisson")
    estimator.fit(X, y := make_target(signal, "positive"))
    model = ec.import_model(estimator, X, y)
    for index, expected in enumerate(estimator.predict(X[:5], pred_contrib=True)):
        result = ec.shap_values(model, X.iloc[[index]])
        np.testing.assert_allclose([*result.values, result.base], expected, atol=1e-9)
        assert result.total == pytest.approx(expected.sum())
        assert result.output_name == "log of predicted outcome"
    dependence = ec.partial_dependence(model, "color")
    averages = [
        estimator.predict(X.assign(color=pd.Categorical([level] * len(X)))).mean()
        for level in dependence.feature.levels
    ]
    np.testing.assert_allclose(dependence.average, averages)
