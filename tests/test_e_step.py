"""The fused E-step, against a row-by-row one from the textbook formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from bayesrule.kernels.components import Gaussians
from bayesrule.kernels.mixtures import expect
from bayesrule.kernels.rows import Rows


def problem(n, d, k, form, spread, gaps=0.0):
    rng = np.random.default_rng(n + d)
    means, roots = rng.normal(size=(k, d)) * spread, rng.normal(size=(k, d, d)) / d**0.5
    covariances = roots @ roots.mT + np.eye(d)
    if form == "pooled":
        covariances[:] = covariances[0]
    if form == "diagonal":
        covariances *= np.eye(d)
    X = means[rng.integers(k, size=n)] + rng.normal(size=(n, d))
    X[rng.random(X.shape) < gaps] = np.nan
    whiteners = np.linalg.inv(np.linalg.cholesky(covariances))
    whiteners = {
        "full": whiteners,
        "pooled": whiteners[:1],
        "diagonal": whiteners.diagonal(0, 1, 2),
    }
    gaussians = Gaussians(np.arange(d), means, whiteners[form].copy())
    return X, rng.integers(3, size=n) / 2, gaussians, covariances, np.log(rng.dirichlet([5] * k))


def textbook(X, weights, means, covariances, log_weights, form, hard):
    (n, d), k = X.shape, len(means)
    joint, filled = np.tile(log_weights, (n, 1)), np.repeat(X[None], k, axis=0)
    unknown = np.zeros((k, n, d, d))
    for pattern in np.unique(np.isnan(X), axis=0):
        rows = np.flatnonzero((np.isnan(X) == pattern).all(axis=1))
        o, m = np.flatnonzero(~pattern), np.flatnonzero(pattern)
        for c, (mean, S) in enumerate(zip(means, covariances, strict=True)):
            known = X[np.ix_(rows, o)]
            if len(o):
                joint[rows, c] += multivariate_normal.logpdf(known, mean[o], S[np.ix_(o, o)])
            slopes = np.linalg.solve(S[np.ix_(o, o)], S[np.ix_(o, m)])
            filled[c][np.ix_(rows, m)] = mean[m] + (known - mean[o]) @ slopes
            unknown[c][np.ix_(rows, m, m)] = S[np.ix_(m, m)] - S[np.ix_(m, o)] @ slopes
    density = joint.max(axis=1) if hard else logsumexp(joint, axis=1)
    shares = (joint == density[:, None] if hard else np.exp(joint - density[:, None])).T * weights
    cell_shares = shares[:, :, None] * (~np.isnan(X) if form == "diagonal" else np.ones(d))
    centres = (cell_shares * filled).sum(axis=1) / cell_shares.sum(axis=1)
    centred = filled - centres[:, None]
    if form == "diagonal":
        moments = cell_shares.sum(axis=1), centres, (cell_shares * centred**2).sum(axis=1)
    else:
        scatter = (cell_shares * centred).mT @ centred + np.einsum("cr,crij->cij", shares, unknown)
        moments = shares.sum(axis=1), centres, scatter if form == "full" else scatter.sum(0)[None]
    return shares.sum(axis=1), *moments, weights @ density


def flat(result):
    return result[0], *result[1], result[2]


@pytest.mark.parametrize("form", ["full", "pooled", "diagonal"])
@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize(
    ("n", "d", "k", "spread", "gaps"),
    [(37, 1, 2, 3, 0), (5003, 7, 5, 0.5, 0), (2500, 13, 9, 8, 0), (901, 3, 3, 2, 0.25)],
)
def test_equals_the_textbook(backend, form, hard, n, d, k, spread, gaps):
    X, weights, gaussians, covariances, log_weights = problem(n, d, k, form, spread, gaps)
    found = expect(Rows(X), None, weights, gaussians, log_weights, form, hard, 0)
    wanted = textbook(X, weights, gaussians.means, covariances, log_weights, form, hard)
    for ours, theirs in zip(flat(found), wanted, strict=True):
        assert_allclose(ours, theirs, rtol=1e-10, atol=1e-9)


def test_a_subset_is_those_rows_and_weightless_rows_may_hold_anything(backend):
    X, weights, gaussians, _, log_weights = problem(3000, 4, 3, "full", 3, gaps=0.02)
    subset = np.flatnonzero(np.arange(len(X)) % 3)
    wanted = expect(
        Rows(X[subset]), None, weights[subset], gaussians, log_weights, "full", False, 0
    )
    X[weights == 0], X[::3] = np.inf, 1e300
    found = expect(Rows(tuple(X.T)), subset, weights, gaussians, log_weights, "full", False, 0)
    for ours, theirs in zip(flat(found), flat(wanted), strict=True):
        assert_allclose(ours, theirs, rtol=1e-11)


def test_a_row_that_nothing_scores_gives_minus_infinity(backend):
    X, _, gaussians, _, log_weights = problem(100, 2, 2, "full", 1)
    X[40] = 1e200
    masses, _, total = expect(Rows(X), None, None, gaussians, log_weights, "full", False, 0)
    assert total == -np.inf
    assert_allclose(masses.sum(), 99)


def test_threads_change_no_bit(native):
    X, weights, gaussians, _, log_weights = problem(60_000, 6, 4, "full", 3, gaps=0.01)
    one, two = (
        flat(expect(Rows(X), None, weights, gaussians, log_weights, "full", False, threads))
        for threads in (1, 2)
    )
    for first, second in zip(one, two, strict=True):
        assert_array_equal(first, second)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({1: np.array([3, 2])}, "ascending"),
        ({1: np.array([3, 50])}, "ascending"),
        ({2: np.ones(3)}, "weights"),
        ({4: np.zeros(3)}, "means"),
        ({5: "diagonal"}, "diagonal"),
    ],
)
def test_the_native_kernel_checks_its_arguments(native, changed, message):
    X, _, gaussians, _, log_weights = problem(50, 2, 2, "full", 1)
    arguments = dict(enumerate([Rows(X), None, None, gaussians, log_weights, "full", False, 0]))
    with pytest.raises(ValueError, match=message):
        expect(*(arguments | changed).values())
