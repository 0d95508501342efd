"""Results match scikit-learn and XGBoost estimators that are fitted independently."""

import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import ensemble, tree
from sklearn.metrics import accuracy_score, r2_score

import ensemble_core as ec
from ensemble_core.analysis.prediction.votes import compute_votes
from ensemble_core.execution.cache import CACHE
from ensemble_core.training.families import FAMILIES, make_spec
from ensemble_core.trees.leaf_boxes import compute_node_boxes
from ensemble_core.trees.plane import make_plane
from ensemble_core.trees.rasterizing import DecisionRasterizer

CLASS_COUNTS = {"binary": 2, "multiclass": 4, "regression": 0}
CASES = [(f, k) for f in FAMILIES for k in CLASS_COUNTS if (f, k) != ("adaboost", "regression")]
ENSEMBLE_CASES = [case for case in CASES if make_spec(case[0], "classification").is_ensemble]
NON_DEFAULT_PARAMS = {
    "decision_tree": {"max_depth": 5, "min_samples_leaf": 2, "ccp_alpha": 0.001},
    "bagging": {"max_samples": 0.6, "max_features": 0.7, "bootstrap": False},
    "random_forest": {"max_samples": 40, "max_features": 0.5, "min_samples_split": 5},
    "extra_trees": {"bootstrap": True, "max_leaf_nodes": 12},
    "adaboost": {"max_depth": 2, "learning_rate": 0.5},
    "gradient_boosting": {"subsample": 0.7, "max_features": 0.5, "min_samples_leaf": 3},
    "hist_gradient_boosting": {
        "max_features": 0.6,
        "max_bins": 16,
        "min_samples_leaf": 5,
        "l2_regularization": 1.0,
    },
    "xgboost": {"subsample": 0.7, "colsample_bytree": 0.8, "reg_alpha": 0.1, "gamma": 0.1},
}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def make_table(kind, seed=0, row_count=160, missing_fraction=0.1):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "colour": rng.choice(["red", "green", "blue"], row_count),
            "a": rng.normal(size=row_count).round(1),
            "b": rng.normal(size=row_count),
            "c": rng.integers(0, 5, row_count).astype(float),
        }
    )
    signal = (
        frame.a + frame.b * (frame.colour == "red") + frame.c / 3 + rng.normal(0, 0.5, row_count)
    )
    frame = frame.mask(rng.random(frame.shape) < missing_fraction)
    class_count = CLASS_COUNTS[kind]
    frame["y"] = (
        pd.qcut(signal, class_count, labels=list("dbca"[:class_count])).astype(str)
        if class_count
        else signal
    )
    return ec.read_table(frame)


def make_problem(kind, **options):
    return ec.make_problem(make_table(kind, **options), "y")


class ReferenceModel:
    """An estimator fitted with only pandas and scikit-learn or XGBoost."""

    def __init__(self, problem, family, **parameters):
        self.family, self.columns = family, list(problem.encoding.source_columns)
        train, suffix = problem.train, "Classifier" if problem.classes else "Regressor"
        dummies = pd.get_dummies(train[self.columns]).astype(np.float32)
        self.dummy_names, self.medians = dummies.columns, dummies.median()
        parameters = {"random_state": 0} | parameters
        tree_class = getattr(tree, f"DecisionTree{suffix}")
        if family in ("bagging", "adaboost"):
            depth = parameters.pop("max_depth", 1 if family == "adaboost" else None)
            parameters["estimator"] = tree_class(max_depth=depth)
        if family == "hist_gradient_boosting":
            parameters["max_iter"] = parameters.pop("n_estimators", 100)
        name = {"adaboost": "AdaBoost"}.get(family, family.title().replace("_", "")) + suffix
        xgboost_class = getattr(xgboost, f"XGB{suffix}") if family == "xgboost" else None
        self.estimator = (xgboost_class or getattr(ensemble, name, tree_class))(**parameters)
        y, self.labels = train[problem.target].to_numpy(), None
        if problem.classes:
            self.labels, y = np.unique(y, return_inverse=True)
        X, fit_kwargs = self.encode_features(train), {}
        if parameters.get("early_stopping_rounds"):
            split_index = int(0.8 * len(y))
            X, y, fit_kwargs = (
                X[:split_index],
                y[:split_index],
                {"eval_set": [(X[split_index:], y[split_index:])], "verbose": False},
            )
        self.estimator.fit(X, y, **fit_kwargs)

    def encode_features(self, frame):
        dummies = pd.get_dummies(frame[self.columns]).reindex(
            columns=self.dummy_names, fill_value=0
        )
        dummies = dummies.astype(np.float32)
        is_imputed = self.family in ("adaboost", "gradient_boosting")
        return (dummies.fillna(self.medians) if is_imputed else dummies).to_numpy()

    def predict(self, frame):
        predicted = self.estimator.predict(self.encode_features(frame))
        return predicted if self.labels is None else self.labels[predicted]


def assert_same_predictions(model, reference, frame):
    if not model.problem.classes:
        np.testing.assert_allclose(model.predict(frame), reference.predict(frame), 1e-6, 1e-6)
        return
    assert model.predict(frame).tolist() == reference.predict(frame).tolist()
    class_indices = [model.problem.classes.index(label) for label in reference.labels]
    expected = reference.estimator.predict_proba(reference.encode_features(frame))
    is_exact = not model.ensemble.is_boosted
    actual = model.predict_proba(frame)
    np.testing.assert_allclose(
        actual[:, class_indices], expected, rtol=0, atol=0 if is_exact else 1e-6
    )
    np.testing.assert_allclose(actual.sum(axis=1), 1, atol=1e-6)


def make_params(family, tree_count, **parameters):
    is_ensemble = make_spec(family, "classification").is_ensemble
    return parameters | ({"n_estimators": tree_count} if is_ensemble else {})


@pytest.mark.parametrize("use_non_defaults", [False, True])
@pytest.mark.parametrize(("family", "kind"), CASES)
def test_predictions_and_scores_match_reference(family, kind, use_non_defaults):
    problem = make_problem(kind)
    parameters = make_params(family, 12, **NON_DEFAULT_PARAMS[family]) if use_non_defaults else {}
    model, reference = (
        ec.fit(problem, family, **parameters),
        ReferenceModel(problem, family, **parameters),
    )
    assert_same_predictions(model, reference, problem.table.frame)
    score = accuracy_score if problem.classes else r2_score
    for actual, rows in (
        (model.train_score, problem.train),
        (model.validation_score, problem.validation),
    ):
        assert actual == pytest.approx(score(rows.y, reference.predict(rows)), abs=1e-6)


@pytest.mark.parametrize(("family", "kind"), CASES)
def test_predictions_at_and_adjacent_to_thresholds_match_reference(family, kind):
    problem, parameters = make_problem(kind), make_params(family, 5)
    model, reference = (
        ec.fit(problem, family, **parameters),
        ReferenceModel(problem, family, **parameters),
    )
    probes = []
    for column, name in enumerate("abc"):
        thresholds = np.concatenate(
            [
                fitted_tree.threshold[(fitted_tree.left >= 0) & (fitted_tree.column == column)]
                for fitted_tree in model.ensemble.trees
            ]
        )
        thresholds = thresholds[np.isfinite(thresholds)]
        neighbors = [
            np.nextafter(thresholds.astype(np.float32), np.float32(direction))
            for direction in (-99, 99)
        ]
        values = np.tile(np.concatenate([thresholds, *neighbors]), 4)
        rows = problem.table.frame.sample(len(values), replace=True, random_state=0)
        probes.append(rows.assign(**{name: values}))
    assert_same_predictions(model, reference, pd.concat(probes))


@pytest.mark.parametrize(("family", "kind"), ENSEMBLE_CASES)
def test_ensemble_prefix_matches_refit(family, kind):
    problem = make_problem(kind)
    large_model = ec.fit(problem, family, n_estimators=30, **NON_DEFAULT_PARAMS[family])
    for tree_count in (1, 2, 11):
        model = ec.fit(problem, family, n_estimators=tree_count, **NON_DEFAULT_PARAMS[family])
        assert model.fit is large_model.fit
        reference = ReferenceModel(
            problem, family, n_estimators=tree_count, **NON_DEFAULT_PARAMS[family]
        )
        assert_same_predictions(model, reference, problem.table.frame)


@pytest.mark.parametrize("kind", CLASS_COUNTS)
def test_early_stopping_matches_reference_for_any_n_estimators(kind):
    problem = make_problem(kind)
    for tree_count in (200, 9, 4, 1):
        parameters = {"n_estimators": tree_count, "early_stopping_rounds": 5}
        model, reference = (
            ec.fit(problem, "xgboost", **parameters),
            ReferenceModel(problem, "xgboost", **parameters),
        )
        assert model.best_round == reference.estimator.best_iteration
        assert model.fitted_round_count == reference.estimator.get_booster().num_boosted_rounds()
        assert_same_predictions(model, reference, problem.table.frame)


def make_pixel_frame(problem, plane):
    """Return one row of feature values for each pixel of `plane`."""
    points = plane.get_feature_values(*np.indices(plane.shape).reshape(2, -1))
    columns = {}
    for feature, values in zip(problem.encoding.features, points.T, strict=True):
        levels = dict(enumerate(feature.categories or ()))
        columns[feature.name] = pd.Series(values).map(levels) if levels else values
    return pd.DataFrame(columns).astype(
        {f.name: "str" for f in problem.encoding.features if f.levels}
    )


def assert_raster_matches(problem, plane, rasterizer, reference, tree_count):
    raster, grid = rasterizer.rasterize(tree_count), make_pixel_frame(problem, plane)
    rasterized, expected = (
        raster.expand_to_pixels(raster.prediction).ravel(),
        reference.predict(grid),
    )
    if not problem.classes:
        np.testing.assert_allclose(rasterized, expected, 1e-5, 1e-5)
        return
    assert (np.array(problem.classes)[rasterized] == expected).all()
    if reference.family != "adaboost":
        max_probabilities = reference.estimator.predict_proba(reference.encode_features(grid)).max(
            axis=1
        )
        np.testing.assert_allclose(
            raster.expand_to_pixels(raster.confidence).ravel(), max_probabilities, atol=1e-5
        )


@pytest.mark.parametrize("family", FAMILIES)
def test_iris_raster_matches_reference(family):
    axes = ["sepal length (cm)", "sepal width (cm)"]
    problem = ec.make_problem(ec.load_dataset("iris"), "species", features=axes)
    plane = make_plane(problem, *axes, pixel_count=150)
    rasterizer = DecisionRasterizer(
        ec.fit(problem, family, **make_params(family, 100)).ensemble, plane
    )
    for tree_count in (2, 4, 10, 100):
        reference = ReferenceModel(problem, family, **make_params(family, tree_count))
        assert_raster_matches(problem, plane, rasterizer, reference, tree_count)


@pytest.mark.parametrize("learning_rate", [1e-6, 2.0])
@pytest.mark.parametrize("kind", ["binary", "multiclass"])
def test_raster_matches_reference_at_near_ties(kind, learning_rate):
    problem, params = make_problem(kind), {"learning_rate": learning_rate, "n_estimators": 200}
    plane = make_plane(problem, "a", "b", pixel_count=100)
    rasterizer = DecisionRasterizer(ec.fit(problem, "xgboost", **params).ensemble, plane)
    assert_raster_matches(
        problem, plane, rasterizer, ReferenceModel(problem, "xgboost", **params), 200
    )


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    case=st.sampled_from(CASES),
    seed=st.integers(0, 1000),
    depth=st.integers(2, 9),
    tree_count=st.integers(1, 8),
    missing_fraction=st.sampled_from([0, 0.3]),
    axes=st.permutations(["a", "b", "c", "colour"]),
    is_one_axis=st.booleans(),
)
def test_random_model_rasters_and_votes_match_reference(
    case, seed, depth, tree_count, missing_fraction, axes, is_one_axis
):
    family, kind = case
    problem = make_problem(kind, seed=seed, row_count=70, missing_fraction=missing_fraction)
    parameters = make_params(family, tree_count, max_depth=depth, random_state=seed)
    model, reference = (
        ec.fit(problem, family, **parameters),
        ReferenceModel(problem, family, **parameters),
    )
    assert_same_predictions(model, reference, problem.table.frame)
    sample_index = seed % len(problem.rows)
    fixed_values = problem.feature_values[sample_index]
    plane = make_plane(
        problem, axes[0], None if is_one_axis else axes[1], fixed_values, pixel_count=40
    )
    rasterizer = DecisionRasterizer(model.ensemble, plane)
    assert_raster_matches(problem, plane, rasterizer, reference, tree_count)

    first_tree = model.ensemble.trees[0]
    leaves = first_tree.apply(reference.encode_features(make_pixel_frame(problem, plane)))
    tree_raster, values = rasterizer.rasterize_tree(0), first_tree.value[leaves]
    expected = values.argmax(axis=1) if values.shape[1] > 1 else values[:, 0]
    assert (tree_raster.expand_to_pixels(tree_raster.prediction).ravel() == expected).all()
    boxes = compute_node_boxes(first_tree, leaves[0], plane)
    areas = (boxes[:, 2] - boxes[:, 1]) * (boxes[:, 4] - boxes[:, 3])
    assert areas.sum() == (leaves == leaves[0]).sum()

    (predicted,) = reference.predict(problem.table.frame.iloc[[problem.rows[sample_index]]])
    for votes in (
        compute_votes(model, fixed_values, sample_index),
        compute_votes(model, fixed_values),
    ):
        if problem.classes:
            assert problem.classes[votes.prediction] == predicted
        else:
            assert votes.prediction == pytest.approx(predicted, abs=1e-5)


@pytest.mark.parametrize("family", ["bagging", "random_forest"])
def test_votes_and_oob_flags_match_reference_trees(family):
    problem = make_problem("multiclass")
    model, reference = (
        ec.fit(problem, family, n_estimators=9),
        ReferenceModel(problem, family, n_estimators=9),
    )
    votes, row = (
        compute_votes(model, problem.feature_values[3], 3),
        reference.encode_features(problem.train)[[3]],
    )
    reference_trees = reference.estimator.estimators_
    assert votes.tree_classes.tolist() == [
        int(member.predict(row)[0]) for member in reference_trees
    ]
    assert votes.is_out_of_bag.tolist() == [
        3 not in bag for bag in reference.estimator.estimators_samples_
    ]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("kept_classes", ["bcd", "ad"])
def test_predictions_match_reference_with_classes_absent_from_training(family, kept_classes):
    full_problem = make_problem("multiclass")
    is_kept = full_problem.table.frame.y.isin(list(kept_classes)).to_numpy()
    problem = full_problem.with_split(np.flatnonzero(is_kept), np.flatnonzero(~is_kept))
    parameters = make_params(family, 6)
    model = ec.fit(problem, family, **parameters)
    assert_same_predictions(
        model, ReferenceModel(problem, family, **parameters), problem.table.frame
    )
    assert model.validation_score == 0


@pytest.mark.parametrize("family", FAMILIES)
def test_single_training_class_is_always_predicted(family):
    full_problem = make_problem("multiclass")
    is_kept = (full_problem.table.frame.y == "c").to_numpy()
    problem = full_problem.with_split(np.flatnonzero(is_kept), np.flatnonzero(~is_kept))
    model = ec.fit(problem, family, **make_params(family, 3))
    assert set(model.predict(problem.validation)) == {"c"}
    assert model.predict_proba(problem.validation)[0].tolist() == [0, 0, 1, 0]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("labels", [(10, -3), (0.5, 2.5), ("é", "None"), ("True", "False")])
def test_labels_round_trip_and_missing_targets_are_dropped(family, labels):
    lines = [f"{i % 10 + 0.5},{labels[i % 10 > 4]}" for i in range(100)]
    table = ec.read_table("\n".join(["size,kind", *lines, "3.5,"]).encode())
    problem = ec.make_problem(table, "kind")
    assert "Left out 1 row with no value for kind." in problem.notes
    predicted = ec.fit(problem, family).predict(pd.DataFrame({"size": [0.5, 9.5]})).tolist()
    assert repr(predicted) == repr(list(labels))


@pytest.mark.parametrize("family", ["decision_tree", "random_forest", "xgboost"])
def test_tiny_target_is_predicted_in_original_units(family):
    table = make_table("regression")
    unscaled = ec.make_problem(table, "y")
    tiny = ec.make_problem(ec.read_table(table.frame.assign(y=table.frame.y * 2.0**-40)), "y")
    expected = ReferenceModel(unscaled, family, max_depth=2).predict(unscaled.validation) * 2.0**-40
    predicted = ec.fit(tiny, family, max_depth=2).predict(tiny.validation)
    np.testing.assert_allclose(predicted, expected, rtol=1e-5)


def test_integer_and_float_max_samples_are_distinct_fits():
    problem = make_problem("binary")
    sample_counts = [
        ec.fit(problem, "bagging", max_samples=n).ensemble.in_bag_counts[0].sum() for n in (1, 1.0)
    ]
    assert sample_counts == [1, problem.n_train]


def test_heart_lab_reproduces_published_scores():
    CACHE.clear()
    problem = ec.make_problem(ec.load_dataset("heart"), "HeartDisease", seed=55, stratify=False)
    assert (len(problem.train), len(problem.validation), problem.X.shape[1]) == (734, 184, 20)
    assert round(problem.train.HeartDisease.mean(), 4) == 0.5518
    boosting = {"n_estimators": 500, "learning_rate": 0.1, "early_stopping_rounds": 10}
    for family, parameters, published_scores in (
        ("decision_tree", {"max_depth": 4, "min_samples_split": 50}, [0.8665, 0.8696]),
        ("random_forest", {"max_depth": 16, "min_samples_split": 10}, [0.9305, 0.8913]),
        ("xgboost", boosting, [0.9319, 0.8533]),
    ):
        model = ec.fit(problem, family, random_state=55, **parameters)
        splits = problem.train, problem.validation
        scores = [(model.predict(rows) == rows.HeartDisease).mean() for rows in splits]
        assert np.round(scores, 4).tolist() == published_scores
        assert [model.train_score, model.validation_score] == scores
    assert (model.best_round, model.fitted_round_count, model.fit.fitted.n_fitted) == (17, 28, 587)


@pytest.mark.parametrize(
    ("family", "parameters", "expected_message"),
    [
        ("forest", {}, "Choose from decision_tree"),
        ("random_forest", {"depth": 3}, "has no parameter depth"),
        ("random_forest", {"max_depth": 0}, "max_depth must be a whole number from 1 up"),
        ("xgboost", {"subsample": 2.0}, "subsample must be a fraction"),
        ("xgboost", {"learning_rate": 10}, "diverged: its leaf values grew each round"),
        ("xgboost", {"gamma": 1e-300}, "gamma is too near 0"),
        ("bagging", {"max_samples": 999, "bootstrap": False}, "cannot be sampled from 128"),
        ("adaboost", {}, "not offered for regression"),
    ],
)
def test_invalid_fit_arguments_raise_descriptive_errors(family, parameters, expected_message):
    with pytest.raises(ec.InputError, match=expected_message):
        ec.fit(make_problem("regression"), family, **parameters)
