"""Cut points, against a direct statement of the rule."""

from math import log2

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import entropy

import bayesrule as br
from bayesrule.kernels.cuts import find_bins
from bayesrule.kernels.rows import Coding, Kind, Rows


def fayyad_irani(x, y):
    def bits(labels):
        return entropy(np.bincount(labels), base=2)

    def cost(cut):
        return sum(len(part) * bits(part) for part in (y[x <= cut], y[x > cut])) / len(y)

    values = np.unique(x)
    if len(values) < 2:
        return []
    cut = min((values[:-1] + values[1:]) / 2, key=lambda cut: round(cost(cut), 10))
    (k, h), (k1, h1), (k2, h2) = (
        (len({*each}), bits(each)) for each in (y, y[x <= cut], y[x > cut])
    )
    price = log2(len(y) - 1) + log2(3**k - 2) - (k * h - k1 * h1 - k2 * h2)
    if h - cost(cut) <= max(price / len(y), 1e-12):
        return []
    return [*fayyad_irani(x[x <= cut], y[x <= cut]), cut, *fayyad_irani(x[x > cut], y[x > cut])]


@given(st.integers(0, 1000), st.integers(1, 150), st.integers(1, 5), st.sampled_from([0.1, 1]))
def test_cuts_follow_the_rule(either_backend, seed, n, n_classes, noise):
    rng = np.random.default_rng(seed)
    y, weights = rng.integers(n_classes, size=n), rng.integers(1, 4, n)
    x = (2 * (y - 1 + noise * rng.normal(size=n))).round()
    gap = np.r_[x, np.nan][:, None], np.r_[y, 0]
    assert_allclose(br.MDLDiscretizer().fit(*gap).cuts_[0], fayyad_irani(x, y))
    weighted = br.MDLDiscretizer().fit(x[:, None], y, weights).cuts_[0]
    assert_allclose(weighted, fayyad_irani(x.repeat(weights), y.repeat(weights)))


def test_values_of_every_size_are_put_in_order(backend):
    rng = np.random.default_rng(0)
    x = rng.normal(size=30_000) * 10.0 ** rng.choice([-300, -5, 0, 0, 0, 5, 307], 30_000)
    ordered = np.sort(x)
    y = np.searchsorted(ordered, x) // 1000
    cuts = br.MDLDiscretizer().fit(x[:, None], y).cuts_[0]
    assert_array_equal(cuts, ordered[999:-1:1000] / 2 + ordered[1000::1000] / 2)


def test_neighbouring_doubles_are_told_apart(either_backend):
    y = np.arange(40) % 2
    X = (1 + (1 + y) * 2.0**-52)[:, None]
    assert_array_equal(br.MDLDiscretizer().fit_transform(X, y)[:, 0], y)


def test_a_thousand_classes(either_backend):
    y = np.arange(20_000) // 20
    assert len(br.MDLDiscretizer().fit(y[:, None], y).cuts_[0]) == 999


def test_transform(either_backend):
    frame = pd.DataFrame({"x": np.arange(40.0), "constant": 1})
    fitted = br.MDLDiscretizer().set_output(transform="pandas").fit(frame, frame.x >= 10)
    assert [cuts.tolist() for cuts in fitted.cuts_] == [[9.5], []]
    bins = fitted.transform(pd.DataFrame({"constant": 7, "x": [-1e300, 9.5, 9.6, np.nan]}))
    assert_array_equal(bins[["x", "constant"]], [[0, 0], [0, 0], [1, 0], [np.nan, 0]])


@pytest.mark.parametrize(
    ("values", "bins", "expected"),
    [
        (np.arange(100), "auto", [24.5, 49.5, 74.5]),
        (np.arange(16) ** 2, "auto", (np.arange(15) ** 2 + np.arange(1, 16) ** 2) / 2),
        (np.r_[np.arange(20), [20] * 200], "auto", [19.5]),
        (np.arange(100), "mdl", []),
        (np.arange(90), 3, [29.5, 59.5]),
        (np.arange(3), 10, [0.5, 1.5]),
        (np.arange(9), {0: [2, 5]}, [2, 5]),
    ],
)
def test_columns_that_say_nothing_alone(either_backend, values, bins, expected):
    X, y = values.repeat(2)[:, None], np.arange(2 * len(values)) % 2
    for weights in None, np.full(len(y), 0.1):
        assert_array_equal(br.AODE(bins=bins).fit(X, y, weights).cuts_[0], expected)


@pytest.mark.parametrize("n_cuts", [1, 33, 129, 1000])
def test_any_number_of_cuts_bins_as_a_search_does(backend, n_cuts):
    cuts = np.sort(np.random.default_rng(0).normal(size=n_cuts))
    x = np.r_[cuts, np.nextafter(cuts, np.inf), -np.inf, np.inf, np.nan]
    found = find_bins(Rows(x[:, None]), [Coding(Kind.BINNED, n_cuts + 1, cuts)], 0)
    assert_array_equal(found[:, 0], np.r_[cuts.searchsorted(x[:-1]), np.nan])
