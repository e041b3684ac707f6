"""Promises of the native core: error bounds, every input type, and the same bits however split."""

from importlib import import_module

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tables import blobs, with_gaps

import bayesrule as br

RNG = np.random.default_rng(0)
POSITIVE = np.r_[np.exp(RNG.uniform(-744, 709, 1500)), RNG.uniform(0, 3, 1500), 1 + 1e-9, 5e-324]


@pytest.mark.parametrize(
    ("name", "x", "ulps"),
    [
        ("exp", np.r_[RNG.uniform(-708, 709, 1500), RNG.normal(size=1500), -708, 0, 709], 2),
        ("log", POSITIVE, 2),
        ("log1p", POSITIVE, 3),
    ],
)
def test_vector_functions_keep_their_bounds(native, name, x, ulps):
    found = getattr(import_module("bayesrule._core"), name)(x)
    with mpmath.workdps(40):
        errors = [float(abs(getattr(mpmath, name)(a) - b)) for a, b in zip(x, found, strict=True)]
    assert np.all(errors <= ulps * np.spacing(np.abs(found)))


def test_vector_functions_at_their_edges(native):
    core, inf, nan = import_module("bayesrule._core"), np.inf, np.nan
    assert_array_equal(core.exp([-inf, -709, 710, inf, nan]), [0, 0, inf, inf, nan])
    assert_array_equal(core.log([0, -1, 1, inf, nan]), [-inf, nan, 0, inf, nan])


@pytest.mark.parametrize("d", [1, 3, 8, 19])
def test_every_dtype_and_order_is_read(backend, d):
    rng = np.random.default_rng(0)
    X, y = rng.integers(100, size=(203, d)), np.arange(203) % 2
    expected = br.GaussianClassifier().fit(X * 1.0, y).predict_proba(X * 1.0)
    for dtype in ("f2", "f4", "g", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "O"):
        for order in "CF":
            same = X.astype(dtype, order=order)
            found = br.GaussianClassifier().fit(same, y).predict_proba(same)
            assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("form", ["full", "tied", "diagonal"])
@pytest.mark.parametrize("shape", [(30_000, 7, 5), (3_000, 70, 3)], ids=str)
def test_threads_and_batches_change_no_bit(native, form, shape):
    X, y = blobs(*shape)
    X[::50] = with_gaps(X[::50])
    one, many = (br.GaussianClassifier(form, n_jobs=n).fit(X, y) for n in (1, 5))
    proba = one.predict_proba(X)
    assert_array_equal(many.predict_proba(X), proba)
    pieces = np.split(X, [1, 2, 9, 50, 51, 400])
    assert_array_equal(np.vstack([many.predict_proba(piece) for piece in pieces]), proba)
