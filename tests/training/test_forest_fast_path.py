"""The forest fast path builds the same trees as scikit-learn's `fit`."""

import numpy as np
import pytest
from sklearn import ensemble

from ensemble_core.training import forest_fast_path
from ensemble_core.training.fit_adapter import TrainingSet
from ensemble_core.training.from_sklearn import grow_bagged

PARAMETER_SETS = [
    {},
    {"max_depth": 3, "max_features": 0.5, "min_samples_leaf": 4},
    {"bootstrap": True, "max_samples": 0.3, "min_samples_split": 9, "max_features": "log2"},
    {"bootstrap": False, "max_features": None},
]


def make_training_set(n_classes, missing_fraction):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 5)).round(1).astype(np.float32)
    signal = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=90)
    X[rng.random(X.shape) < missing_fraction] = np.nan
    # Class 1 is absent, as it can be from a fold.
    y = np.array([0, 2, 3])[np.digitize(signal, [-0.5, 0.5])] if n_classes else signal
    return TrainingSet(X, y, n_classes)


@pytest.mark.parametrize("forest_name", ["RandomForest", "ExtraTrees"])
@pytest.mark.parametrize("n_classes", [0, 4])
@pytest.mark.parametrize("missing_fraction", [0, 0.1])
@pytest.mark.parametrize("params", PARAMETER_SETS)
def test_fast_path_trees_and_bootstrap_samples_match_sklearn(
    forest_name, n_classes, missing_fraction, params
):
    data = make_training_set(n_classes, missing_fraction)
    forest_class = getattr(ensemble, forest_name + ("Classifier" if n_classes else "Regressor"))
    if "max_depth" in params:
        params = params | {"criterion": "entropy" if n_classes else "absolute_error"}
    actual = forest_fast_path.try_fast_fit(forest_class(12, random_state=7, **params), data)
    forest = forest_class(12, random_state=7, **params).fit(data.X, data.y)
    expected_trees = zip(forest.estimators_, forest.estimators_samples_, strict=True)
    for (nodes, sample_indices), (tree, expected_indices) in zip(
        actual, expected_trees, strict=True
    ):
        for name in ("children_left", "feature", "threshold", "value", "impurity"):
            assert np.array_equal(getattr(nodes, name), getattr(tree.tree_, name))
        assert (
            np.array_equal(sample_indices, expected_indices)
            if forest.bootstrap
            else sample_indices is None
        )


@pytest.mark.parametrize("attribute_name", ["_INT32_MAX", "_tree"])
def test_fit_falls_back_to_sklearn_when_internals_change(monkeypatch, attribute_name):
    monkeypatch.setattr(forest_fast_path, attribute_name, 1000)
    data, forest = make_training_set(4, 0), ensemble.RandomForestClassifier(12, random_state=7)
    assert forest_fast_path.try_fast_fit(forest, data) is None
    fitted_ensemble = grow_bagged(forest, data).ensemble
    expected = ensemble.RandomForestClassifier(12, random_state=7).fit(data.X, data.y)
    probabilities = fitted_ensemble.compute_probabilities(
        fitted_ensemble.compute_summed_outputs(fitted_ensemble.apply(data.X))
    )
    assert np.array_equal(probabilities[:, [0, 2, 3]], expected.predict_proba(data.X))
