"""BayesClassifier, over this library's densities and over others."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import softmax
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KernelDensity

import bayesrule as br


def two_classes(n=200):
    y = np.arange(n) % 2
    return np.random.default_rng(0).normal(size=(n, 3)) * (1 + y[:, None]) + y[:, None], y


class Frequencies:
    """A density of the first column's words, with no weights and nothing of scikit-learn's."""

    def fit(self, X):
        self.words = self.first(X)

    def score_samples(self, X):
        with np.errstate(divide="ignore"):
            return np.log((self.first(X)[:, None] == self.words).mean(axis=1))

    @staticmethod
    def first(X):
        return np.asarray(X)[:, 0]


@pytest.mark.parametrize(
    ("density", "same"),
    [
        (br.Gaussian("tied"), br.GaussianClassifier("tied")),
        (br.Gaussian(estimate="bayes"), br.GaussianClassifier(estimate="bayes")),
        (br.GaussianMixture(2), br.MixtureClassifier(2)),
        (br.Parzen("cv"), br.ParzenClassifier()),
    ],
)
def test_our_densities_share_what_was_found_on_all_rows(either_backend, density, same):
    X, y = two_classes()
    X[y == 0, 2] = 0.5
    clf = br.BayesClassifier(density).fit(X, y)
    assert_array_equal(clf.log_likelihood(X), same.fit(X, y).log_likelihood(X))
    constant, other = clf.log_likelihood([[0, 0, 0.5], [0, 0, 0.7]])[:, 0]
    assert -np.inf < other < constant
    assert not hasattr(density, "n_features_in_")


def test_a_network_scores_a_category_that_its_class_never_saw(either_backend):
    X, y = pd.DataFrame({"colour": [*"rrgrgb"], "size": [*"sllssl"]}), [0, 0, 0, 1, 1, 1]
    clf = br.BayesClassifier(br.BayesianNetwork(edges=[])).fit(X, y)
    assert_allclose(np.exp(clf.log_likelihood(X[5:])), [[1 / 6 * 3 / 5, 2 / 6 * 2 / 5]])


@pytest.mark.parametrize(
    "density",
    [
        br.Gaussian(),
        br.GaussianMixture(2),
        br.MaxEntropy(),
        br.Parzen(),
        br.KNNDensity(),
        br.BayesianNetwork(),
    ],
    ids=repr,
)
def test_our_densities_save(density, tmp_path):
    X, y = two_classes()
    clf = br.BayesClassifier(density).fit(X, y)
    clf.save(tmp_path / "model.npz")
    assert clf.score(X, y) > 0.7
    assert_array_equal(br.load(tmp_path / "model.npz").predict_proba(X), clf.predict_proba(X))


@pytest.mark.parametrize("features", [1, [np.positive]])
def test_maximum_entropy_classes(either_backend, features):
    X, y = two_classes()
    X = np.abs(X)
    clf = br.BayesClassifier(br.MaxEntropy((0, np.inf), features)).fit(X, y)
    wanted = [stats.expon(scale=X[y == k].mean(axis=0)).logpdf(X).sum(axis=1) for k in (0, 1)]
    assert_allclose(clf.log_likelihood(X).T, wanted)
    assert clf.decide(-X[:1]).labels.tolist() == ["unknown"]


def test_another_library_density_gets_the_whole_decision_layer(either_backend):
    X, y = two_classes()
    weights, loss = np.random.default_rng(1).random(len(y)), np.array([[0, 1], [4, 0]])
    rule = br.DecisionRule(loss, reject_cost=0.6)
    clf = br.BayesClassifier(KernelDensity(), [0.7, 0.3], rule).fit(X, y, weights)
    alone = [KernelDensity().fit(X[y == k], sample_weight=weights[y == k]) for k in (0, 1)]
    scores = np.transpose([each.score_samples(X) for each in alone])
    proba = softmax(scores + np.log([0.7, 0.3]), axis=1)
    assert_allclose(clf.densities_[1].score_samples(X), scores[:, 1])
    assert_allclose(clf.predict_proba(X), proba)
    assert_allclose(clf.decide(X).risk, np.minimum((proba @ loss).min(axis=1), 0.6))
    assert_allclose(clf.with_priors("uniform").predict_proba(X), softmax(scores, axis=1))
    assert clf.calibrated(X, y).temperature_ != 1
    X[3, 1] = np.nan
    assert np.flatnonzero(clf.decide(X).labels == "unknown").tolist() == [3]
    assert br.evaluate(clf, X, y).coverage < 1
    with pytest.raises(ValueError, match=r"row 3 .*column 1 is missing"):
        clf.predict(X)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_plain_density_is_given_the_frame_with_columns_matched_by_name(frame):
    X, y = frame({"word": [*"aabbc"], "other": [*"xyxyx"]}), [0, 0, 0, 1, 1]
    clf = br.BayesClassifier(Frequencies()).fit(X, y, [1, 1, 2, 1, 3])
    new = frame({"extra": [1, 2, 3], "other": [*"xxx"], "word": [*"abz"]})
    half, quarter = np.log([0.5, 0.25])
    assert_allclose(clf.log_likelihood(new), [[half, -np.inf], [half, quarter], [-np.inf] * 2])
    assert clf.decide(new).labels.tolist() == [0, 0, "unknown"]
    with pytest.raises(ValueError, match="row 2"):
        clf.predict(new)
    with pytest.raises(ValueError, match="whole numbers"):
        clf.fit(X, y, [0.5] * 5)


def test_saving_another_library_density_says_why_not(tmp_path):
    clf = br.BayesClassifier(KernelDensity()).fit(*two_classes())
    with pytest.raises(ValueError, match=r"KernelDensity.*pickle"):
        clf.save(tmp_path / "model.npz")


@pytest.mark.parametrize("density", [None, br.Gaussian, br.GaussianMixture(0)])
def test_a_bad_density_is_refused(density):
    with pytest.raises(ValueError, match=r"density must be|n_components"):
        br.BayesClassifier(density).fit(*two_classes())


def test_a_search_reaches_the_parameters_of_the_density():
    grid = {"density__bandwidth": [1e-3, 1.0]}
    search = GridSearchCV(br.BayesClassifier(KernelDensity()), grid, scoring="neg_log_loss", cv=2)
    assert search.fit(*two_classes()).best_params_ == {"density__bandwidth": 1.0}
    assert not hasattr(search.best_estimator_, "partial_fit")
