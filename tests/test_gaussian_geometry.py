"""Discriminants, boundaries, distances, samples and the Bayes error."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from scipy.spatial.distance import cdist
from tables import blobs, with_gaps

import bayesrule as br

from_parameters = br.GaussianClassifier.from_parameters


@pytest.mark.parametrize("form", ["full", "tied", "diagonal", "tied-spherical"])
def test_discriminants_and_boundaries_give_the_joint(either_backend, form):
    X, y = blobs(100)
    X[:, 1] = 3
    clf = br.GaussianClassifier(form).fit(X, y)
    joint, (quadratic, linear, constant) = clf.predict_joint_log_proba(X), clf.discriminants()
    assert_allclose(np.einsum("ni,kij,nj->nk", X, quadratic, X) + X @ linear.T + constant, joint)
    edge = clf.boundary(2, 0)
    surface = np.einsum("ni,ij,nj->n", X, edge.quadratic, X) + X @ edge.linear + edge.constant
    assert_allclose(surface, joint[:, 2] - joint[:, 0])
    assert (edge.w is not None) == ("tied" in form)
    if "tied" in form:
        assert_allclose((X - edge.x0) @ edge.w, surface)


@pytest.mark.parametrize("estimate", ["map", "bayes"])
@pytest.mark.parametrize("form", ["full", "tied", "diagonal"])
def test_mahalanobis(backend, form, estimate):
    X, y = blobs(60)
    clf, queries = br.GaussianClassifier(form, estimate).fit(X, y), with_gaps(X[:20])
    for x, distances in zip(queries, clf.mahalanobis(queries), strict=True):
        known = ~np.isnan(x)
        for mean, matrix, found in zip(clf.means_, clf.covariances_, distances, strict=True):
            precision = np.linalg.inv(matrix[np.ix_(known, known)])
            assert_allclose(
                found, cdist([x[known]], [mean[known]], "mahalanobis", VI=precision) ** 2
            )


def test_from_parameters_keeps_labels_with_their_parameters(backend):
    means, matrices = [[0, 0], [1, 2]], [[[2, 1], [1, 2]], np.eye(2)]
    clf, x = from_parameters(means, matrices, [0.2, 0.8], ["z", "a"]), [0.3, -1]
    densities = [
        stats.multivariate_normal.pdf(x, m, c) for m, c in zip(means, matrices, strict=True)
    ]
    assert clf.classes_.tolist() == ["a", "z"]
    assert_allclose(
        np.exp(clf.predict_joint_log_proba([x]))[0, ::-1], np.multiply(densities, [0.2, 0.8])
    )
    with pytest.raises(ValueError, match="given parameters"):
        clf.partial_fit([x], ["a"])


@pytest.mark.parametrize(
    ("covariances", "message"),
    [
        ([[1, 2], [2, 1]], "positive definite"),
        ([[1, 0], [0.5, 1]], "symmetric"),
        ([1] * 3, "shape"),
    ],
)
def test_from_parameters_refuses_bad_covariances(covariances, message):
    with pytest.raises(ValueError, match=message):
        from_parameters([[0, 0], [1, 1]], covariances)


@pytest.mark.parametrize(
    ("means", "variances", "priors"),
    [
        ([0, 2], [1, 1], [0.3, 0.7]),
        ([0, 1], [1, 4], [0.5, 0.5]),
        ([0, 1, 3], [1, 2, 1], [0.2, 0.3, 0.5]),
    ],
)
def test_bayes_error_equals_the_integral(either_backend, means, variances, priors):
    grid = np.linspace(-20, 20, 400_001)
    joint = priors * stats.norm.pdf(grid[:, None], means, np.sqrt(variances))
    found = from_parameters(means, variances, priors).bayes_error()
    expected = integrate.trapezoid(joint.sum(axis=1) - joint.max(axis=1), grid)
    assert abs(found.error - expected) < 5 * found.standard_error + 1e-8 < 1e-4
    if len(means) == 2:
        assert_allclose(found.bound, integrate.trapezoid(np.sqrt(joint.prod(axis=1)), grid))


@pytest.mark.parametrize("form", ["full", "tied", "diagonal"])
def test_samples_follow_the_model(form):
    clf = br.GaussianClassifier(form, priors=[1, 2, 3]).fit(*blobs(200, 3))
    again = br.GaussianClassifier(form, "ml").fit(*clf.sample(100_000, random_state=0))
    for name in ("means_", "covariances_", "priors_"):
        assert_allclose(getattr(again, name), getattr(clf, name), atol=0.05)


@pytest.mark.parametrize("form", ["full", "diagonal"])
def test_predictive_samples_have_heavy_tails(form):
    density = br.Gaussian(form, "bayes").fit([[0.0], [1.0], [3.0]])
    law = stats.t(5, density.mean_[0], np.sqrt(density.covariance_[0, 0]))
    assert stats.kstest(density.sample(20_000, random_state=0)[:, 0], law.cdf).pvalue > 0.01


def test_samples_keep_their_labels_and_a_constant_column():
    X, y = blobs(200, 3)
    clf = br.GaussianClassifier().fit(np.c_[X[:, :1], np.full(200, 7), X[:, 1:]], y)
    rows, labels = clf.sample(60_000, random_state=0)
    assert (rows[:, 1] == 7).all()
    assert_allclose([rows[labels == k].mean(axis=0) for k in clf.classes_], clf.means_, atol=0.1)
