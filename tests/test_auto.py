"""AutoBayes: its figures against a plain cross-validation, and its choices on known problems."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import log_softmax
from sklearn.model_selection import PredefinedSplit

import bayesrule as br
from bayesrule.classifiers.validation import Folds
from bayesrule.columns.targets import Targets

LDA, QDA = br.GaussianClassifier("tied"), br.GaussianClassifier()


def blobs(n=300, d=3, seed=0):
    y = np.arange(n) % 2
    return np.random.default_rng(seed).normal(size=(n, d)) + y[:, None], y


def test_the_leaderboard_is_a_plain_cross_validation(either_backend):
    X, y = blobs(120)
    loss = np.array([[0, 1], [4, 0]])
    # With a fold for each row, there is only one way to split them.
    auto = br.AutoBayes([QDA], cv=len(y), rule=br.DecisionRule(loss, 0.45)).fit(X, y)
    [entry] = auto.leaderboard_
    scores = np.vstack(
        [
            br.GaussianClassifier().fit(np.delete(X, i, 0), np.delete(y, i)).log_likelihood(X[[i]])
            for i in range(len(y))
        ]
    )
    log_proba = log_softmax(scores / entry.temperature, axis=1)
    costs = np.c_[loss, [0.45, 0.45]]
    risks = np.exp(log_proba) @ costs
    assert_allclose(entry.log_loss, -log_proba[np.arange(len(y)), y].mean())
    assert_allclose(entry.cost, costs[y, risks.argmin(axis=1)].mean())
    assert_allclose(entry.error, np.mean(risks[:, :2].argmin(axis=1) != y))
    assert auto.temperature_ == entry.temperature


def test_it_finds_the_family_that_suits():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    rings = np.sin(4 * np.hypot(*X.T)) > 0
    best = br.AutoBayes().fit(X, rings).best_
    assert isinstance(best, br.MixtureClassifier | br.ParzenClassifier | br.KNNClassifier)
    words = pd.DataFrame(rng.choice(["u", "v"], (600, 3)), columns=[*"abc"])
    xor = words.a == words.b
    assert br.AutoBayes().fit(words, xor).score(words, xor) == 1


def test_a_rule_ranks_by_cost_and_no_rule_by_log_loss():
    X, y = blobs()
    for rule, figure in [(None, "log_loss"), (br.DecisionRule([[0, 1], [9, 0]]), "cost")]:
        figures = [getattr(entry, figure) for entry in br.AutoBayes(rule=rule).rank(X, y)]
        assert len(figures) > 10
        assert np.all(np.diff(figures) > -1e-8)


def test_calibration_undoes_copied_columns():
    X, y = blobs(4000, 1)
    assert 4.3 < br.AutoBayes([br.NaiveBayes()]).fit(np.tile(X, 5), y).temperature_ < 5.7


def test_the_temperature_suits_the_refit_and_not_the_subsample():
    X, y = blobs(20_000, 20)
    X -= 0.7 * y[:, None]
    assert br.AutoBayes([QDA]).fit(X[:400], y[:400]).temperature_ > 1.5
    assert 0.85 < br.AutoBayes([QDA], max_rows=400).fit(X, y).temperature_ < 1.2


def test_separable_classes_are_not_sharpened_without_limit():
    X, y = blobs(40, 1)
    assert br.AutoBayes([LDA]).fit(X + 6 * y[:, None], y).temperature_ == 1


def test_rare_classes_survive_the_folds_and_the_subsample():
    X, y = blobs(2000)
    X, y = np.r_[X, [[9] * 3, [-9] * 3, [-9.1] * 3]], np.r_[y, 2, 3, 3]
    auto = br.AutoBayes(max_rows=200).fit(X, y)
    assert auto.classes_.tolist() == [0, 1, 2, 3]
    assert auto.class_count_.tolist() == [1000, 1000, 1, 2]
    assert np.isfinite(auto.leaderboard_[0].log_loss)


def test_folds_are_stratified():
    labels = np.repeat([0, 1, 2], [9000, 999, 1])
    folds = Folds.of(Targets(np.arange(3), labels, None), 5, 1000, np.random.default_rng(0))
    own = labels[folds.rows]
    assert np.bincount(own).tolist() == [900, 99, 1]
    assert {tuple(np.bincount(own[test])) for _, test in folds.splits} == {(180, 19), (180, 20)}


def test_held_out_rows_are_weighted_to_the_priors():
    X, y = blobs(20_000, 1)
    [entry] = br.AutoBayes([LDA], priors=[9, 1]).rank(X, y)
    truth = br.GaussianClassifier.from_parameters([0, 1], 1.0, [9, 1])
    assert abs(entry.error - truth.bayes_error().error) < 0.003


def test_given_folds():
    X, y = blobs()
    halves = [(np.arange(150), np.arange(150, 300))]
    expected = 1 - br.GaussianClassifier().fit(X[:150], y[:150]).score(X[150:], y[150:])
    for cv in (halves, PredefinedSplit(np.repeat([-1, 0], 150))):
        assert_allclose(br.AutoBayes([QDA], cv).rank(X, y)[0].error, expected)


@pytest.mark.parametrize("y", [[0, 1, 2], [0, 0, 1], [5, 5, 5]])
def test_three_rows(y):
    X = [[0.0, 1], [0.1, 1.1], [5, 7]]
    assert br.AutoBayes().fit(X, y).predict(X)[2] == y[2]


def test_it_saves_and_changes_its_rule_like_its_best(tmp_path):
    X, y = blobs()
    auto = br.AutoBayes().fit(X, y).with_rule(br.DecisionRule(reject_cost=0.2)).with_priors([1, 3])
    auto.save(tmp_path / "auto.npz")
    loaded = br.load(tmp_path / "auto.npz")
    assert [entry[:6] for entry in loaded.leaderboard_] == [e[:6] for e in auto.leaderboard_]
    for same in (loaded, loaded.best_, auto.best_):
        assert_array_equal(same.decide(X).risk, auto.decide(X).risk)
        assert same.rule.reject_cost == 0.2
    assert_allclose(auto.with_priors(None).priors_, 0.5)


def test_an_id_column_rules_out_only_the_tables_of_pairs():
    X, y = blobs(6000, 2)
    frame = pd.DataFrame({"id": [f"r{i}" for i in range(len(y))], "a": X[:, 0], "b": X[:, 1]})
    auto = br.AutoBayes().fit(frame, y)
    assert isinstance(auto.best_, br.NaiveBayes)
    assert auto.leaderboard_[0].error < 0.27


def test_numbers_named_as_categories():
    X = np.random.default_rng(0).integers(0, 40, (2000, 2))
    auto = br.AutoBayes(categorical=[0]).fit(X, X[:, 0] % 2)
    assert auto.score(X, X[:, 0] % 2) == 1
    assert len(auto.best_.categories_[0]) == 40


def test_sparse_counts():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X = sparse.coo_array(rng.poisson(rng.gamma(0.3, size=(2, 50))[y]))
    assert br.AutoBayes().fit(X, y).score(X, y) > 0.95


def test_a_candidate_that_refuses_is_left_out():
    frame, y = pd.DataFrame({"word": ["u", "v"] * 20}), [0, 1] * 20
    assert len(br.AutoBayes([QDA, br.NaiveBayes()]).fit(frame, y).leaderboard_) == 1
    with pytest.raises(ValueError, match=r"no candidate .*column 'word' holds text"):
        br.AutoBayes([QDA]).fit(frame, y)
    for bad in ({"candidates": []}, {"candidates": ["qda"]}, {"cv": 1}, {"max_rows": 0}):
        with pytest.raises(ValueError, match=next(iter(bad))):
            br.AutoBayes(**bad).fit(frame, y)


def test_the_runner_up_steps_in_when_the_best_refuses_all_the_rows():
    X, y = blobs(5000)
    X[7, 0] = 1e160
    auto = br.AutoBayes([LDA, br.NaiveBayes(numeric="binned")], max_rows=50).fit(X, y)
    assert [type(entry.estimator) for entry in auto.leaderboard_] == [br.NaiveBayes]


@pytest.mark.parametrize(("name", "most"), [("nursery", 0.03), ("vowel", 0.06)])
def test_real_tables(data, name, most):
    facts = json.loads((data / "datasets.json").read_text("utf-8"))[name]
    frame = pd.read_csv(data / facts["file"], keep_default_na=False, na_values=[""])
    frame = frame.sample(frac=1, random_state=0)
    y, n = frame.pop("class"), len(frame) * 3 // 4
    assert 1 - br.AutoBayes().fit(frame[:n], y[:n]).score(frame[n:], y[n:]) < most
