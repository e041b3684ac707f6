"""Gaussian mixtures, beside scikit-learn and mlpack."""

from functools import cache

import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

import bayesrule as br

SHAPES = {(200_000, 4, 8): 15, (100_000, 16, 16): 15, (30_000, 64, 8): 8}
STEPS = 10

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: "x".join(map(str, shape))),
]


@cache
def table(n, d, k, distance):
    """Rows about k centres, which lie about ``distance`` standard deviations apart."""
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(k, d)) * distance / (2 * d) ** 0.5
    mixing = np.eye(d) + rng.normal(size=(d, d)) / (3 * d**0.5)
    return (centres[rng.integers(k, size=n)] + rng.normal(size=(n, d))) @ mixing, centres @ mixing


def title(work, n, d, k):
    return f"Mixture, {work}, {n:,} x {d}, {k} components"


@pytest.mark.parametrize("contender", ["bayesrule", "scikit-learn", "mlpack"])
def test_steps(race, shape, contender):
    """The components overlap, so every one has a share in every row: our slowest case."""
    n, d, k = shape
    X, centres = table(*shape, distance=3)
    work, spheres = title(f"{STEPS} EM steps", *shape), np.tile(np.eye(d), (k, 1, 1))
    start = {"max_iter": STEPS, "tol": 0, "means_init": centres, "weights_init": np.ones(k) / k}
    ours = br.GaussianMixture(k, estimate="ml", covariances_init=spheres, **start)
    if contender == "bayesrule":
        flops = STEPS * n * k * 2 * d * (d + 3)
        fitted = race(work, contender, lambda: ours.fit(X), target=SHAPES[shape], flops=flops)
        assert fitted.n_iter_ == STEPS
    elif contender == "scikit-learn":
        peer = GaussianMixture(
            k, reg_covar=0, precisions_init=spheres, init_params="random_from_data", **start
        )
        race(work, contender, lambda: peer.fit(X))
        np.testing.assert_allclose(ours.fit(X).means_, peer.means_, atol=1e-8)
    else:
        mlpack = pytest.importorskip("mlpack")
        # mlpack cannot be given a start, and counts its first likelihood as an iteration.
        options = {"max_iterations": STEPS + 1, "tolerance": 0.0, "kmeans_max_iterations": 1}
        trained = race(work, contender, lambda: mlpack.gmm_train(k, X, seed=1, **options))
        densities = mlpack.gmm_probability(input_=X, input_model=trained["output_model"])
        assert abs(np.log(densities["output"]).mean() - ours.fit(X).score(X)) < 1


@pytest.mark.parametrize("contender", ["bayesrule", "scikit-learn"])
def test_default_fit(race, shape, contender):
    X, centres = table(*shape, distance=8)
    k, work = shape[2], title("default fit", *shape)
    if contender == "bayesrule":
        fitted = race(work, contender, lambda: br.GaussianMixture(k).fit(X), target=8)
    else:
        fitted = race(work, contender, lambda: GaussianMixture(k, random_state=0).fit(X))
    assert fitted.score(X) > br.GaussianMixture(k, means_init=centres).fit(X).score(X) - 0.2
