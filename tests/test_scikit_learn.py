"""The estimators keep scikit-learn's conventions, and work in its tools."""

import numpy as np
import pytest
from families import all_families
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import bayesrule as br

CHECKED = [family for family in all_families() if family.failing_checks is not None]


@pytest.mark.parametrize("family", CHECKED, ids=lambda family: family.name)
def test_check_estimator(family, either_backend):
    results = check_estimator(
        family.make(), expected_failed_checks=family.failing_checks, on_skip=None, on_fail=None
    )
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_a_search_over_a_pipeline_minimises_cost():
    X, y = load_breast_cancer(return_X_y=True)
    clf = br.GaussianClassifier(rule=br.DecisionRule([[0, 10], [1, 0]]))
    grid = {"gaussianclassifier__covariance": ["full", "tied", "tied-spherical"]}
    folds = [(np.arange(300), np.arange(300, len(y)))]
    pipeline = make_pipeline(StandardScaler(), clf)
    search = GridSearchCV(pipeline, grid, scoring=br.cost_scorer, cv=folds).fit(X, y)
    costs = []
    for parameters in search.cv_results_["params"]:
        predicted = pipeline.set_params(**parameters).fit(X[:300], y[:300]).predict(X[300:])
        costs.append(np.mean((predicted != y[300:]) * np.where(y[300:] == 0, 10, 1)))
    np.testing.assert_allclose(-search.cv_results_["mean_test_score"], costs)
    assert search.best_index_ == np.argmin(costs)
    assert br.evaluate(search, X, y).error == np.mean(search.predict(X) != y)
