"""The search against brute force, on shapes that take the tree and shapes that take the scan."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import nan_euclidean_distances

import bayesrule as br

METRICS = ["euclidean", "manhattan", "cosine"]


def neighbours(X, queries, k, metric="euclidean", **parameters):
    return br.KNNDensity(k, metric, **parameters).fit(X).kneighbors(queries)


def check(X, queries, k, metric="euclidean"):
    distances, indices = neighbours(X, queries, k, metric)
    every = cdist(queries, X, "cityblock" if metric == "manhattan" else metric)
    close = {"rtol": 1e-13, "atol": 1e-14 * (metric == "cosine")}
    assert_allclose(distances, np.sort(every, axis=1)[:, :k], **close)
    assert_allclose(distances, np.take_along_axis(every, indices, 1), **close)
    assert all(len(set(row)) == k for row in indices.tolist())


def cloud(kind, n, d, rng):
    X = rng.normal(size=(n, d))
    return {
        "normal": X,
        "offset": X + 1e9,
        "tiny": X * 1e-100,
        "vast": X * 1e100,
        "grid": np.round(X) + 5,
        "duplicates": X[rng.integers(n // 20 + 1, size=n)],
        "far clusters": X + 1e7 * rng.integers(3, size=(n, 1)),
        "outliers": X * np.where(rng.random((n, 1)) < 0.01, 1e40, 1),
        "sorted": np.cumsum(X + 1, axis=0),
        "float32": (X + 1e4).astype(np.float32),
    }[kind]


KINDS = ["normal", "offset", "tiny", "vast", "grid", "duplicates"]
KINDS += ["far clusters", "outliers", "sorted", "float32"]


@given(
    kind=st.sampled_from(KINDS),
    n=st.integers(1, 700),
    d=st.sampled_from([1, 2, 3, 7, 20, 70]),
    k=st.integers(1, 40),
    metric=st.sampled_from(METRICS),
    seed=st.integers(0, 99),
)
def test_any_small_data(backend, kind, n, d, k, metric, seed):
    X = cloud(kind, n + 9, d, np.random.default_rng(seed))
    check(X[:n], X[-15:], min(k, n), metric)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("d", [3, 24])
def test_large_data(backend, kind, d):
    X = cloud(kind, 9000, d, np.random.default_rng(0))
    for metric in METRICS[:2]:
        check(X[:-7], X[-19:], 7, metric)


@pytest.mark.parametrize("metric", METRICS)
def test_middling_columns(backend, metric):
    X = np.random.default_rng(0).normal(size=(100_030, 8))
    check(X[:100_000], X[100_000:] * np.linspace(0.1, 3, 30)[:, None], 10, metric)


@pytest.mark.parametrize("metric", METRICS[:2])
def test_neighbours_far_beyond_the_bulk(backend, metric):
    rng = np.random.default_rng(0)
    ray = np.geomspace(1, 300, 40)[:, None] * np.eye(30)[0]
    queries = np.geomspace(1, 300, 200)[:, None] * np.eye(30)[0]
    check(np.vstack([rng.normal(size=(20_000, 30)), ray]), queries, 3, metric)


@pytest.mark.parametrize("metric", METRICS)
def test_thousand_columns(backend, metric):
    X = np.random.default_rng(0).normal(size=(620, 1000))
    check(X[:600], X[595:], 5, metric)


@pytest.mark.parametrize("d", [2, 30])
@pytest.mark.parametrize("k", [129, 900, 3000])
def test_many_neighbours(either_backend, d, k):
    X = np.random.default_rng(0).normal(size=(3005, d))
    check(X[:3000], X[3000:], k)


@pytest.mark.parametrize("far", [1e3, 1e8, 1e30, 1e120])
def test_far_queries(backend, far):
    X = np.random.default_rng(0).normal(size=(3005, 30))
    check(X[:3000], X[3000:] * far, 4)


def test_distances_that_rounding_cannot_order(backend):
    rng = np.random.default_rng(0)
    X, queries = rng.normal(size=(4000, 40)), rng.normal(size=(10, 40))
    steps = rng.normal(size=(10, 30, 40))
    steps *= (1 + 1e-9 * rng.random((10, 30, 1))) / np.linalg.norm(steps, axis=2, keepdims=True)
    check(np.vstack([X, *(queries[:, None] + steps)]), queries, 5)


@pytest.mark.parametrize("d", [2, 24])
def test_ties_go_by_position(backend, d):
    X = np.random.default_rng(0).integers(2, size=(5000, d))
    expected = np.argsort(cdist(X[:20], X), axis=1, kind="stable")[:, :6]
    assert_array_equal(neighbours(X, X[:20], 6)[1], expected)


@pytest.mark.parametrize("batch", [1, 10_000])
def test_float32_offset(backend, batch):
    X = np.float32([[0], [3], [100]]) + np.float32(1e5)
    distances, indices = neighbours(X, np.repeat(X[1:2], batch, axis=0), 3)
    assert_array_equal(distances, [[0, 3, 97]] * batch)
    assert_array_equal(indices, [[1, 0, 2]] * batch)


@pytest.mark.parametrize("d", [3, 40])
def test_neither_threads_nor_batch_change_a_bit(native, d):
    rng = np.random.default_rng(0)
    X, y, weights = (
        rng.integers(3, size=(30_000, d)),
        rng.integers(3, size=30_000),
        rng.random(30_000),
    )
    queries = rng.integers(3, size=(200, d))
    one, many = (br.KNNClassifier(n_jobs=n).fit(X, y, weights) for n in (1, 4))
    expected = one.log_likelihood(queries)
    assert_array_equal(many.log_likelihood(queries), expected)
    assert_array_equal(many.log_likelihood(queries[7:8]), expected[7:8])
    assert_array_equal(many.kneighbors(queries[:3]), np.array(one.kneighbors(queries))[:, :3])


@pytest.mark.parametrize("d", [4, 25])
@pytest.mark.parametrize("gappy_rows", [0, 0.3, 1])
def test_gaps(backend, d, gappy_rows):
    rng = np.random.default_rng(0)
    X, queries = rng.normal(size=(3000, d)), rng.normal(size=(30, d))
    X[(rng.random(X.shape) < 0.3) & (rng.random((3000, 1)) < gappy_rows)] = np.nan
    queries[10:, 1:][rng.random((20, d - 1)) < 0.4] = np.nan
    expected = np.sort(nan_euclidean_distances(queries, X), axis=1)[:, :5]
    assert_allclose(neighbours(X, queries, 5)[0], expected, atol=1e-7)


def test_gaps_under_the_other_metrics(backend):
    X, query = [[1, np.nan, 0], [3, 4, 5], [np.nan, np.nan, 2], [0, 0, 1]], [[1, 1, np.nan]]
    distances, indices = neighbours(X, query, 4, "manhattan")
    assert_array_equal(distances, [[0, 3, 7.5, np.inf]])
    assert_array_equal(indices, [[0, 3, 1, -1]])
    distances, indices = neighbours(X, query, 4, "cosine")
    assert_allclose(distances, [[0, 1 - 7 / 50**0.5, 1, np.inf]], atol=1e-15)
    assert_array_equal(indices, [[0, 1, 3, -1]])


def test_a_zero_vector_is_at_right_angles_to_all(backend):
    distances, _ = neighbours([[0, 0], [1, 0], [-1, 1e-9]], [[0, 0], [2, 0]], 3, "cosine")
    assert_allclose(distances, [[1, 1, 1], [0, 1, 2]])


def test_ignored_columns_and_weightless_rows(backend):
    fitted = br.KNNDensity(2).fit([[9, 9], [0, 1], [3, 1], [7, 1]], sample_weight=[0, 1, 5, 1])
    assert fitted.ignored_features_ == [1]
    for _ in range(2):
        assert_array_equal(fitted.kneighbors([[3, 5]]), [[[4, 5]], [[2, 1]]])


def test_scaled_distances(backend):
    X = np.random.default_rng(0).normal(size=(200, 3)) * [1e-3, 1, 1e5]
    expected = np.sort(cdist(X[:9], X, "seuclidean", V=X.var(axis=0)), axis=1)[:, :4]
    assert_allclose(neighbours(X, X[:9], 4, scale=True)[0], expected)


@pytest.mark.parametrize("cell", [np.inf, 1e160])
def test_a_query_too_large_is_named(backend, cell):
    with pytest.raises(ValueError, match=r"row 1 .* column 0"):
        neighbours([[0, 1], [1, 0]], [[0, 0], [cell, 0]], 1)


def test_empty_batch(backend):
    distances, indices = neighbours([[0, 1], [1, 0]], np.empty((0, 2)), 2)
    assert distances.shape == indices.shape == (0, 2)
