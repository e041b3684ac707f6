"""Neighbour search and Parzen densities, build and query, beside their fastest peers."""

import os
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

import bayesrule as br

K = 10
CHECKED = 50  # queries, by brute force
TREES = ["SciPy", "pykdtree", "mlpack"]
SCANS = ["scikit-learn", "faiss"]

# The target, and the peers beside scikit-learn-intelex that can keep up at all.
SEARCHES = {
    (500_000, 3, 200_000): (2, TREES),
    (100_000, 8, 20_000): (2.5, [*TREES[:2], "faiss"]),
    (50_000, 16, 10_000): (4, SCANS),
    (50_000, 64, 5_000): (3, SCANS),
    "letter": (1, [*TREES[:2], *SCANS]),
    "shuttle": (1, [*TREES, *SCANS]),
    "embeddings": (1, SCANS),
}
DENSITIES = {(50_000, 2): 8, (50_000, 8): 6, (20_000, 32): 4}


@cache
def points_and_queries(work):
    rng = np.random.default_rng(0)
    if work == "embeddings":
        X = rng.normal(size=(200, 384))[rng.integers(200, size=52_000)]
        X += 2 * rng.normal(size=X.shape)
        return np.split(np.float32(X / np.linalg.norm(X, axis=1, keepdims=True)), [50_000])
    if isinstance(work, str):
        if not os.environ.get("BAYESRULE_DATA"):
            pytest.skip("BAYESRULE_DATA is not set")
        table = pd.read_csv(Path(os.environ["BAYESRULE_DATA"]) / f"{work}.csv.gz")
        X = np.ascontiguousarray(table.iloc[:, :-1], np.float64)
        return np.split(X, [len(X) * 3 // 4])
    n, d, n_queries = work
    return rng.normal(size=(n, d)), rng.normal(size=(n_queries, d))


def searcher(contender):
    """A function from points and queries to the indices of the K nearest."""
    if contender == "bayesrule":
        return lambda X, queries: br.KNNDensity(K).fit(X).kneighbors(queries)[1]
    if contender == "SciPy":
        return lambda X, queries: KDTree(X, balanced_tree=False).query(queries, K, workers=-1)[1]
    if contender == "pykdtree":
        tree = import_module("pykdtree.kdtree").KDTree
        return lambda X, queries: tree(X).query(queries, K)[1]
    if contender == "mlpack":
        knn = import_module("mlpack").knn
        return lambda X, queries: knn(k=K, reference=X.copy(), query=queries.copy())["neighbors"]
    if contender == "faiss":
        knn = import_module("faiss").knn
        return lambda X, queries: knn(queries, X, K)[1]
    package = "sklearn" if contender == "scikit-learn" else "sklearnex"
    model = import_module(f"{package}.neighbors").NearestNeighbors
    return lambda X, queries: model(n_neighbors=K, n_jobs=-1).fit(X).kneighbors(queries)[1]


@pytest.mark.parametrize(
    ("work", "contender"),
    [
        (work, contender)
        for work, (_, peers) in SEARCHES.items()
        for contender in ["bayesrule", "scikit-learn-intelex", *peers]
    ],
    ids=str,
)
def test_search(race, work, contender):
    (X, queries), search = points_and_queries(work), searcher(contender)
    name = f"{work}, " if isinstance(work, str) else ""
    found = race(
        f"Exact {K}-NN, {name}{len(X):,} x {X.shape[1]}, {len(queries):,} queries",
        contender,
        lambda: search(X, queries),
        target=SEARCHES[work][0],
    )
    distances = cdist(queries[:CHECKED], X)
    theirs = np.sort(np.take_along_axis(distances, found[:CHECKED].astype(int), 1), axis=1)
    nearest = np.sort(distances, axis=1)[:, :K]
    if contender == "bayesrule":
        np.testing.assert_allclose(theirs, nearest, rtol=1e-13)
    else:  # Some peers miss a few of the true neighbours.
        assert theirs.sum() == pytest.approx(nearest.sum(), rel=0.05)


def log_peak(d, h):
    return -d * np.log(h * np.sqrt(2 * np.pi))


def blocked_numpy(X, queries, h):
    X, queries = (X - X.mean(axis=0)) / h, (queries - X.mean(axis=0)) / h
    halves, scores = (X**2).sum(axis=1) / 2, []
    for block in np.split(queries, range(32, len(queries), 32)):
        logs = block @ X.T
        logs -= halves
        top = logs.max(axis=1)
        logs -= top[:, None]
        scores.append(
            np.log(np.exp(logs, out=logs).mean(axis=1)) + top - (block**2).sum(axis=1) / 2
        )
    return np.concatenate(scores) + log_peak(X.shape[1], h)


def mlpack_kde(X, queries, h):
    kde = import_module("mlpack").kde
    found = kde(reference=X.copy(), query=queries.copy(), bandwidth=h, rel_error=1e-10)
    return np.log(found["predictions"].ravel())


SCORERS = {
    "bayesrule": lambda X, queries, h: br.Parzen(h).fit(X).score_samples(queries),
    "blocked NumPy": blocked_numpy,
    "mlpack": mlpack_kde,
}


@pytest.mark.parametrize(
    ("n", "d", "contender"),
    # mlpack's tree prunes in few columns only.
    [(n, d, name) for n, d in DENSITIES for name in SCORERS if d == 2 or name != "mlpack"],
)
def test_parzen(race, n, d, contender):
    (X, queries), h = points_and_queries((n, d, 4000)), n ** (-1 / (d + 4))
    found = race(
        f"Parzen, {n:,} x {d}, 4,000 queries",
        contender,
        lambda: SCORERS[contender](X, queries, h),
        target=DENSITIES[n, d],
        flops=2 * n * 4000 * d * (d > 2),  # In two columns most pairs are pruned.
    )
    logs = -cdist(queries[:CHECKED], X, "sqeuclidean") / (2 * h * h)
    expected = logsumexp(logs, axis=1, b=1 / n) + log_peak(d, h)
    np.testing.assert_allclose(found[:CHECKED], expected, rtol=0, atol=1e-9)
