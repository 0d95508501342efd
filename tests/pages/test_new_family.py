"""The `ModelFamily` example in docs/architecture.md is sufficient to add a model family."""

import re

import numpy as np
import pytest
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

import ensemble_core as ec
from ensemble_core.config import APP_DIR, DATA_DIR
from ensemble_core.training import families

CASES = [
    ("heart", "HeartDisease", ExtraTreeClassifier),
    ("diabetes", "progression", ExtraTreeRegressor),
]


@pytest.fixture
def family(monkeypatch):
    markdown = (APP_DIR / "docs" / "architecture.md").read_text(encoding="utf-8")
    [snippet] = re.findall(r"```python\n(ModelFamily\(.*?)```", markdown, re.DOTALL)
    new_family = eval(snippet, dict(vars(families)))
    monkeypatch.setitem(families.FAMILIES, new_family.name, new_family)
    return new_family


@pytest.mark.parametrize(("data", "target", "estimator_class"), CASES)
def test_new_family_fit_and_exported_script_match_sklearn(
    family, data, target, estimator_class, monkeypatch
):
    problem = ec.make_problem(ec.load_dataset(data), target)
    model, train_count = ec.fit(problem, family.name, max_depth=5), problem.n_train
    reference_estimator = estimator_class(max_depth=5, random_state=0).fit(
        problem.X[:train_count], problem.y[:train_count]
    )
    expected = reference_estimator.predict(problem.X[train_count:])
    np.testing.assert_array_equal(model.predict(problem.validation), expected)

    monkeypatch.chdir(DATA_DIR)
    namespace = {}
    exec(ec.export_script(model), namespace)
    assert type(namespace["model"]) is estimator_class
    np.testing.assert_array_equal(
        namespace["model"].predict(namespace["encode"](namespace["validation"])), expected
    )


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_new_family_defaults_match_sklearn(family, task):
    spec = families.make_spec(family.name, task)
    sklearn_defaults = type(spec.make_constructor().build())().get_params() | {"random_state": 0}
    assert spec.values == {name: sklearn_defaults[name] for name in spec.values}


@pytest.mark.parametrize("page", ["boundary", "votes", "tree", "sweeps"])
def test_new_family_is_selectable_and_renders(family, page, open_page):
    dashboard = open_page(page, model=family.name, max_depth=3)
    assert family.label in dashboard.app.get_by_key("control-model").options
    assert dashboard.view.spec.family is family
    assert dashboard.charts
    assert not dashboard.alerts
