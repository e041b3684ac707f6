"""What every classifier promises on awkward input."""

import pickle

import numpy as np
import pytest
from families import classifier_families
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score

import bayesrule as br


@pytest.fixture(params=classifier_families(), ids=lambda family: family.name)
def family(request, either_backend):
    if reason := request.param.exempt.get(request.function.__name__.removeprefix("test_")):
        pytest.skip(reason)
    return request.param


def base(family, n=1000, d=4):
    """Two alternating classes of standard normal columns, the second shifted by 1."""
    y = np.arange(n) % 2
    return family.prepare(np.random.default_rng(0).normal(size=(n, d)) + y[:, None]), y


def posteriors(family, X, y, queries=None, **fit):
    return family.make().fit(X, y, **fit).predict_proba(X[:200] if queries is None else queries)


def test_outputs_agree(family):
    X, y = base(family)
    clf = family.make().fit(X, y)
    joint, proba = clf.predict_joint_log_proba(X), clf.predict_proba(X)
    assert_allclose(joint, clf.log_likelihood(X) + np.log(clf.priors_), atol=1e-12)
    assert_allclose(clf.score_samples(X), np.logaddexp(*joint.T), atol=1e-12)
    assert_allclose(np.exp(clf.predict_log_proba(X)), proba, atol=1e-12)
    assert_allclose(clf.conditional_risk(X), 1 - proba, atol=1e-12)
    assert_array_equal(clf.predict(X), clf.decide(X).labels)
    assert np.mean(clf.predict(X) == y) > 0.6


def test_score_is_the_accuracy_of_predict(family):
    X, y = base(family, 300)
    clf, weights = family.make().fit(X, y), np.arange(300) % 3
    y[:20] = 7  # A held-out fold may have a class that training lacked.
    assert clf.score(X, y) == pytest.approx(accuracy_score(y, clf.predict(X)))
    expected = accuracy_score(y, clf.predict(X), sample_weight=weights)
    assert clf.score(X, y, weights) == pytest.approx(expected)
    with pytest.raises(ValueError, match="y is missing"):
        clf.score(X, np.where(y == 7, np.nan, y))


def test_evaluate_agrees_with_the_methods(family):
    X, y = base(family, 300)
    clf = family.make().fit(X, y).with_rule(br.DecisionRule([[0, 1], [3, 0]], reject_cost=0.6))
    found, decisions = br.evaluate(clf, X, y), clf.decide(X)
    assert found.error == pytest.approx(np.mean(clf.predict(X) != y))
    assert found.log_loss == pytest.approx(-clf.predict_log_proba(X)[np.arange(300), y].mean())
    assert found.predicted_cost == pytest.approx(decisions.risk.mean())
    assert found.cost == pytest.approx(clf.loss_[y, decisions.action].mean())


def test_offset(family):
    X, y = base(family)
    shifted = X + 1e8
    assert_allclose(posteriors(family, shifted, y), posteriors(family, shifted - 1e8, y), atol=1e-6)


def test_float32_offset(family):
    X, y = base(family, 200_000 if hasattr(family.prototype, "partial_fit") else 2_000)
    shifted = (X + 1e4).astype(np.float32)
    expected = posteriors(family, shifted.astype(np.float64) - 1e4, y)
    assert_allclose(posteriors(family, shifted, y), expected, atol=1e-8)


def test_units(family):
    X, y = base(family)
    scaled = X * [1e-6, 1, 1, 1e6]
    assert_allclose(posteriors(family, scaled, y), posteriors(family, X, y), atol=1e-8)


def test_constant_column(family):
    X, y = base(family)
    train, queries = np.c_[X, np.full(len(X), 0.1)], np.c_[X, np.full(len(X), 1e4)][:200]
    assert_allclose(posteriors(family, train, y, queries), posteriors(family, X, y), atol=1e-9)


def test_dependent_column(family):
    X, y = base(family)
    X = np.c_[X, X[:, 0] + X[:, 1]]
    assert family.make().fit(X, y).score(X, y) > 0.6


@pytest.mark.parametrize(("n_rows", "spread"), [(1, 0), (3, 0.1), (20, 0)])
def test_tiny_class(family, n_rows, spread):
    X, y = base(family)
    third = 6 + spread * np.random.default_rng(1).normal(size=(n_rows, 4))
    clf = family.make().fit(np.r_[X, third], np.r_[y, [2] * n_rows])
    assert clf.predict([[6.01] * 4, [5.99] * 4]).tolist() == [2, 2]


def test_wide_rows(family):
    X, y = base(family, 60, 300)
    proba = posteriors(family, X, y)
    assert_allclose(proba.sum(axis=1), 1)
    assert np.mean(proba.argmax(axis=1) == y) > 0.9


def test_far_query(family):
    clf, far = family.make().fit(*base(family)), np.full((1, 4), 1000.0)
    assert_allclose(clf.predict_proba(far).sum(), 1)
    joint = clf.predict_joint_log_proba(far)[0]
    assert_allclose(clf.predict_log_proba(far)[0], joint - np.logaddexp(*joint), 1e-7, 1e-7)


def assert_unscorable(family, cell):
    X, y = base(family)
    clf, queries = family.make().fit(X, y), X[:100].astype(float)
    queries[70, 2] = cell
    for method in (clf.predict, clf.predict_proba):
        with pytest.raises(ValueError, match=r"row 70 .*column 2"):
            method(queries)
    decisions = clf.decide(queries)
    assert np.flatnonzero(decisions.labels == "unknown").tolist() == [70]
    assert np.flatnonzero(np.isnan(decisions.risk)).tolist() == [70]


def test_infinite_cell(family):
    assert_unscorable(family, np.inf)
    X, y = base(family)
    X = X.astype(float)
    X[5, 1] = np.inf
    with pytest.raises(ValueError, match=r"row 5.*column 1"):
        family.make().fit(X, y)


def test_huge_cell(family):
    assert_unscorable(family, 1e160)


def test_empty_row_and_batch(family):
    clf, nothing = family.make().fit(*base(family)), np.full((1, 4), np.nan)
    assert_allclose(clf.predict_proba(nothing)[0], clf.priors_)
    assert clf.decide(nothing).labels.tolist() == ["unknown"]
    assert clf.predict_proba(nothing[:0]).shape == (0, 2)
    assert clf.predict(nothing[:0]).shape == clf.decide(nothing[:0]).risk.shape == (0,)


def test_priors(family):
    X, y = base(family)
    clf = family.make(priors=(2, 2)).fit(X, y)
    assert_allclose(clf.priors_, [0.5, 0.5])
    assert set(clf.with_priors((0, 1)).decide(X).labels) <= {1, "unknown"}
    assert_array_equal(clf.with_priors({1: 9, 0: 1}).log_likelihood(X), clf.log_likelihood(X))
    with pytest.raises(ValueError, match="priors"):
        family.make(priors=(-0.5, 1.5)).fit(X, y)


def test_zero_weight(family):
    X, y = base(family)
    weights = np.r_[np.ones(len(X)), 0, 0]
    found = posteriors(family, np.r_[X, [[1e7] * 4] * 2], np.r_[y, 0, 7], sample_weight=weights)
    assert_allclose(found, posteriors(family, X, y), atol=1e-9)


def test_batches(family):
    if not hasattr(family.prototype, "partial_fit"):
        pytest.skip("the model is not made of moments or counts")
    X, y = base(family, 300)
    chunked = family.make()
    for i in range(0, len(X), 10):
        chunked.partial_fit(X[i : i + 10], y[i : i + 10])
    ones, zeros = (family.make().partial_fit(X[y == k], y[y == k]) for k in (1, 0))
    for clf in (chunked, ones.merge(zeros)):
        assert_allclose(clf.predict_proba(X[:200]), posteriors(family, X, y), atol=1e-10)
    assert ones.classes_.tolist() == [1]


def test_layouts(family):
    X, y = base(family, 300)
    expected, original = posteriors(family, X, y), X.copy()
    X.flags.writeable = False
    strided = np.repeat(np.repeat(X[::-1], 2, axis=0), 3, axis=1)[::-2, ::3]
    swapped = X.astype(X.dtype.newbyteorder(">"))
    for same in (X, np.asfortranarray(X), strided, swapped, np.ma.array(X), X.tolist()):
        assert_allclose(posteriors(family, same, y), expected, atol=1e-11)
        assert_array_equal(same, original)


def test_masked_cells(family):
    X, y = base(family, 300)
    mask = np.random.default_rng(1).random(X.shape) < 0.1
    expected = posteriors(family, np.where(mask, np.nan, X), y)
    assert_allclose(posteriors(family, np.ma.array(X, mask=mask), y), expected, atol=1e-11)


def test_pickle(family):
    X, y = base(family, 300)
    clf = family.make(rule=br.DecisionRule(reject_cost=0.2)).fit(X, y)
    assert_array_equal(pickle.loads(pickle.dumps(clf)).decide(X).risk, clf.decide(X).risk)


def test_bad_input_changes_nothing(family):
    X, y = base(family, 300)
    clf = family.make()
    with pytest.raises(NotFittedError):
        clf.predict(X)
    before = clf.fit(X, y).predict_proba(X)
    for message, arguments in [
        ("Reshape", (X[:, 0], y)),
        ("rows", (X, y[1:])),
        ("continuous", (X, y + 0.5)),
        ("missing", (X, np.where(y, np.nan, 0))),
        ("sample_weight", (X, y, -y)),
        ("sample_weight", (X, y, 0 * y)),
        ("Complex", (X * 1j, y)),
    ]:
        with pytest.raises(ValueError, match=message):
            clf.fit(*arguments)
    with pytest.raises(ValueError, match="stranger"):
        clf.set_params(rule=br.DecisionRule({"stranger": {0: 1}})).fit(X, y)
    with pytest.raises(ValueError, match="3 features"):
        clf.predict(X[:, :3])
    assert_array_equal(clf.predict_proba(X), before)
