"""Losses, rejection, priors, calibration and evaluation, on models whose answers are known."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats
from sklearn import metrics
from tables import blobs, with_gaps

import bayesrule as br

from_parameters = br.GaussianClassifier.from_parameters
CREDIT = {"good": {"bad": 1}, "bad": {"good": 5}}


def credit(**rule):
    """Bad risks lie about 0, and good ones about 2."""
    clf = from_parameters([0, 2], 1, classes=["bad", "good"])
    return clf.with_rule(br.DecisionRule(**rule))


def test_rows_of_the_loss_are_the_truth(backend):
    clf = from_parameters([0, 0], 1, [0.7, 0.3]).with_rule(br.DecisionRule([[0, 1], [4, 0]]))
    assert clf.predict([[0]]).tolist() == clf.decide([[0]]).labels.tolist() == [1]
    assert_allclose(clf.decide([[0]]).risk, 0.7)


@pytest.mark.parametrize(
    "loss",
    [
        CREDIT,
        [[0, 5], [1, 0]],
        pd.DataFrame([[0, 1], [5, 0]], ["good", "bad"], ["good", "bad"]),
        pd.DataFrame({"truth": ["good", "bad"], "bad": [1, None], "good": [None, 5]}),
        pl.DataFrame({"truth": ["good", "bad"], "bad": [1, 0], "good": [0, 5]}),
    ],
)
def test_losses_match_by_label(loss):
    assert_array_equal(credit(loss=loss).loss_, [[0, 5], [1, 0]])


def test_a_header_of_text_matches_numbered_classes():
    rule = br.DecisionRule(pd.DataFrame({"1": [3, 0], "0": [0, 2]}))
    assert_array_equal(from_parameters([0, 1], 1).with_rule(rule).loss_, [[0, 3], [2, 0]])


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"loss": {"good": {"bda": 1}, "bad": {"good": 5}}}, "misspelt.*bda"),
        ({"loss": {"god": {"bad": 1}, "bad": {"good": 5}}}, "'god'"),
        ({"loss": {"bad": {"good": 5}}}, r"\('good', 'bad'\)"),
        ({"loss": np.ones((3, 3))}, "2 classes"),
        ({"loss": [[0, np.nan], [1, 0]]}, "finite"),
        ({"loss": {"good": 1}}, "mapping"),
        ({"reject_cost": "high"}, "reject_cost"),
    ],
)
def test_bad_rules_are_named(rule, message):
    with pytest.raises(ValueError, match=message):
        credit(**rule)


def test_extra_actions_and_rejection_equal_brute_force(backend):
    X, y = blobs(3000)
    loss = np.c_[np.random.default_rng(0).uniform(1, 3, (3, 3)) * (1 - np.eye(3)), [0.1, 0.2, 1]]
    rule = br.DecisionRule(pd.DataFrame(loss, columns=[0, 1, 2, "review"]), reject_cost=0.4)
    clf = br.GaussianClassifier(rule=rule).fit(X, y)
    risks = np.c_[clf.predict_proba(X) @ loss, np.full(len(X), 0.4)]
    assert clf.actions_.tolist() == [0, 1, 2, "review", "reject", "unknown"]
    assert_allclose(clf.conditional_risk(X), risks, atol=1e-12)
    assert_array_equal(clf.decide(X).action, risks.argmin(axis=1))
    assert_allclose(clf.decide(X).risk, risks.min(axis=1), atol=1e-12)
    assert_array_equal(clf.predict(X), risks[:, :3].argmin(axis=1))
    assert set(clf.decide(X).action) == {0, 1, 2, 3, 4}


def test_equal_risks_go_to_the_earlier_action(backend):
    assert credit(reject_cost=0.5).decide([[1]]).labels.tolist() == ["bad"]
    assert credit().predict([[1]]).tolist() == ["bad"]


def test_novel_rows_are_unknown(backend):
    clf, X = credit(min_log_density=-5), np.linspace(-6, 8, 99)[:, None]
    is_novel = np.log(stats.norm.pdf(X, [0, 2]).mean(axis=1)) < -5
    assert_array_equal(clf.decide(X).labels == "unknown", is_novel)


@pytest.mark.parametrize("name", ["reject", "unknown"])
def test_a_class_named_like_an_outcome(name):
    clf = from_parameters([0, 2], 1, classes=["a", name]).with_rule(
        br.DecisionRule(reject_cost=0.3)
    )
    assert clf.predict([[2]]).tolist() == [name]
    with pytest.raises(ValueError, match=f"{name}_label"):
        clf.decide([[2]])
    rule = br.DecisionRule(reject_cost=0.3, **{f"{name}_label": "?"})
    assert clf.with_rule(rule).decide([[2]]).labels.tolist() == [name]


def test_labels_of_a_rule_may_turn_up_in_a_later_batch():
    clf = br.GaussianClassifier(rule=br.DecisionRule(CREDIT)).partial_fit([[0], [1]], ["bad"] * 2)
    with pytest.raises(ValueError, match="good"):
        clf.predict([[0]])
    assert clf.partial_fit([[8], [9]], ["good"] * 2).predict([[9]]).tolist() == ["good"]


@pytest.mark.parametrize("positive", ["bad", "good"])
@pytest.mark.parametrize("size", [0, 0.05, 0.29, 1])
def test_neyman_pearson_is_the_best_test_of_its_size(either_backend, positive, size):
    clf = credit()
    X, y = clf.sample(2000, random_state=0)
    rule = br.DecisionRule.neyman_pearson(clf, X, y, positive, size)
    alarms = clf.with_priors([0.99, 0.01]).with_rule(rule).predict(X) == positive
    false, true, _ = metrics.roc_curve(y == positive, X[:, 0] * (1 if positive == "good" else -1))
    assert alarms[y != positive].mean() <= size
    assert alarms[y == positive].mean() >= true[false <= size].max()


@pytest.mark.parametrize("bad", [{"priors": [-1, 2]}, {"rule": CREDIT}])
def test_partial_fit_defers_only_what_more_rows_could_settle(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        br.GaussianClassifier(**bad).partial_fit([[0], [1]], ["bad", "good"])


def test_likelihood_ratio(backend):
    assert_allclose(credit().log_likelihood_ratio([[0.0], [3.0]], "good", "bad"), [-2, 4])
    with pytest.raises(ValueError, match="'ugly'"):
        credit().log_likelihood_ratio([[0]], "good", "ugly")


def test_priors_match_by_label():
    for priors in ({"good": 3, "bad": 1}, pd.Series({"good": 0.75, "bad": 0.25})):
        assert_allclose(credit().with_priors(priors).predict_proba([[1]]), [[0.25, 0.75]])
    for priors in ({"good": 1}, {"good": 1, "bad": 1, "ugly": 1}, [1], "equal", [0, 0]):
        with pytest.raises(ValueError, match="priors"):
            credit().with_priors(priors)


@pytest.mark.parametrize("shares", [[0.7, 0.2, 0.1], [0.5, 0, 0.5]])
def test_estimated_priors_are_the_fixed_point_of_em(either_backend, shares):
    clf = from_parameters([0, 2, 4], 1)
    X = clf.with_priors(shares).sample(2000, random_state=3)[0]
    likelihoods, expected = stats.norm.pdf(X, [0, 2, 4]), np.ones(3) / 3
    for _ in range(2000):
        expected *= (likelihoods / (likelihoods @ expected)[:, None]).mean(axis=0)
    assert_allclose(clf.estimate_priors(X), expected, atol=1e-6)


def test_calibration_minimises_log_loss(either_backend):
    X, y = blobs()
    X = X.repeat(3, axis=1)
    clf = br.GaussianClassifier("diagonal", priors=[1, 2, 3]).fit(X, y)

    def posterior(temperature):
        return special.softmax(np.log([1, 2, 3]) + clf.log_likelihood(X) / temperature, axis=1)

    best = optimize.minimize_scalar(lambda t: metrics.log_loss(y, posterior(t)), bounds=(1, 9)).x
    calibrated = clf.calibrated(X, y)
    assert_allclose(calibrated.temperature_, best, rtol=1e-4)
    assert_allclose(calibrated.predict_proba(X), posterior(calibrated.temperature_), atol=1e-12)
    assert_array_equal(calibrated.predict_joint_log_proba(X), clf.predict_joint_log_proba(X))
    assert clf.temperature_ == 1


@pytest.mark.parametrize("estimate", ["ml", "bayes"])
def test_explain_splits_the_likelihood_by_column(backend, estimate):
    X, y = blobs()
    clf, queries = br.GaussianClassifier("diagonal", estimate).fit(X, y), with_gaps(X[:30])
    parts = clf.explain(queries)
    assert_allclose(parts.sum(axis=1), clf.log_likelihood(queries), atol=1e-12)
    alone = br.GaussianClassifier("diagonal", estimate).fit(X[:, [3]], y)
    assert_allclose(parts[:, 3], alone.log_likelihood(queries[:, [3]]), atol=1e-12)
    with pytest.raises(ValueError, match="independent"):
        br.GaussianClassifier().fit(X, y).explain(X)


def test_evaluate(either_backend):
    clf = credit(loss=CREDIT, reject_cost=0.6)
    X, y = [[-2], [1.8], [4], [4], [np.inf]], ["bad", "good", "good", "bad", "good"]
    report = br.evaluate(clf, X, y)
    assert_array_equal(report.confusion, [[1, 1, 0, 0], [0, 1, 1, 1]])
    assert (report.baseline_action, report.coverage) == ("bad", 0.6)
    assert_allclose([report.baseline_cost, report.cost], [0.6, (5 + 0.6 + 1) / 5])
    assert_allclose(report.error, np.mean([*(clf.predict(X[:4]) != y[:4]), True]))
    assert_allclose(report.log_loss, metrics.log_loss(y[:4], clf.predict_proba(X[:4])))
    assert_allclose(report.predicted_cost, (clf.decide(X[:4]).risk.sum() + 0.6) / 5)
    assert br.cost_scorer(clf, X, y) == -report.cost
    with pytest.raises(ValueError, match="'ugly' in row 1"):
        br.evaluate(clf, X[:2], ["bad", "ugly"])


def test_a_bad_row_does_not_change_how_a_blank_one_is_judged(either_backend):
    clf = br.GaussianClassifier.from_parameters([0, 3], 1, priors=[0.7, 0.3])
    X, y = np.array([[0], [3], [np.nan], [np.inf]]), [0, 1, 0, 0]
    assert br.evaluate(clf, X[:3], y[:3]).error == 0
    assert br.evaluate(clf, X, y).error == 1 / 4


def test_a_copy_with_other_priors_outlives_its_source(either_backend):
    X, y = np.arange(20.0)[:, None], np.arange(20) % 3
    clf = br.KNNClassifier(7).fit(X, y)
    before, copy = clf.predict_proba(X), clf.with_priors([1, 2, 5])
    np.testing.assert_array_equal(clf.predict_proba(X), before)
    del clf
    refitted = br.KNNClassifier(7, priors=[1, 2, 5]).fit(X, y)
    np.testing.assert_array_equal(copy.predict_proba(X), refitted.predict_proba(X))
    np.testing.assert_array_equal(copy.kneighbors(X), refitted.kneighbors(X))
