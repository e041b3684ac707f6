"""The kNN classifier and density: votes, volumes, the choice of k and published results."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import bayesrule as br


def blobs(n=300, d=3, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.choice(3, n, p=[0.5, 0.3, 0.2])
    return rng.normal(size=(n, d)) + y[:, None], y


def shared_votes(X, y, query, k):
    distances = ((X - query) ** 2).sum(axis=1)
    radius = np.sort(distances)[k - 1]
    inside, tied = distances < radius, distances == radius
    return np.bincount(y, inside + tied * (k - inside.sum()) / tied.sum()) / k


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_scikit_learn_agrees(backend, metric, weights):
    (X, y), queries = blobs(), blobs(seed=1)[0]
    ours = br.KNNClassifier(4, weights, metric).fit(X, y)
    theirs = KNeighborsClassifier(4, weights=weights, metric=metric).fit(X, y)
    assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries), atol=1e-9)
    assert_array_equal(ours.predict(queries), theirs.predict(queries))


@pytest.mark.parametrize("step", [1, 0.1])
@pytest.mark.parametrize("scale", [False, True])
def test_order_of_rows_on_a_grid(backend, step, scale):
    rng = np.random.default_rng(0)
    X, y, order = rng.integers(4, size=(600, 3)), rng.integers(3, size=600), rng.permutation(600)
    queries = rng.integers(-1, 6, size=(50, 3))
    first, second = (
        br.KNNClassifier(scale=scale).fit(X[rows] * step, y[rows]).predict_proba(queries * step)
        for rows in (slice(None), order)
    )
    assert_allclose(first, second, atol=1e-14)
    if not scale:
        assert_allclose(first, [shared_votes(X, y, query, 5) for query in queries], atol=1e-14)


@pytest.mark.parametrize("d", [2, 30])
@pytest.mark.parametrize("k", [1, 7, 200])
def test_weights_are_copies(backend, d, k):
    (X, y), queries = blobs(2500, d), blobs(20, d, seed=1)[0]
    copies = np.random.default_rng(0).integers(4, size=len(X))
    weighted = br.KNNClassifier(k, "distance").fit(X, y, copies)
    repeated = br.KNNClassifier(k, "distance").fit(X.repeat(copies, 0), y.repeat(copies))
    assert_allclose(weighted.log_likelihood(queries), repeated.log_likelihood(queries))


def test_fractional_weights_reach_further(backend):
    X, y = np.arange(60.0)[:, None], np.arange(60) >= 12
    fitted = br.KNNClassifier(2).fit(X, y, np.full(60, 0.1))
    assert_allclose(fitted.predict_proba([[0]]), [[0.6, 0.4]])


def test_copies_of_the_query_take_every_distance_vote(backend):
    fitted = br.KNNClassifier(4, "distance").fit([[0], [0], [0], [1], [9]], [0, 0, 1, 2, 2])
    assert_allclose(fitted.predict_proba([[0]]), [[2 / 3, 1 / 3, 0]])


def test_pseudo_votes_priors_and_losses(backend):
    X, y = [[0], [1], [2], [10], [11], [12]], list("aabbbb")
    assert_allclose(br.KNNClassifier(2, alpha=1).fit(X, y).predict_proba([[0]]), [[0.75, 0.25]])
    assert_allclose(
        br.KNNClassifier(3, priors="uniform").fit(X, y).predict_proba([[0]]), [[0.8, 0.2]]
    )
    rule = br.DecisionRule({"a": {"b": 1}, "b": {"a": 3}})
    assert br.KNNClassifier(3, rule=rule).fit(X, y).predict([[0]]) == "b"


def test_likelihood_is_votes_over_rows_and_volume(backend):
    fitted = br.KNNClassifier(3).fit([[0], [1], [2], [10], [11]], list("aabbb"))
    assert_allclose(np.exp(fitted.log_likelihood([[0]])), [[2 / (2 * 4), 1 / (3 * 4)]])


@pytest.mark.parametrize(
    ("metric", "volume"),
    [
        ("euclidean", lambda r: 4 / 3 * np.pi * r**3),
        ("manhattan", lambda r: 4 / 3 * r**3),
        ("cosine", lambda r: 2 * np.pi * r),
    ],
)
def test_density(backend, metric, volume):
    X, queries = blobs()[0], blobs(20, seed=1)[0]
    radii = np.sort(cdist(queries, X, metric.replace("manhattan", "cityblock")), axis=1)[:, 9]
    found = br.KNNDensity(metric=metric).fit(X).score_samples(queries)
    assert_allclose(found, np.log(10 / (300 * volume(radii))))


def test_density_keeps_its_units_and_skips_gaps(backend):
    X = blobs()[0]
    fitted, stretched = (br.KNNDensity(scale=True).fit(each) for each in (X, X * [2, 1, 5]))
    assert_allclose(stretched.score_samples(X * [2, 1, 5]), fitted.score_samples(X) - np.log(10))
    marginal = br.KNNDensity(scale=True).fit(X[:, :2]).score_samples(X[:, :2])
    assert_allclose(fitted.score_samples(X * [1, 1, np.nan]), marginal)


def test_duplicates_and_one_row_give_finite_densities(backend):
    assert np.isfinite(br.KNNDensity(2).fit([[0], [0], [1]]).score_samples([[0]])).all()
    assert_allclose(br.KNNDensity(1).fit([[3]]).score_samples([[5]]), np.log(1 / 4))


def test_rows_that_share_no_cell_are_not_neighbours(backend):
    X = [[0, np.nan, 1], [1, np.nan, 0], [np.nan, 0, np.nan], [np.nan, 1, np.nan]]
    fitted = br.KNNClassifier(3).fit(X, list("abbb"))
    assert_allclose(fitted.predict_proba([[0, np.nan, np.nan]]), [[0.5, 0.5]])
    assert_allclose(fitted.predict_proba([[np.nan] * 3]), [[0.25, 0.75]])


def test_cv_has_the_least_leave_one_out_error(either_backend):
    X, y = blobs(60, 2)
    y = y > 0
    k = br.KNNClassifier("cv").fit(X, y).n_neighbors_

    def accuracy(k):
        def scorer(model, X, y):
            return np.sign(model.predict_proba(X)[0, int(y[0])] - 0.5) / 2 + 0.5

        return cross_val_score(
            KNeighborsClassifier(k), X, y, cv=LeaveOneOut(), scoring=scorer
        ).mean()

    assert accuracy(k) >= max(map(accuracy, [1, 3, 8, 15, 31])) - 1e-12


def test_cv_on_a_subsample_ignores_order_and_copies(either_backend):
    X, y = blobs(4500, 2)
    copies = np.random.default_rng(0).integers(1, 3, size=len(X))
    weighted = br.KNNClassifier("cv").fit(X, y, copies)
    repeated = br.KNNClassifier("cv").fit(X.repeat(copies, 0)[::-1], y.repeat(copies)[::-1])
    assert weighted.n_neighbors_ == repeated.n_neighbors_


@pytest.mark.parametrize(
    ("parameters", "weights", "message"),
    [
        ({"n_neighbors": 4}, None, "n_neighbors=4 is more than the number of training rows"),
        ({"n_neighbors": 2}, [0.5, 0.25, 0.25], "scale sample_weight"),
        ({"n_neighbors": 0}, None, "n_neighbors must be an integer"),
        ({"n_neighbors": 1.5}, None, "n_neighbors must be an integer"),
        ({"n_neighbors": "auto"}, None, "n_neighbors"),
        ({"metric": "minkowski"}, None, "metric must be one of"),
        ({"weights": None}, None, "weights must be one of"),
        ({"scale": "yes"}, None, "scale must be one of"),
        ({"alpha": -1}, None, "alpha must be"),
    ],
)
def test_bad_parameters(parameters, weights, message):
    with pytest.raises(ValueError, match=message):
        br.KNNClassifier(**parameters).fit([[0], [1], [2]], [0, 1, 1], weights)


def test_asking_for_too_many_neighbours():
    with pytest.raises(ValueError, match="n_neighbors=3 is more than"):
        br.KNNDensity(1).fit([[0], [1]]).kneighbors([[0]], 3)


@pytest.mark.parametrize(("k", "accuracy"), [(1, 0.9774), (3, 0.9780)])
def test_pendigits(either_backend, data, k, accuracy):
    table = pd.read_csv(data / "pendigits.csv.gz").to_numpy()
    X, y = table[:, :-1], table[:, -1]
    found = br.KNNClassifier(k).fit(X[:7494], y[:7494]).score(X[7494:], y[7494:])
    assert found == pytest.approx(accuracy, abs=6e-4)
