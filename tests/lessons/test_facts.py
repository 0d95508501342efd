"""Evaluation, formatting and documentation of lesson facts."""

import re
from contextlib import suppress

import pytest
from sklearn.tree import DecisionTreeClassifier

from ensemble_core.config import APP_DIR
from ensemble_core.errors import InputError
from ensemble_core.lessons.facts import FACTS
from ensemble_core.lessons.grading import make_fact_evaluator
from ensemble_core.lessons.lesson import serialize_settings
from pages.shell.lesson_state import make_lesson_context


def test_facts_match_scikit_learn():
    facts = make_fact_evaluator(
        {"now": {"data": "heart", "model": "decision_tree", "max_depth": "5"}}, make_lesson_context
    )
    problem = facts.get_context("now").problem
    X, y = problem.X[: problem.n_train], problem.y[: problem.n_train]
    tree = DecisionTreeClassifier(max_depth=5, random_state=55).fit(X, y)
    expected = f"{tree.get_n_leaves()} {tree.score(X, y):.4f} {X.shape[1]}"
    assert facts.fill_placeholders("{now.leaves} {now.train} {now.columns}") == expected
    assert facts.is_satisfied(f"now.leaves == {tree.get_n_leaves()}")
    assert not facts.is_satisfied("now.leaves >= now.leaves + 1")


@pytest.mark.parametrize("family", ["decision_tree", "bagging", "adaboost", "xgboost"])
@pytest.mark.parametrize("data", ["animals", "penguins", "cosine"])
def test_every_fact_returns_text_or_raises_input_error(family, data):
    settings = {"data": data, "model": family, "n_estimators": 3, "compare_repeats": 2}
    settings |= {"round": 1, "resample_rows": 5, "curve_fits": 2}
    facts = make_fact_evaluator({"now": serialize_settings(settings)}, make_lesson_context)
    problem = facts.get_context("now").problem
    arguments_by_kind = {
        "feature": problem.encoding.names[0],
        "class": (*problem.class_names, "A")[0],
    }
    arguments_by_kind |= {"kind": "trees", "model": "sidebar", "pair of models": "sidebar baseline"}
    texts = []
    for name, fact in FACTS.items():
        with suppress(InputError):
            texts.append(
                facts.fill_placeholders(
                    f"{{now.{name}[{arguments_by_kind.get(fact.argument_kind)}]}}".replace(
                        "[None]", ""
                    )
                )
            )
    assert len(texts) > 20
    assert not {"", "nan", "nan%"} & set(texts)


def test_comparison_descriptions_use_model_labels():
    facts = make_fact_evaluator(
        {"now": {"n_estimators": "3", "compare_repeats": "2"}}, make_lesson_context
    )
    assert facts.describe_comparison("now.model == 'random_forest'") == "Model: Random forest"
    assert facts.is_satisfied("now.model == 'Random forest'")
    assert (
        facts.describe_comparison("now.model == 'xgboost'")
        == "Model: Random forest, expected XGBoost"
    )
    assert facts.describe_comparison("now.mean[decision_tree] > 0").startswith(
        "mean score of Decision tree 0"
    )


def test_documentation_lists_every_fact():
    documentation = (APP_DIR / "docs" / "lessons.md").read_text(encoding="utf-8")
    assert [name for name in FACTS if not re.search(rf"`{name}(\[[^`]+\])?`", documentation)] == []
