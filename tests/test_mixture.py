"""GaussianMixture and MixtureClassifier."""

import pickle
import tracemalloc
from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal
from sklearn import mixture as peer
from sklearn.exceptions import ConvergenceWarning

import bayesrule as br
from bayesrule.densities.mixture.estimation import MixtureEstimation
from bayesrule.densities.mixture.source import Part

FORMS = ["full", "tied", "diagonal", "spherical", "tied-diagonal", "tied-spherical"]
CENTRES = np.array([[0.0, 0, 0], [5, 0, 1], [0, 5, -1]])

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def blobs(n=600, spread=1.0, gaps=0.0, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, n, p=[0.5, 0.3, 0.2])
    X = CENTRES[labels] + spread * rng.normal(size=(n, 3)) @ [[1, 0.5, 0], [0, 1, 0.3], [0, 0, 0.6]]
    X[rng.random(X.shape) < gaps] = np.nan
    return X, labels


def log_joint(weights, means, covariances, X):
    pairs = zip(means, covariances, strict=True)
    return np.log(weights) + np.array([multivariate_normal(*pair).logpdf(X) for pair in pairs]).T


def table(data, name):
    frame = pd.read_csv(next(data.glob(f"{name}.csv*")))
    return frame.drop(columns="class").to_numpy(float), frame["class"].to_numpy()


@pytest.mark.parametrize("steps", [1, 2, 15])
@pytest.mark.parametrize(
    ("form", "name", "given"),
    [
        ("full", "full", np.tile(np.eye(3), (3, 1, 1))),
        ("tied", "tied", np.eye(3)),
        ("diagonal", "diag", np.ones((3, 3))),
        ("spherical", "spherical", np.ones(3)),
    ],
)
def test_ml_equals_scikit_learn_step_for_step(either_backend, form, name, given, steps):
    X, _ = blobs(spread=2)
    same = {"max_iter": steps, "tol": 0, "means_init": X[:3], "weights_init": [0.2, 0.3, 0.5]}
    ours = br.GaussianMixture(3, form, "ml", covariances_init=2 * given, **same).fit(X)
    theirs = peer.GaussianMixture(
        3, covariance_type=name, reg_covar=0, precisions_init=given / 2, **same
    ).fit(X)
    matrices = theirs.covariances_
    if form in ("diagonal", "spherical"):
        matrices = matrices.reshape(3, -1, 1) * np.eye(3)
    assert ours.n_iter_ == steps
    assert_allclose(ours.history_[-1] / len(X), theirs.lower_bound_, rtol=1e-10)
    assert_allclose(ours.weights_, theirs.weights_, atol=1e-10)
    assert_allclose(ours.means_, theirs.means_, atol=1e-10)
    assert_allclose(ours.covariances_, np.broadcast_to(matrices, (3, 3, 3)), atol=1e-10)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-10)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_allclose([ours.bic(X), ours.aic(X)], [theirs.bic(X), theirs.aic(X)], rtol=1e-10)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("estimate", ["ml", "map"])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_the_objective_never_falls(either_backend, form, estimate, gaps):
    X, _ = blobs(300, spread=2, gaps=gaps)
    weights = np.random.default_rng(0).random(len(X))
    fitted = br.GaussianMixture(3, form, estimate, 25, tol=0).fit(X, sample_weight=weights)
    assert np.diff(fitted.history_).min() > -1e-10
    assert fitted.history_[-1] > fitted.history_[0]


@pytest.mark.parametrize("form", FORMS)
def test_gaps_leave_the_estimate_at_a_maximum_of_the_marginal_likelihood(form):
    X, _ = blobs(150, gaps=0.25)
    X = X[~np.isnan(X).all(axis=1)]
    fitted = br.GaussianMixture(2, form, "ml", 2000, tol=1e-13).fit(X)

    def log_likelihood(weights, means, covariances):
        total = 0
        for known in np.unique(~np.isnan(X), axis=0):
            rows = X[(~np.isnan(X) == known).all(axis=1)][:, known]
            joint = log_joint(weights, means[:, known], covariances[:, known][:, :, known], rows)
            total += logsumexp(np.atleast_2d(joint), axis=1).sum()
        return total

    w, m, c = fitted.weights_, fitted.means_, fitted.covariances_
    best = log_likelihood(w, m, c)
    assert_allclose([fitted.history_[-1], fitted.score_samples(X).sum()], best)
    for step in (-1e-3, 1e-3):
        for moved in [
            (w + np.array([step, -step]), m, c),
            (w, m + step, c),
            (w, m, c * (1 + step)),
        ]:
            assert log_likelihood(*moved) < best


def test_a_weight_is_copies_in_any_order_and_units(either_backend):
    X, _ = blobs(200, spread=2, gaps=0.05)
    rng, units = np.random.default_rng(0), np.array([1e-6, 1, 1e6])
    weights = rng.integers(4, size=len(X))
    weighted = br.GaussianMixture(3).fit(X, sample_weight=weights)
    copies = br.GaussianMixture(3).fit(rng.permutation(np.repeat(X, weights, axis=0)) * units)
    assert_allclose(copies.predict_proba(X * units), weighted.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("n", [600, 20_000])
def test_bic_finds_the_components(either_backend, n):
    fitted = br.GaussianMixture("bic").fit(blobs(n)[0])
    order = np.argsort(-fitted.weights_)
    assert_allclose(fitted.means_[order], CENTRES, atol=6 / n**0.5)
    assert fitted.converged_


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize("point", [0.0, 1.5, 4.0])
def test_copies_of_a_point_collapse_no_component(d, point):
    X = np.r_[np.random.default_rng(0).normal(size=(300, d)), np.full((30, d), point)]
    assert np.linalg.eigvalsh(br.GaussianMixture("bic").fit(X).covariances_).min() > 0.005


def test_a_collapse_under_ml_is_named_and_bic_steps_round_it():
    X = np.r_[blobs(100)[0], np.full((30, 3), 50.0)]
    with pytest.raises(ValueError, match=r"component \d is singular.*'map'"):
        br.GaussianMixture(2, estimate="ml").fit(X)
    assert br.GaussianMixture("bic", estimate="ml").fit(X).n_components_ == 1


def test_a_wide_component_does_not_blur_narrow_ones():
    X = np.random.default_rng(0).normal([0, 10, 1e5], [1, 1, 1e3], (1000, 3)).reshape(-1, 1)
    fitted = br.GaussianMixture(3, means_init=[[0], [10], [1e5]]).fit(X)
    assert_allclose(fitted.covariances_.ravel(), [1, 1, 1e6], rtol=0.15)


def test_a_given_mean_finds_a_cluster_too_rare_for_the_sample():
    X = np.random.default_rng(0).normal(size=(200_000, 1))
    X[:3] += 30
    fitted = br.GaussianMixture(2, means_init=[[0], [29]]).fit(X)
    assert_allclose(fitted.weights_[1] * len(X), 3)
    assert_allclose(fitted.means_[1], X[:3].mean(axis=0))


def test_everything_comes_from_the_best_restart():
    X = np.random.default_rng(0).random((300, 3))
    fits = [br.GaussianMixture(5, n_init=n).fit(X) for n in range(1, 7)]
    scores, best = [fitted.score(X) for fitted in fits], fits[-1]
    assert np.all(np.diff(scores) >= 0)
    assert scores[-1] > scores[0]
    assert_array_equal(best.history_, fits[np.argmax(scores)].history_)
    joint = log_joint(best.weights_, best.means_, best.covariances_, X)
    assert_allclose(best.score_samples(X), logsumexp(joint, axis=1))
    assert_array_equal(best.fit_predict(X), joint.argmax(axis=1))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("estimate", ["ml", "map"])
def test_an_emptied_component_has_no_weight(either_backend, form, estimate):
    X, _ = blobs(200)
    start = {"weights_init": [1, 1, 1], "covariances_init": np.tile(np.eye(3), (3, 1, 1))}
    far = np.r_[CENTRES[:2], [[1e4] * 3]]
    fitted = br.GaussianMixture(3, form, estimate, means_init=far, **start).fit(X)
    assert fitted.weights_[2] == 0
    assert_array_equal(fitted.means_[2], far[2])
    assert np.linalg.eigvalsh(fitted.covariances_).min() > 0
    assert np.diff(fitted.history_).min() > -1e-10
    assert not fitted.predict_proba(X)[:, 2].any()
    assert np.abs(fitted.sample(100, 0)).max() < 100


def test_constant_and_empty_columns_are_left_out(either_backend):
    X, _ = blobs(200)
    wide = np.c_[np.full(len(X), 7.0), X, np.full(len(X), np.nan)]
    plain, fitted = br.GaussianMixture(3).fit(X), br.GaussianMixture(3).fit(wide)
    assert fitted.ignored_features_ == [0, 4]
    assert_allclose(fitted.score_samples(wide), plain.score_samples(X))
    assert np.all(fitted.sample(5)[:, 0] == 7)
    start = {"means_init": fitted.means_, "covariances_init": fitted.covariances_}
    assert_allclose(br.GaussianMixture(3, **start).fit(wide).means_, fitted.means_, atol=0.02)
    assert br.GaussianMixture(2).fit(np.ones((5, 2))).weights_.tolist() == [1, 0]


def test_samples_follow_the_mixture():
    fitted = br.GaussianMixture(3).fit(blobs()[0])
    drawn, mean = fitted.sample(200_000, 0), fitted.weights_ @ fitted.means_
    spread = fitted.covariances_ + np.einsum("ci,cj->cij", *[fitted.means_ - mean] * 2)
    assert_allclose(drawn.mean(axis=0), mean, atol=0.02)
    assert_allclose(np.cov(drawn.T), np.tensordot(fitted.weights_, spread, 1), atol=0.06)


def test_only_a_fit_that_was_cut_short_warns(recwarn):
    X, _ = blobs(spread=3)
    assert br.GaussianMixture(3, max_iter=3, tol=0).fit(X).n_iter_ == 3
    assert not recwarn
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert not br.GaussianMixture(3, max_iter=2).fit(X).converged_


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_components": 0}, "n_components"),
        ({"n_components": "aic"}, "n_components"),
        ({"n_components": 51}, "n_samples=50"),
        ({"estimate": "bayes"}, "estimate"),
        ({"tol": -1}, "tol"),
        ({"random_state": "x"}, "random_state"),
        ({"n_components": "bic", "means_init": CENTRES}, "given start"),
        ({"n_components": 2, "means_init": CENTRES}, r"means_init must have shape \(2, 3\)"),
        ({"means_init": [[0, 0, np.nan]]}, "means_init must be finite"),
        ({"weights_init": [-1]}, "weights_init"),
        ({"covariances_init": np.ones((1, 3, 3))}, "positive definite"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        br.GaussianMixture(**parameters).fit(blobs(50)[0])


@pytest.mark.parametrize("estimator", [br.GaussianMixture("bic"), br.MixtureClassifier(2)])
def test_rows_in_parts_give_the_same_fit(estimator):
    X, labels = blobs(15_000, gaps=0.01)
    weights, y = np.random.default_rng(0).random(len(X)), np.sort(labels) > 0
    batch, cuts = estimator._read_batch(X, y, weights), [0, 10, 10, 6000, len(X)]
    parts = [
        Part(
            replace(batch, rows=batch.rows.take(s), labels=batch.labels[s], weights=weights[s]),
            s.start,
        )
        for s in map(slice, cuts, cuts[1:])
    ]

    def source(step):
        return reduce(lambda a, b: a.merge(b), map(pickle.loads(pickle.dumps(step)), parts))

    found = MixtureEstimation.of(estimator).fit(source, batch.classes).term()
    wanted = estimator.fit(X, y, weights)._model.terms[0]
    assert_allclose(found.means, wanted.means, atol=1e-10)
    assert_allclose(found.whiteners, wanted.whiteners, atol=1e-10)


def test_memory_grows_by_about_one_number_a_row(either_backend):
    def peak(n):
        X = blobs(n)[0]
        tracemalloc.start()
        br.GaussianMixture(8, max_iter=1).fit(X)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert (peak(600_000) - peak(100_000)) / 500_000 <= 8


@pytest.mark.parametrize("name", ["iris", "letter", "pendigits", "satimage", "vowel"])
def test_default_fits_are_as_likely_as_scikit_learns(data, name):
    X, _ = table(data, name)
    theirs = peer.GaussianMixture(3, random_state=0).fit(X).score(X)
    assert br.GaussianMixture(3).fit(X).score(X) > theirs - 0.2


@pytest.mark.parametrize(
    ("name", "n", "error"), [("pendigits", 7494, 0.03), ("letter", 15000, 0.045)]
)
def test_classifier_on_published_splits(data, name, n, error):
    X, y = table(data, name)
    assert 1 - br.MixtureClassifier().fit(X[:n], y[:n]).score(X[n:], y[n:]) < error


@pytest.mark.parametrize("form", FORMS)
def test_classifier_is_bayes_rule_over_each_class_own_mixture(either_backend, form):
    X, labels = blobs()
    y, starts = np.where(labels == 2, "b", "a"), {"a": CENTRES[:2], "b": X[labels == 2][:2]}
    options = {"covariance": form, "estimate": "ml", "max_iter": 5, "tol": 0}
    options |= {"weights_init": [1, 1], "covariances_init": np.tile(np.eye(3), (2, 1, 1))}
    clf, joint = br.MixtureClassifier(2, means_init=starts, **options).fit(X, y), []
    for k, label in enumerate("ab"):
        alone = br.GaussianMixture(2, means_init=starts[label], **options).fit(X[y == label])
        for name in ("weights_", "means_", "covariances_"):
            assert_allclose(getattr(clf, name)[k], getattr(alone, name), atol=1e-10)
        joint.append(alone.score_samples(X) + np.log(np.mean(y == label)))
    assert_allclose(clf.predict_proba(X), softmax(np.array(joint).T, axis=1), atol=1e-10)
    assert clf.score(*clf.sample(500, 0)) > 0.95


@pytest.mark.parametrize("form", FORMS)
def test_classifier_copes_with_a_class_of_fewer_rows_than_components(either_backend, form):
    X, y = blobs(200)
    X, y = np.r_[X, [[20, 20, 20], [20, 21, 20], [-20, -20, np.nan]]], np.r_[y, 3, 3, 4]
    clf = br.MixtureClassifier(4, form).fit(X, y)
    assert clf.n_components_[3] <= 2
    assert clf.n_components_[4] == 1
    assert clf.predict([[20, 20.4, 20.1], [-20, -20, 0]]).tolist() == [3, 4]
