"""MaxEntropy, against the distributions that theory names and SciPy's quadrature."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy import inf
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import bayesrule as br

LINE, HALF, DIE = (-inf, inf), (0, inf), [1, 2, 3, 4, 5, 6]
solve = br.MaxEntropy.from_moments


def raw_moments(law, order):
    return [law.moment(k) for k in range(1, order + 1)]


def assert_is(fitted, law):
    x = law.ppf([1e-6, 0.01, 0.3, 0.5, 0.9, 1 - 1e-6])
    assert_allclose(fitted.score_samples(x[:, None]), law.logpdf(x), atol=1e-7, rtol=1e-8)
    assert_allclose(fitted.entropy_, law.entropy(), atol=1e-8)


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
@pytest.mark.parametrize(
    ("name", "shift", "support", "order"),
    [
        ("uniform", 2, (2, 3), 0),
        ("uniform", 2, (2, 3), 3),
        ("expon", 0, HALF, 1),
        ("expon", 5, (5, inf), 3),
        ("norm", 3, LINE, 2),
        ("norm", 30.1, LINE, 4),
        ("norm", 0, (-1e9, 1e9), 2),
    ],
)
def test_moments_give_the_named_law_in_any_units(either_backend, name, shift, support, order, unit):
    law = getattr(stats, name)(shift * unit, unit)
    assert_is(solve((support[0] * unit, support[1] * unit), raw_moments(law, order)), law)


@pytest.mark.parametrize(
    ("law", "support", "features", "means"),
    [
        (stats.norm(3e-9, 1e-9), LINE, [lambda x: x, np.square], [3e-9, 1e-17]),
        (stats.norm(1000), LINE, [lambda x: x, np.square], [1000, 1e6 + 1]),
        (stats.laplace(0.3, 2), LINE, [lambda x: abs(x - 0.3)], [2]),
        (stats.cauchy(), LINE, [lambda x: np.log1p(x * x)], [np.log(4)]),
        (stats.gamma(0.5), HALF, [lambda x: x, np.log], [0.5, special.digamma(0.5)]),
        (stats.lognorm(1), HALF, [np.log, lambda x: np.log(x) ** 2], [0, 1]),
        (stats.beta(2, 1), (0, 1), np.log, [-0.5]),
    ],
)
def test_functions_give_the_named_law(law, support, features, means):
    assert_is(solve(support, means, features), law)


@pytest.mark.parametrize(
    ("support", "moments"),
    [
        (LINE, [0, 1, 0, 1.01]),
        (LINE, [0, 1, 1, 6]),
        (HALF, [1, 1.9]),
        ((-inf, 0), [-1, 1.2]),
        ((0, 1), [0.5, 0.49]),
        ((-10, 10), [0, 1, 0, 4]),
        ((0, 1), raw_moments(stats.beta(2, 5), 8)),
    ],
)
def test_constraints_are_met(support, moments):
    fitted, powers = solve(support, moments), np.arange(len(moments) + 1)

    def integrand(x):
        return x**powers * np.exp(fitted.score_samples([[x]])[0])

    low, high = np.clip(support, -60, 60)
    breaks = np.linspace(low, high, 41)
    found = integrate.quad_vec(integrand, low, high, epsrel=1e-11, points=breaks)[0]
    assert_allclose(found, [1, *moments], atol=1e-9)
    x = (low + high) / 2
    polynomial = fitted.multipliers_ @ x ** powers[1:] - fitted.log_partition_
    assert_allclose(fitted.score_samples([[x]])[0], polynomial, atol=1e-8)


def test_dice(either_backend):
    def masses(*moments):
        return np.exp(solve(DIE, moments).score_samples(np.c_[[*DIE, 2.5, 7]]))

    assert_allclose(masses(3.5), [1 / 6] * 6 + [0, 0])
    assert_allclose(masses(), masses(3.5))
    loaded = masses(4.5)[:6]
    assert_allclose([loaded.sum(), loaded @ DIE], [1, 4.5], rtol=1e-12)
    assert_allclose(np.diff(np.log(loaded)), solve(DIE, [4.5]).multipliers_[0])
    assert_allclose(masses(3.5, 12.5), [0, 0, 0.5, 0.5, 0, 0, 0, 0], atol=1e-10)
    assert_allclose(solve(range(1, 7), [4.5]).sample(50_000, 0).mean(), 4.5, atol=0.02)


@pytest.mark.parametrize(
    ("support", "moments", "features", "message"),
    [
        (DIE, [3, 8], None, "no distribution on this support"),
        (DIE, [7], None, "no distribution on this support"),
        (DIE, [3.5, 12.4], None, "no distribution on this support"),
        ([0, 1], [0.3, 0.3, 0.4], None, "no distribution on this support"),
        (HALF, [-1], None, "no distribution on this support"),
        (LINE, [3, 8], None, "no distribution on this support"),
        (LINE, [0, 1, 0, 0.9], None, "no distribution on this support"),
        ((0, 1), [0.5, 0.51], None, "no distribution on this support"),
        ((0, 7), [0.9, 0.9], [np.cos, np.sin], "no distribution on this support"),
        ([LINE, LINE], [0, 0, 1, 1.2, 1], None, "no distribution on this support"),
        (LINE, [], None, "escapes to infinity"),
        (LINE, [0, 1, 0, 4], None, "escapes to infinity"),
        (HALF, [1, 3], None, "escapes to infinity"),
        ((-1, 1), [0], [np.log], "feature 0 is not finite"),
        ((0, 1), [0.5], [lambda x: x[:3]], "one number for each point"),
        ((0, 1), [0.5, 0.3], [np.sin], "1 features, but 2 moments"),
        ((0, 1), [np.nan], None, "finite"),
        ((0, 1), [0.1] * 13, None, "at most 12"),
        ((0, 1), [0.5], "mean", "features"),
        ([LINE, LINE], [0, 0, 1], None, "5 numbers"),
        ([LINE] * 4, [], None, "at most 3 axes"),
        ((1, 0), [], None, "lower bound"),
        ((1, 2, 3), [], None, "support must be"),
        ([], [], None, "at least one value"),
    ],
)
def test_what_cannot_be_solved_is_explained(support, moments, features, message):
    with pytest.raises(ValueError, match=message):
        solve(support, moments, features)


@pytest.mark.parametrize("d", [2, 3])
def test_second_moments_on_a_box_give_the_gaussian_and_its_marginals(either_backend, d):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, d)) @ (np.eye(d) + 0.2) * [1e-3, 1e4, 1][:d] + [0, 1e8, 0][:d]
    fitted, mean, covariance = br.MaxEntropy([LINE] * d).fit(X), X.mean(0), np.cov(X.T, bias=True)
    queries, scale = np.where(rng.random((30, d)) < 0.4, np.nan, X[:30]), X.std(axis=0)
    for row, score in zip(queries, fitted.score_samples(queries), strict=True):
        known, correlation = ~np.isnan(row), covariance / np.outer(scale, scale)
        z, own = ((row - mean) / scale)[known], correlation[known][:, known]
        wanted = stats.multivariate_normal.logpdf(z, cov=own) if known.any() else 0
        assert_allclose(score, wanted - np.log(scale[known]).sum(), atol=1e-8)
    assert_allclose(np.corrcoef(fitted.sample(20_000, 0).T), np.corrcoef(X.T), atol=0.03)


def test_functions_on_a_box():
    features = [lambda p: p[:, 0], lambda p: p[:, 1] ** 2]
    fitted = solve([HALF, LINE], [2, 9], features)
    wanted = stats.expon(scale=2).logpdf(1), stats.norm(0, 3).logpdf(4)
    found = fitted.score_samples([[1, 4], [1, np.nan], [-1, 4]])
    assert_allclose(found, [sum(wanted), wanted[0], -inf])
    assert_allclose(fitted.multipliers_, [-1 / 2, -1 / 18])


@pytest.mark.parametrize("features", [1, [np.positive]])
def test_an_interval_fits_each_column_with_weights_and_gaps(either_backend, features):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.gamma(2, size=99), "same": 1.0, "b": rng.gamma(3, 9, 99)})
    weights = np.r_[0, rng.random(98)]
    frame.loc[0, "a"], frame.loc[1:9, "b"] = -5, np.nan
    fitted = br.MaxEntropy(HALF, features).fit(frame, sample_weight=weights)
    means = [np.average(frame.a, weights=weights), np.average(frame.b[10:], weights=weights[10:])]
    assert fitted.ignored_features_ == ["same"]
    assert_allclose(fitted.multipliers_.ravel(), -1 / np.array(means))
    wanted = np.nansum(stats.expon(scale=means).logpdf(frame[["a", "b"]]), axis=1)
    assert_allclose(pickle.loads(pickle.dumps(fitted)).score_samples(frame), wanted)
    with pytest.raises(ValueError, match=r"row 0, column 'a'.*outside the support"):
        fitted.fit(frame)
    with pytest.raises(ValueError, match=r"row 1 .*column 'a'"):
        fitted.score_samples(frame.assign(a=np.r_[1, [inf] * 98]))


@pytest.mark.parametrize(
    ("law", "support", "moments"), [(stats.expon(), HALF, [1]), (stats.norm(3), LINE, [3, 10])]
)
def test_samples_follow_the_density(law, support, moments):
    drawn = solve(support, moments).sample(100_000, 0)
    assert stats.kstest(drawn[:, 0], law.cdf).pvalue > 0.01


@pytest.mark.parametrize(
    ("support", "moments"), [(DIE, [4.5]), ((0, 6), []), ([HALF, (0, 6)], [1, 2])]
)
def test_given_moments_save(either_backend, support, moments, tmp_path):
    fitted = solve(support, moments)
    fitted.save(tmp_path / "model.npz")
    loaded, X = br.load(tmp_path / "model.npz"), fitted.sample(20, 0)
    assert loaded.support == support
    assert_allclose(loaded.sample(20, 0), X, rtol=0)
    X[::3, 0] = np.nan
    assert_allclose(loaded.score_samples(X), fitted.score_samples(X), rtol=0)


def test_functions_cannot_be_saved(tmp_path):
    with pytest.raises(ValueError, match="features are functions"):
        solve(HALF, [1], [np.positive]).save(tmp_path / "model.npz")
    assert not any(tmp_path.iterdir())
