"""The multinomial and Bernoulli models, against scikit-learn's."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import naive_bayes

import bayesrule as br

NAMES = ["MultinomialNB", "BernoulliNB"]


def documents(n=300, d=43, n_classes=3):
    rng = np.random.default_rng(0)
    y = np.arange(n) % n_classes
    X = rng.poisson(rng.exponential(0.3, (n_classes, d))[y])
    X[7] = 0
    return X, y


def long_indices(X):
    matrix = sparse.csr_array(X.astype(np.float32))
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def one_entry_for_each_word(X):
    """Unsorted, and with repeats."""
    words = [np.arange(X.shape[1]).repeat(row)[::-1] for row in X]
    starts = np.cumsum([0, *map(len, words)])
    return sparse.csr_matrix(
        (np.ones(starts[-1], np.uint8), np.concatenate(words), starts), X.shape
    )


FORMS = [np.asarray, sparse.csr_matrix, sparse.csc_array, long_indices, one_entry_for_each_word]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("n_classes", [2, 3, 20])
@pytest.mark.parametrize("form", FORMS)
def test_equal_to_scikit_learn(backend, name, n_classes, form):
    X, y = documents(n_classes=n_classes)
    weights = np.random.default_rng(1).exponential(size=len(y)).round(1)
    peer = getattr(naive_bayes, name)(alpha=0.4).fit(X, y, weights)
    clf = getattr(br, name)(alpha=0.4).fit(form(X), y, weights)
    assert_allclose(clf.predict_joint_log_proba(form(X)), peer.predict_joint_log_proba(X), 1e-12)
    assert_allclose(clf.feature_log_prob_, peer.feature_log_prob_, atol=1e-12)
    assert_allclose(clf.feature_count_, peer.feature_count_)
    assert_array_equal(clf.decide(form(X)).labels, peer.predict(X))


def test_binarize(either_backend):
    X, y = documents()
    expected = naive_bayes.BernoulliNB(binarize=1).fit(X, y).predict_proba(X)
    for clf, rows in (
        (br.BernoulliNB(binarize=1), sparse.csr_array(X)),
        (br.BernoulliNB(binarize=-1), X - 2),
    ):
        assert_allclose(clf.fit(rows, y).predict_proba(rows), expected)
    with pytest.raises(ValueError, match="binarize >= 0"):
        clf.predict(sparse.csr_array(X))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_gaps(backend, form):
    X, y = documents()
    gappy = np.where(np.random.default_rng(1).random(X.shape) < 0.1, np.nan, X)
    gappy[0] = np.nan
    expected = br.MultinomialNB().fit(np.nan_to_num(gappy), y).log_likelihood(np.nan_to_num(gappy))
    assert_allclose(br.MultinomialNB().fit(form(gappy), y).log_likelihood(form(gappy)), expected)
    clf = br.BernoulliNB().fit(form(gappy[:99]), y[:99]).partial_fit(form(gappy[99:]), y[99:])
    table = br.NaiveBayes(categorical="all").fit(np.sign(gappy), y)
    assert_allclose(
        clf.log_likelihood(form(gappy)), table.log_likelihood(np.sign(gappy)), atol=1e-12
    )
    assert_allclose(clf.explain(form(gappy)), table.explain(np.sign(gappy)), atol=1e-12)
    assert np.flatnonzero(clf.decide(form(gappy)).labels == "unknown").tolist() == [0]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_bad_cells_are_named(either_backend, name, form):
    X, y = documents()
    clf, X = getattr(br, name)().fit(X, y), X * 1.0
    X[200, 5] = np.inf
    with pytest.raises(ValueError, match=r"row 200 .*column 5"):
        clf.predict(form(X))
    assert np.flatnonzero(clf.decide(form(X)).labels == "unknown").tolist() == [200]
    with pytest.raises(ValueError, match="inf in row 200, column 5"):
        clf.fit(form(X), y)
    X[250, 9] = -1
    with pytest.raises(ValueError, match=r"Negative.*row 250, column 9"):
        br.MultinomialNB().fit(form(X), y, np.arange(300) != 200)


@pytest.mark.parametrize("name", NAMES)
def test_sparse_rows_stay_sparse(either_backend, name):
    n = 30_000
    X, y = sparse.eye_array(n, format="csr"), np.arange(n) % 2
    tracemalloc.start()
    accuracy = getattr(br, name)().fit(X, y).score(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert accuracy == 1
    assert peak < 20e6


@pytest.mark.parametrize(("part", "value"), [("indices", 43), ("indices", -1), ("indptr", 10**6)])
def test_a_damaged_matrix_is_refused(native, part, value):
    X, y = documents()
    clf, damaged = br.MultinomialNB().fit(X, y), sparse.csr_array(X)
    getattr(damaged, part)[20] = value
    for call in lambda: clf.predict(damaged), lambda: clf.fit(damaged, y):
        with pytest.raises(ValueError, match="sparse matrix"):
            call()


def test_other_models_refuse_sparse_rows():
    X, y = documents()
    with pytest.raises(TypeError, match="sparse"):
        br.NaiveBayes().fit(sparse.csr_array(X), y)
