"""Parzen densities against direct sums, mpmath and quadrature, and the classifier on real data."""

import mpmath
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax
from scipy.stats import gaussian_kde

import bayesrule as br

KERNELS = ["gaussian", "epanechnikov", "box"]
MATRIX = np.array([[1.0, 0.6], [0.6, 2.0]])


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def direct(X, queries, h, weights=None):
    logs = -cdist(queries, X, "sqeuclidean") / (2 * h * h)
    shares = np.full(len(X), 1 / len(X)) if weights is None else weights / weights.sum()
    return logsumexp(logs, axis=1, b=shares) - X.shape[1] * np.log(h * np.sqrt(2 * np.pi))


def test_far_tail(backend):
    assert br.Parzen(1).fit([[0], [1]]).score_samples([[100]]) == pytest.approx(
        -4902.1121, abs=1e-4
    )


@pytest.mark.parametrize("d", [1, 5])
def test_ever_farther_queries(backend, d):
    X, queries = normal(3000, d), normal(60, d, seed=1) * np.geomspace(1, 1e140, 60)[:, None]
    assert_allclose(
        br.Parzen(0.1).fit(X).score_samples(queries), direct(X, queries, 0.1), rtol=1e-10
    )


def test_spread_queries(backend):
    X, queries = normal(1000, 8), 3 * normal(100, 8, seed=1)
    found = br.Parzen(0.3).fit(X).score_samples(queries)
    assert_allclose(found, direct(X, queries, 0.3), rtol=0, atol=1e-10)


@given(
    n=st.sampled_from([1, 2, 9, 300, 5000]),
    d=st.sampled_from([1, 2, 5, 33]),
    h=st.sampled_from([0.01, 0.3, 40]),
    offset=st.sampled_from([0, 1e9]),
    decimals=st.sampled_from([1, 15]),
    skew=st.sampled_from([0, 20]),
)
def test_any_data(backend, n, d, h, offset, decimals, skew):
    X = normal(n, d).round(decimals) + offset
    X[0] += 0.01
    queries = normal(24, d, seed=1) * np.geomspace(0.1, 300, 24)[:, None] + offset
    weights = np.exp(skew * normal(n, seed=2))
    found = br.Parzen(h).fit(X, sample_weight=weights).score_samples(queries)
    assert_allclose(found, direct(X, queries, h, weights), rtol=1e-14, atol=1e-10)


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("rtol", [0, 2e-11, 1e-6, 1e-2])
def test_rtol_holds_from_the_peak_to_the_tails(native, d, rtol):
    X = np.random.default_rng(0).standard_t(3, size=(20_000, d))
    queries = np.vstack([X[:40], np.linspace([-30] * d, [30] * d, 120)])
    found = br.Parzen(0.1, rtol=rtol).fit(X).score_samples(queries)
    assert_allclose(found, direct(X, queries, 0.1), rtol=2e-14, atol=rtol + 1e-13)


@pytest.mark.parametrize(("n", "d"), [(1, 3), (70, 1), (5, 1000)])
def test_mpmath(backend, n, d):
    X, queries = normal(n, d) + 1e6, normal(3, d, seed=1) * [[1], [10], [1e4]] + 1e6
    with mpmath.workdps(40):

        def exact(query):
            squares = ([mpmath.mpf(step) ** 2 for step in query - x] for x in X)
            total = mpmath.fsum(mpmath.exp(-2 * mpmath.fsum(each)) for each in squares)
            return float(mpmath.log(total / n) - d * mpmath.log(mpmath.pi / 2) / 2)

        expected = [*map(exact, queries)]
    assert_allclose(br.Parzen(0.5).fit(X).score_samples(queries), expected, rtol=1e-14, atol=1e-10)


@pytest.mark.parametrize("n", [1, 4000])
def test_compact_kernels(backend, n):
    X, queries, weights = normal(n, 3), 1.5 * normal(200, 3, seed=1), normal(n, seed=2) ** 2
    parabolas = np.maximum(1 - cdist(queries, X, "sqeuclidean") / 4, 0) * 15 / (8 * np.pi)
    cubes = cdist(queries, X, "chebyshev") <= 1
    for kernel, windows in ("epanechnikov", parabolas), ("box", cubes):
        found = br.Parzen(2, kernel).fit(X, sample_weight=weights).score_samples(queries)
        assert_allclose(np.exp(found), windows @ weights / weights.sum() / 8, rtol=1e-11)


@pytest.mark.parametrize("kernel", KERNELS[1:])
def test_out_of_reach_is_minus_infinity(backend, kernel):
    X, queries = normal(50, 2), [[30, 0], [1e200, 0], [np.nan, 30]]
    assert_array_equal(br.Parzen(1, kernel).fit(X).score_samples(queries), -np.inf)
    fitted = br.ParzenClassifier(1, kernel).fit(X, X[:, 0] > 0)
    assert fitted.decide(queries).labels.tolist() == ["unknown"] * 3


def test_the_edge_of_a_box_is_inside(backend):
    X = np.arange(41.0)[:, None]
    assert_allclose(np.exp(br.Parzen(6, "box").fit(X).score_samples(X[3:-3])), 7 / (41 * 6))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("bandwidth", ["cv", 1.08, [0.72, 1.32], MATRIX])
def test_integrates_to_one(either_backend, kernel, bandwidth):
    X = normal(20, 2)
    X[3, 0] = X[5, 1] = X[7] = np.nan
    fitted, axis = br.Parzen(bandwidth, kernel).fit(X), np.linspace(-9, 9, 301) + 0.001
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    tolerance = {"gaussian": 1e-6, "epanechnikov": 1e-3, "box": 2e-2}[kernel]
    assert np.exp(fitted.score_samples(grid)).sum() * 0.06**2 == pytest.approx(1, abs=tolerance)


@pytest.mark.parametrize(
    ("kernel", "bandwidth"),
    [*((kernel, [0.7, 1.3]) for kernel in KERNELS), *((kernel, MATRIX) for kernel in KERNELS[:2])],
)
@pytest.mark.parametrize("gap", [0, 1])
def test_a_gap_is_integrated_out(backend, kernel, bandwidth, gap):
    fitted, line = br.Parzen(bandwidth, kernel).fit(normal(30, 2)), np.full((20_000, 2), 0.3)
    line[:, gap] = np.arange(-10, 10, 1e-3)
    expected = np.exp(fitted.score_samples(line)).sum() * 1e-3
    line[1, gap] = line[2] = np.nan
    found = np.exp(fitted.score_samples(line[:3]))
    assert_allclose(found[1:], [expected, 1], rtol=2e-3 if kernel == "box" else 1e-6)


def test_matrix_agrees_with_scipy(backend):
    X, weights = normal(400, 4) @ normal(4, 4, seed=1), normal(400, seed=2) ** 2
    theirs = gaussian_kde(X.T, weights=weights)
    ours = br.Parzen(theirs.covariance).fit(X, sample_weight=weights)
    assert_allclose(ours.score_samples(2 * X), theirs.logpdf(2 * X.T), rtol=1e-10)
    marginal = theirs.marginal([0, 2, 3])
    marginal.set_bandwidth(theirs.factor)
    assert_allclose(ours.score_samples(X * [1, np.nan, 1, 1]), marginal.logpdf(X.T[[0, 2, 3]]))


def test_a_slanted_box_refuses_gaps(backend):
    clf = br.ParzenClassifier([[4, 1], [1, 4]], "box").fit([[0, 0], [9, 9]], ["a", "b"])
    with pytest.raises(ValueError, match="row 1 has a gap"):
        clf.log_likelihood([[0, 0], [0, np.nan]])
    assert clf.decide([[0, 0], [0, np.nan]]).labels.tolist() == ["a", "unknown"]


def test_rules():
    X = normal(500, 3) * [1, 10, 100]
    assert_allclose(br.Parzen().fit(X).bandwidth_, X.std(axis=0) * 500 ** (-1 / 7))
    assert_allclose(br.Parzen("silverman").fit(X).bandwidth_, X.std(axis=0) * 625 ** (-1 / 7))


@pytest.mark.parametrize("rule", ["scott", "silverman", "cv"])
@pytest.mark.parametrize("c", [1e-7, 3e5])
def test_automatic_bandwidths_follow_the_units(either_backend, rule, c):
    X = normal(200, 2)
    assert_allclose(br.Parzen(rule).fit(c * X).bandwidth_, c * br.Parzen(rule).fit(X).bandwidth_)


def leave_one_out_logs(X, widths):
    logs = -cdist(X / widths, X / widths, "sqeuclidean") / 2 - np.log(widths).sum()
    np.fill_diagonal(logs, -np.inf)
    return logs


def test_cv_maximises_the_likelihood(backend):
    X = normal(300, 2) + 8 * np.sign(normal(300, 2, seed=1))
    widths = br.Parzen("cv").fit(X).bandwidth_
    scores = [logsumexp(leave_one_out_logs(X, widths * c), axis=1).sum() for c in (1, 0.85, 1.15)]
    assert np.argmax(scores) == 0


def test_cv_minimises_the_brier_score_and_its_price_for_narrowing(backend):
    X = normal(300, 2)
    truth = np.eye(2)[(np.sin(3 * X[:, 0]) + 0.4 * normal(300, seed=1) > 0) * 1]
    widths = br.ParzenClassifier().fit(X, truth[:, 1]).bandwidth_

    def loss(c):
        posteriors = softmax(leave_one_out_logs(X, widths * c), axis=1) @ truth
        return ((posteriors - truth) ** 2).sum() - 2 * np.log2(c)

    assert min([1, 0.85, 1.15], key=loss) == 1


@pytest.mark.parametrize("kernel", KERNELS)
def test_duplicates_do_not_shrink_the_bandwidth(backend, kernel):
    X = normal(150, 2)
    once, thrice = (br.Parzen("cv", kernel).fit(X.repeat(n, axis=0)).bandwidth_ for n in (1, 3))
    assert_allclose(thrice, once, rtol=0.3)


def test_weights_are_copies_on_a_subsample():
    X, copies = normal(6000, 2), np.random.default_rng(1).integers(3, size=6000) + 1
    X[::9, 0] = np.nan
    weighted = br.Parzen("cv").fit(X, sample_weight=copies)
    repeated = br.Parzen("cv").fit(X.repeat(copies, axis=0)[::-1])
    assert_allclose(weighted.score_samples(X[:50]), repeated.score_samples(X[:50]))


def test_training_gaps_keep_the_dependence(either_backend):
    X = normal(600, 1) + 0.1 * normal(600, 2, seed=1)
    gappy = np.where(np.arange(600)[:, None] % 4 == [0, 1], np.nan, X)
    fresh = normal(600, 1, seed=2) + 0.1 * normal(600, 2, seed=3)
    assert br.Parzen("cv").fit(gappy).score(fresh) > br.Parzen("cv").fit(X).score(fresh) - 0.1


def test_a_class_that_never_had_a_cell_gets_the_pooled_density(backend):
    X = np.r_[normal(40), np.nan, np.nan][:, None]
    fitted = br.ParzenClassifier(0.5).fit(X, [0, 1] * 20 + [2, 2])
    assert_allclose(fitted.log_likelihood(X[:5])[:, 2], direct(X[:40], X[:5], 0.5))


def test_classes_are_densities(backend):
    X, y, queries = normal(900, 3), np.arange(900) % 7 // 2, 4 * normal(70, 3, seed=1)
    expected = np.transpose([direct(X[y == k], queries, 0.4) for k in range(4)])
    assert_allclose(
        br.ParzenClassifier(0.4).fit(X, y).log_likelihood(queries), expected, atol=1e-10
    )


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("d", [1, 6])
def test_neither_threads_nor_batch_change_a_bit(native, kernel, d):
    X, queries = normal(60_000, d), 2 * normal(150, d, seed=1)
    queries[::5, 0] = np.nan
    one, many = (br.Parzen(kernel=kernel, n_jobs=n).fit(X) for n in (1, 4))
    expected = one.score_samples(queries)
    assert_array_equal(many.score_samples(queries), expected)
    assert_array_equal([many.score_samples([query])[0] for query in queries[:9]], expected[:9])


@pytest.mark.parametrize(
    ("kernel", "variance"), [("gaussian", 1), ("epanechnikov", 1 / 6), ("box", 1 / 12)]
)
def test_sample(kernel, variance):
    X, weights = normal(5, 2) / 4, np.arange(1, 6)
    drawn = br.Parzen(4 * MATRIX, kernel).fit(X, sample_weight=weights).sample(50_000, 0)
    assert_allclose(drawn.mean(axis=0), weights @ X / 15, atol=0.04)
    assert_allclose(
        np.cov(drawn.T), np.cov(X.T, fweights=weights, ddof=0) + 4 * variance * MATRIX, rtol=0.04
    )


def test_samples_about_float32_rows_keep_a_narrow_window():
    drawn = br.Parzen(0.001).fit(np.float32([[1e6], [2e6]])).sample(5000, 0)
    assert drawn.dtype == np.float64
    assert_allclose(np.std(drawn - drawn.round(-6)), 0.001, rtol=0.05)


BAD_WIDTHS = [0, -1, np.nan, np.inf, None, True, "auto", "0.5", [1, 0], [1, 1, 1], [], 1e-200]
BAD_MATRICES = [[[1], [1, 2]], [[1, 2], [2, 1]], [[1, 0.5], [0, 1]], np.eye(3), np.ones((2, 3))]


@pytest.mark.parametrize("bandwidth", [*BAD_WIDTHS, *BAD_MATRICES, np.ones((2, 2, 2))])
def test_bad_bandwidth(bandwidth):
    with pytest.raises(ValueError, match="bandwidth"):
        br.Parzen(bandwidth).fit(normal(10, 2))


@pytest.mark.parametrize("parameters", [{"kernel": "tophat"}, {"rtol": -1}, {"rtol": 1}])
def test_bad_parameters(parameters):
    with pytest.raises(ValueError, match=f"{next(iter(parameters))} must"):
        br.Parzen(**parameters).fit(normal(10, 2))


@pytest.mark.parametrize(
    ("name", "n", "error"), [("pendigits", 7494, 0.03), ("letter", 15_000, 0.064)]
)
def test_real_tables(data, name, n, error):
    table = pd.read_csv(data / f"{name}.csv.gz")
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    assert 1 - br.ParzenClassifier().fit(X[:n], y[:n]).score(X[n:], y[n:]) < error
