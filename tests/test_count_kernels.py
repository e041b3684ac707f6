"""The count kernels, against counting one row at a time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from bayesrule.kernels.counts import Families, code_rows, count_families, count_pairs
from bayesrule.kernels.rows import Coding, Kind, Rows
from bayesrule.kernels.totals import column_totals

LEVELS = [2, 5, 1, 0, 9, 40, 300, 3]
CODINGS = [Coding(Kind.CATEGORY, n) for n in LEVELS]
FAMILIES = [(0,), (6,), (3,), (1, 0), (4, 1, 7), (0, 3), (5, 6), (7, 2, 0, 1), (6, 0, 1)]


def sample(n, n_labels, weighted):
    """Codes with gaps and unseen values, and labels of which some are negative."""
    rng = np.random.default_rng(n)
    X = rng.integers(np.add(LEVELS, 1), size=(n, len(LEVELS))).astype(float)
    X[rng.random(X.shape) < 0.1] = np.nan
    labels = rng.integers(-1, n_labels, n, dtype=np.int32)
    return X, labels, rng.exponential(size=n).round(1) if weighted else None


def tally(X, family, labels, n_labels, weights):
    known = (X[:, family] < np.take(LEVELS, family)).all(axis=1) & (labels >= 0)
    table = np.zeros((n_labels, *np.take(LEVELS, family)))
    cells = (labels[known], *X[known][:, family].astype(int).T)
    np.add.at(table, cells, 1 if weights is None else weights[known])
    return table


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n", "n_labels"), [(0, 2), (1, 1), (67, 3), (40_001, 2), (5000, 30)])
def test_families(backend, n, n_labels, weighted):
    X, labels, weights = sample(n, n_labels, weighted)
    families = Families.of(FAMILIES)
    by_label = count_families(Rows(X), CODINGS, families, labels, n_labels, weights, 0)
    overall = code_rows(Rows(tuple(X.T)), CODINGS, weights, 0).count(families, 0)
    for family, table, plain in zip(
        FAMILIES,
        families.split(by_label, LEVELS, (n_labels,)),
        families.split(overall, LEVELS),
        strict=True,
    ):
        assert_allclose(table, tally(X, family, labels, n_labels, weights), 1e-12)
        assert_allclose(plain, tally(X, family, 0 * labels, 1, weights)[0], 1e-12)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n", "n_labels"), [(0, 2), (1, 1), (67, 3), (20_001, 2), (5000, 11)])
def test_pairs(backend, n, n_labels, weighted):
    X, labels, weights = sample(n, n_labels, weighted)
    columns = range(len(LEVELS))
    expected = [[tally(X, (i, j), labels, n_labels, weights) for j in columns] for i in columns]
    found = count_pairs(Rows(X), CODINGS, labels, n_labels, weights, 0)
    assert np.allclose(found, np.block(expected), 1e-12, 0)


def test_pairs_over_several_blocks_of_bitsets(native):
    rng = np.random.default_rng(0)
    X, labels = rng.integers(2, size=(40_000, 300), dtype=np.int8), np.zeros(40_000, np.int32)
    found = count_pairs(Rows(X), [Coding(Kind.CATEGORY, 2)] * 300, labels, 1, None, 0)
    assert_array_equal(found[0, 1::2, 1::2], X.T.astype(np.float32) @ X.astype(np.float32))


def test_counts_do_not_wrap(backend):
    X, labels, coding = np.zeros((70_000, 2), np.uint8), np.zeros(70_000, np.int32), CODINGS[:2]
    assert count_pairs(Rows(X), coding, labels, 1, None, 0)[0, 0, 2] == 70_000
    assert (
        count_pairs(Rows(X), coding, labels, 1, np.full(70_000, 2.0**32), 0).max() == 70_000 << 32
    )


def test_threads_change_no_bit(native):
    X, labels, weights = sample(100_000, 3, weighted=True)
    small = Families.of(FAMILIES[:5])
    for count in (
        lambda threads: count_families(Rows(X), CODINGS, small, labels, 3, weights, threads),
        lambda threads: count_pairs(Rows(X), CODINGS, labels, 3, weights, threads),
        lambda threads: column_totals(Rows(X), labels, 3, weights, None, threads)[0],
        lambda threads: column_totals(Rows(csr_array(X)), labels, 3, weights, None, threads)[0],
    ):
        assert_array_equal(count(1), count(0))


@pytest.mark.parametrize("threshold", [None, 1.5])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, csr_array])
def test_totals(backend, form, threshold):
    X, labels, weights = sample(3001, 4, weighted=True)
    X = np.c_[X, X[:, :3]]
    members = (labels == np.arange(4)[:, None]) * weights
    totals, gaps, is_valid = column_totals(Rows(form(X)), labels, 4, weights, threshold, 0)
    assert is_valid
    assert_allclose(totals, members @ (np.nan_to_num(X) if threshold is None else threshold < X))
    assert_allclose(gaps, members @ np.isnan(X))


def test_bad_arguments_are_refused(native):
    X, labels, _ = sample(10, 2, weighted=False)
    rows, pair = Rows(X), Families.of([(0, 1)])
    for message, arguments in [
        ("label", (CODINGS, pair, labels + 5, 2, None)),
        ("labels", (CODINGS, pair, labels[1:], 2, None)),
        ("weights", (CODINGS, pair, labels, 2, np.ones(3))),
        ("codings", (CODINGS[1:], pair, labels, 2, None)),
        ("out of range", (CODINGS, Families.of([(0, 8)]), labels, 2, None)),
        ("no columns", (CODINGS, Families.of([()]), labels, 2, None)),
        ("too large", (CODINGS, Families.of([(6,) * 4]), labels, 2, None)),
        ("ends", (CODINGS, Families(pair.members, np.array([3])), labels, 2, None)),
    ]:
        with pytest.raises(ValueError, match=message):
            count_families(rows, *arguments, 0)
