"""Stability under perturbation and bias-variance decomposition, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeRegressor

import ensemble_core as ec
from ensemble_core.execution.cache import CACHE, evict_namespace
from ensemble_core.experiments.variance import decomposition
from ensemble_core.experiments.variance.curves import (
    X_GRID,
    CosineSampling,
    compute_curve_mse,
    fit_polynomials,
    fit_trees,
)
from ensemble_core.experiments.variance.decomposition import (
    DEPTHS,
    decompose_by_depth,
    decompose_by_round_count,
    make_bootstrap_samples,
    make_cosine_samples,
)
from ensemble_core.experiments.variance.perturbations import (
    RowEdit,
    apply_edit,
    make_label_flip,
    resample_problem,
)
from ensemble_core.experiments.variance.stability import compute_root_gains, compute_stability
from ensemble_core.tables.roles import make_table_from_frame
from ensemble_core.training.families import make_spec
from ensemble_core.training.model import make_fit_job
from ensemble_core.trees.plane import make_plane

SEPALS = ["sepal length (cm)", "sepal width (cm)"]


@pytest.fixture(scope="module")
def iris():
    return ec.make_problem(ec.load_dataset("iris"), features=SEPALS)


@pytest.mark.parametrize("kind", ["flip", "move", "remove", "resample"])
def test_disagreement_matches_scikit_learn_on_perturbed_rows(iris, kind):
    X, y = iris.X[: iris.n_train].copy(), iris.y[: iris.n_train].copy()
    before = RandomForestClassifier(7, random_state=0).fit(X, y)
    if kind == "flip":
        perturbed, y[7] = apply_edit(iris, make_label_flip(iris, 7)), (y[7] + 1) % 3
    elif kind == "move":
        perturbed, X[7] = apply_edit(iris, RowEdit(7, np.array([7.5, 2.1]), y[7])), (7.5, 2.1)
    elif kind == "remove":
        perturbed, X, y = (
            apply_edit(iris, RowEdit(7, None, y[7])),
            np.delete(X, 7, 0),
            np.delete(y, 7),
        )
    else:
        perturbed = resample_problem(iris, 40, seed=1)
        assert len(set(perturbed.split.train)) < 40 and set(perturbed.split.train) < set(
            iris.split.train
        )
        X, y = perturbed.train[SEPALS].to_numpy(), iris.encoded_target[perturbed.split.train]
    after = RandomForestClassifier(7, random_state=0).fit(X, y)
    plane = make_plane(iris, *SEPALS, pixel_count=50)
    spec = make_spec("random_forest", iris.task, n_estimators=7)
    stability = compute_stability(iris, [iris, perturbed], spec, plane)
    pixels = plane.get_feature_values(*np.indices(plane.shape).reshape(2, -1))
    for disagreement, rows in (
        (stability.pixel_disagreement, pixels),
        (stability.row_disagreement, iris.X[iris.n_train :]),
    ):
        assert disagreement == pytest.approx(np.mean(before.predict(rows) != after.predict(rows)))
    assert stability.pixel_disagreement > 0


def test_edit_preserves_original_and_is_evicted_with_its_table():
    problem = ec.make_problem(ec.load_dataset("moons", size=31))
    X, y = problem.X.copy(), problem.y.copy()
    edits = [
        make_label_flip(problem, 0),
        make_label_flip(problem, 1),
        RowEdit(0, np.zeros(2), y[0]),
    ]
    perturbed_problems = [apply_edit(problem, edit) for edit in [*edits, RowEdit(0, None, y[0])]]
    assert len({problem.key, *(perturbed.key for perturbed in perturbed_problems)}) == 5
    np.testing.assert_array_equal(problem.feature_values.astype(np.float32), X)
    np.testing.assert_array_equal(problem.encoded_target[problem.rows], y)
    keys = [
        make_fit_job(perturbed, ec.fit(perturbed, "decision_tree").spec).key
        for perturbed in perturbed_problems
    ]
    assert all(CACHE.get_entry(key) for key in keys)
    evict_namespace(problem.table.digest)
    assert not any(CACHE.get_entry(key) for key in keys)


def test_editing_one_animal_swaps_published_gains():
    animals = ec.make_problem(ec.load_dataset("animals"), "animal", train_size=1.0)
    index = animals.find_sample_index(5)
    changed = apply_edit(animals, RowEdit(index, np.array([0.0, 1.0, 1.0]), animals.y[index]))
    assert compute_root_gains(animals, "entropy").round(2).tolist() == [0.28, 0.03, 0.12]
    assert compute_root_gains(changed, "entropy").round(2).tolist() == [0.12, 0.03, 0.28]


def test_polynomials_are_least_squares_fits_on_samples_covering_range():
    sampling = CosineSampling()
    fits, samples = fit_polynomials(sampling, 6), sampling.generate_samples()
    assert samples.shape == (30, 40, 2)
    assert set(samples[..., 0].ravel()) == set(sampling.generate_original()[:, 0])
    assert (samples[..., 0].max(axis=1) > 0.8).all()
    for sample, predictions in zip(samples[:3], fits.sample_predictions, strict=False):
        pipeline = make_pipeline(PolynomialFeatures(6), LinearRegression(tol=1e-12))
        pipeline.fit(sample[:, :1], sample[:, 1])
        np.testing.assert_allclose(predictions, pipeline.predict(X_GRID[:, None]), atol=1e-6)


def test_bagged_trees_have_lower_mse_than_single_tree():
    fits = fit_trees(CosineSampling(), None)
    assert (
        compute_curve_mse(fits.average)
        < compute_curve_mse(fits.original_prediction)
        < compute_curve_mse(fits.sample_predictions)
    )


def test_independent_samples_have_no_common_point():
    assert len(np.unique(CosineSampling(is_independent=True).generate_samples()[..., 0])) == 30 * 40


def test_decomposition_by_depth_matches_independent_calculation():
    samples = make_cosine_samples(40, 0.3, repeats=20)
    X, y = samples.problem.X, samples.problem.y
    components = decompose_by_depth(samples, make_spec("decision_tree", "regression"))
    for depth in (1, 3, None):
        trees = [
            DecisionTreeRegressor(max_depth=depth).fit(X[indices], y[indices])
            for indices in samples.train_indices
        ]
        predictions = np.array([tree.predict(X[samples.evaluation_indices]) for tree in trees])
        index, true_values = (
            DEPTHS.index(depth),
            np.cos(1.5 * np.pi * X[samples.evaluation_indices, 0].astype(float)),
        )
        assert components.variance[index] == pytest.approx(
            predictions.var(axis=0, ddof=1).mean(), rel=0.02
        )
        assert components.variance[index] + components.squared_bias[index] == pytest.approx(
            ((predictions - true_values) ** 2).mean()
        )
        assert components.mean_squared_error[index] == pytest.approx(
            ((predictions - y[samples.evaluation_indices]) ** 2).mean()
        )
    assert (
        components.squared_bias[0] > 10 * components.squared_bias[-1]
        and components.variance[-1] > components.variance[2]
    )


@pytest.mark.parametrize("family", ["random_forest", "xgboost"])
def test_bias_variance_and_noise_sum_to_error_on_new_points(family):
    samples, spec = (
        make_cosine_samples(40, 0.3, repeats=10),
        make_spec(family, "regression", n_estimators=20),
    )
    for components in (
        decompose_by_depth(samples, spec),
        by_count := decompose_by_round_count(samples, spec),
    ):
        # `rtol` allows for the sampling error of 1,000 noise values in the measured error.
        np.testing.assert_allclose(
            components.squared_bias + components.variance + 0.09,
            components.mean_squared_error,
            rtol=0.07,
        )
    decreasing_component = by_count.variance if family == "random_forest" else by_count.squared_bias
    assert decreasing_component[-1] < 0.7 * decreasing_component[0]


def test_decomposition_by_round_count_fits_once_per_repeat(iris, monkeypatch):
    fits, run_fit = [], decomposition.run_fit
    monkeypatch.setattr(decomposition, "run_fit", lambda *args: fits.append(args) or run_fit(*args))
    samples = make_bootstrap_samples(iris, repeats=10)
    components = decompose_by_round_count(
        samples, make_spec("random_forest", iris.task, n_estimators=5)
    )
    assert (len(fits), components.steps, components.noise_variance) == (10, (1, 2, 3, 5), None)
    probabilities = np.array(
        [
            RandomForestClassifier(3, random_state=seed)
            .fit(iris.X[indices], iris.y[indices])
            .predict_proba(iris.X[samples.evaluation_indices])
            for seed, indices in enumerate(samples.train_indices)
        ]
    )
    brier = (
        ((probabilities - np.eye(3)[iris.y[samples.evaluation_indices]]) ** 2).sum(axis=2).mean()
    )
    assert components.variance[2] == pytest.approx(
        probabilities.var(axis=0, ddof=1).sum(axis=1).mean()
    )
    assert components.variance[2] + components.squared_bias[2] == pytest.approx(brier)


def test_bootstrap_samples_hold_out_rows_when_validation_set_is_empty():
    animals = ec.make_problem(ec.load_dataset("animals"), "animal", train_size=1.0)
    samples = make_bootstrap_samples(animals, repeats=10)
    assert len(samples.evaluation_indices) and not set(samples.evaluation_indices) & set(
        samples.train_indices.ravel()
    )


def test_variance_is_invariant_to_large_target_offset():
    x = np.linspace(0, 1, 60)
    variances = []
    for offset in (0, 1e6):
        frame = pd.DataFrame({"x": x, "y": np.sin(9 * x) + offset})
        problem = ec.make_problem(make_table_from_frame(frame, "wave.csv"), "y", task="regression")
        samples, spec = (
            make_bootstrap_samples(problem, 10),
            make_spec("decision_tree", "regression"),
        )
        variances.append(decompose_by_depth(samples, spec).variance[0])
    assert variances[1] == pytest.approx(variances[0], rel=1e-6)
