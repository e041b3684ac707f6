"""Gaussian estimates and densities against scikit-learn, SciPy and the formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from tables import blobs, catalogue, real_table, with_gaps

import bayesrule as br

FORMS = ["full", "tied", "diagonal", "spherical", "tied-diagonal", "tied-spherical"]


@pytest.mark.parametrize("shape", [(600, 5, 3), (901, 1, 2), (1500, 37, 11)], ids=str)
@pytest.mark.parametrize(
    ("form", "peer"),
    [
        ("full", QuadraticDiscriminantAnalysis()),
        ("tied", LinearDiscriminantAnalysis(solver="lsqr")),
        ("diagonal", GaussianNB(var_smoothing=0)),
    ],
)
def test_ml_equals_scikit_learn(backend, form, peer, shape):
    X, y = blobs(*shape)
    ours = br.GaussianClassifier(form, "ml").fit(X, y)
    assert_allclose(ours.predict_proba(X), peer.fit(X, y).predict_proba(X), rtol=0, atol=1e-9)


@pytest.mark.parametrize("d", [128, 131, 301])
def test_wide_covariances(backend, d):
    X = blobs(700, d, 1)[0]
    assert_allclose(
        br.Gaussian(estimate="ml").fit(X).covariance_, np.cov(X.T, bias=True), atol=1e-12
    )


def textbook(X, y, form, estimate):
    """Each class's mean, covariance or scale matrix, and degrees of freedom."""
    (n, d), groups = X.shape, [X[y == k] for k in np.unique(y)]
    scatters = [np.cov(g.T, bias=True) * len(g) for g in groups]
    if form not in ("full", "tied"):
        scatters = [np.diag(np.diag(s)) for s in scatters]
    floor, v = np.diag(np.diag(sum(scatters))) / n, d if form == "full" else 1
    for group, scatter in zip(groups, scatters, strict=True):
        total, rows = (sum(scatters), n) if "tied" in form else (scatter, len(group))
        if estimate != "ml" and "tied" in form:
            total, rows = total + floor, rows + 1
        elif estimate != "ml":
            total, rows = total + v * (sum(scatters) + floor) / (n + 1), rows + v
        if "spherical" in form:
            total, rows = np.trace(total) * np.eye(d), rows * d
        widened = total * (len(group) + 1) / (len(group) * (rows + 1))
        yield group.mean(axis=0), widened if estimate == "bayes" else total / rows, rows + 1


def log_density(x, mean, matrix, dof, form, estimate):
    known = ~np.isnan(x)
    x, mean, matrix = x[known], mean[known], matrix[np.ix_(known, known)]
    if not known.any():
        return 0
    if estimate != "bayes":
        return stats.multivariate_normal.logpdf(x, mean, matrix)
    if "diagonal" in form:
        return stats.t.logpdf(x, dof, mean, np.sqrt(np.diag(matrix))).sum()
    return stats.multivariate_t.logpdf(x, mean, matrix, dof)


@pytest.mark.parametrize("estimate", ["ml", "map", "bayes"])
@pytest.mark.parametrize("form", FORMS)
def test_likelihoods_are_the_textbook_marginals(backend, form, estimate):
    X, y = blobs(50)
    queries = np.r_[X[:5], with_gaps(X[:14], 0.4), np.full((1, 5), np.nan)]
    clf = br.GaussianClassifier(form, estimate).fit(X, y)
    classes = [*textbook(X, y, form, estimate)]
    expected = np.array([[log_density(x, *c, form, estimate) for c in classes] for x in queries])
    assert_allclose(clf.log_likelihood(queries), expected, atol=1e-10)
    odds = np.exp(expected) * np.bincount(y)
    assert_allclose(clf.predict_proba(queries), odds / odds.sum(axis=1)[:, None], atol=1e-10)
    assert_allclose(clf.covariances_, [matrix for _, matrix, _ in classes], atol=1e-12)
    assert_allclose(clf.means_, [mean for mean, _, _ in classes], atol=1e-12)


@pytest.mark.parametrize("form", FORMS)
def test_weights_are_copies_with_gaps_too(backend, form):
    X, y = blobs(120)
    X, copies = with_gaps(X), np.random.default_rng(0).integers(4, size=120)
    weighted = br.GaussianClassifier(form).fit(X, y, copies)
    repeated = br.GaussianClassifier(form).fit(X.repeat(copies, axis=0), y.repeat(copies))
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-7)


@pytest.mark.parametrize("form", ["full", "tied"])
def test_em_reaches_the_likelihood_maximum(either_backend, form):
    X, y = blobs(80, 2, 2)
    X = with_gaps(X)
    clf = br.GaussianClassifier(form, "ml").fit(X, y)

    def minus_log_likelihood(p):
        total = 0
        for k in range(2):
            a, b, c = p[4:7] if k == 0 or form == "tied" else p[7:]
            mean, matrix = p[2 * k : 2 * k + 2], np.array([[a, b], [b, c]])
            own = X[y == k]
            whole = ~np.isnan(own).any(axis=1)
            total += stats.multivariate_normal.logpdf(own[whole], mean, matrix).sum()
            total += np.nansum(stats.norm.logpdf(own[~whole], mean, np.sqrt([a, c])))
        return -total

    found = np.r_[clf.means_.ravel(), clf.covariances_[:, [0, 0, 1], [0, 1, 1]].ravel()]
    assert np.abs(optimize.approx_fprime(found, minus_log_likelihood, 1e-7)).max() < 1e-3


@pytest.mark.parametrize("form", ["full", "tied", "diagonal"])
def test_batches_with_gaps_come_close_to_one_fit(either_backend, form):
    X, y = blobs(3000)
    X = with_gaps(X + 1000, 0.1)
    X[:50, 2] = X[50:100][y[50:100] == 1, 3] = np.nan
    chunked = br.GaussianClassifier(form)
    for rows in np.split(np.arange(3000), [50, 100, 500, 1500]):
        chunked.partial_fit(X[rows], y[rows])
    whole = br.GaussianClassifier(form).fit(X, y)
    assert_allclose(chunked.means_, whole.means_, rtol=0, atol=0.03)
    assert_allclose(chunked.covariances_, whole.covariances_, atol=0.05)


def test_a_given_prior_is_bayes_rule_one_row_at_a_time(backend):
    X, prior = blobs(12, 3)[0], br.NormalInverseWishart([1, 0, -1], 2.0, np.eye(3) + 0.5, 5)
    mean, strength, scale, dof, evidence = prior.mean, 2.0, prior.scale, 5, 0

    def predictive():
        return stats.multivariate_t(mean, scale * (strength + 1) / strength / (dof - 2), dof - 2)

    for x in X:
        evidence += predictive().logpdf(x)
        scale = scale + np.outer(x - mean, x - mean) * strength / (strength + 1)
        mean, strength, dof = (strength * mean + x) / (strength + 1), strength + 1, dof + 1

    bayes, mode = (br.Gaussian(estimate=e, prior=prior).fit(X) for e in ("bayes", "map"))
    assert_allclose(bayes.score_samples(X + 1), predictive().logpdf(X + 1))
    assert_allclose(bayes.log_evidence_, evidence)
    assert_allclose(mode.mean_, mean)
    assert_allclose(mode.covariance_, scale / (dof + 5))


@pytest.mark.parametrize(
    ("X", "y", "query", "expected"),
    [
        ([0, 2, 4, 6], [0, 0, 1, 1], 4, [0.0180, 0.9820]),
        ([-3, -1, -1, 1, 1, 3], [0, 0, 1, 1, 2, 2], 0, [0.1065, 0.7870, 0.1065]),
    ],
)
def test_worked_tied_examples(backend, X, y, query, expected):
    clf = br.GaussianClassifier("tied", "ml").fit(np.c_[X], y)
    assert_allclose(clf.predict_proba([[query]])[0], expected, atol=5e-5)


def test_variance_at_a_large_offset(backend):
    assert_allclose(br.Gaussian(estimate="ml").fit(1e9 + np.c_[[0, 1, 2]]).covariance_, 2 / 3)


@pytest.mark.parametrize(
    ("form", "centre", "spread", "tolerance"),
    [
        ("full", 1e3, 1, 1e-4),
        ("diagonal", 1e3, 1, 1e-4),
        ("tied", 1e3, 1, 1e-2),
        ("full", 1e5, 1e3, 0.03),
        ("diagonal", 1e5, 1e3, 0.03),
    ],
)
def test_a_distant_class_leaves_the_others_alone(backend, form, centre, spread, tolerance):
    z, y = np.random.default_rng(0).normal(size=(3, 1000)), np.repeat([0, 1, 2], 1000)
    X = np.c_[np.r_[z[0], z[1] + 2, z[2] * spread + centre]]
    queries = np.c_[[0, 1, 2]] if spread == 1 else [[0]]
    three = br.GaussianClassifier(form).fit(X, y).predict_proba(queries)
    two = br.GaussianClassifier(form).fit(X[:2000], y[:2000]).predict_proba(queries)
    assert_allclose(three[:, :2], two, rtol=0, atol=tolerance)


def test_5000_columns_do_not_underflow(backend):
    rng = np.random.default_rng(0)
    clf = br.GaussianClassifier("diagonal").fit(rng.normal(size=(20, 5000)), np.arange(20) % 2)
    assert_allclose(clf.predict_proba(rng.normal(size=(3, 5000))).sum(axis=1), 1)
    distances = np.sqrt(2 * (np.array([3000, 3001]) + np.log(0.5 / np.sqrt(2 * np.pi))))
    clf = br.GaussianClassifier.from_parameters(distances, 1)
    assert_allclose(clf.predict_joint_log_proba([[0]]), [[-3000, -3001]])
    assert_allclose(clf.predict_proba([[0]]), [[0.7311, 0.2689]], atol=5e-5)


@pytest.mark.parametrize("form", ["full", "diagonal"])
def test_singular_ml_names_the_class(backend, form):
    X, y = blobs()
    X[y == 1, 2] = 0.1
    labels = np.array(["a", "b", "c"])[y]
    with pytest.raises(ValueError, match=r"class 'b' is singular.*'map'"):
        br.GaussianClassifier(form, "ml").fit(X, labels)
    clf = br.GaussianClassifier(form, "ml").partial_fit(X, labels)
    with pytest.raises(ValueError, match="class 'b' is singular"):
        clf.predict(X)
    assert clf.partial_fit(X + 1, labels).predict(X).shape == y.shape


def test_map_is_regular_however_many_rows(backend):
    X, y = blobs()
    expected = QuadraticDiscriminantAnalysis().fit(X, y).predict_proba(X)
    X = np.c_[X, X[:, 0] + X[:, 1]]
    assert_allclose(br.GaussianClassifier().fit(X, y, 1e12).predict_proba(X), expected, atol=1e-3)


@pytest.mark.parametrize("estimate", ["ml", "map", "bayes"])
@pytest.mark.parametrize("form", FORMS)
def test_constant_and_empty_columns_are_left_out(either_backend, form, estimate):
    X, y = blobs(90, 2)
    useless = np.full((90, 3), [0.1, np.nan, 7])
    useless[::2, 2] = np.nan
    clf = br.GaussianClassifier(form, estimate).fit(np.c_[useless, X], y)
    assert clf.ignored_features_ == [0, 1, 2]
    expected = br.GaussianClassifier(form, estimate).fit(X, y).predict_proba(X)
    assert_allclose(clf.predict_proba(np.c_[np.ones((90, 3)), X]), expected, atol=1e-10)
    assert_allclose(clf.fit(useless, y).predict_proba(useless), 1 / 3)


@pytest.mark.parametrize("estimate", ["ml", "map", "bayes"])
@pytest.mark.parametrize("form", FORMS)
def test_a_declared_class_is_impossible_until_seen(either_backend, form, estimate):
    X, y = blobs(90, 2, 2)
    clf = br.GaussianClassifier(form, estimate, priors="uniform").partial_fit(X, y, [0, 1, 2])
    expected = br.GaussianClassifier(form, estimate).fit(X, y).predict_proba(X)
    assert_allclose(clf.predict_proba(X), np.c_[expected, np.zeros(90)], atol=1e-10)


def test_too_large_a_model_is_refused():
    with pytest.raises(ValueError, match=r"40000 columns would need 25.6 GB.*'diagonal'"):
        br.GaussianClassifier().fit(np.zeros((2, 40_000)), [0, 1])


@pytest.mark.parametrize(
    ("name", "n_train", "form", "error", "digits"),
    [
        ("vowel", 528, "tied", 0.56, 2),
        ("vowel", 528, "full", 0.53, 2),
        ("letter", 15_000, "tied", 0.302, 3),
        ("letter", 15_000, "full", 0.113, 3),
    ],
)
def test_published_errors(either_backend, data, name, n_train, form, error, digits):
    X, y = real_table(data, name)
    clf = br.GaussianClassifier(form, "ml").fit(X[:n_train], y[:n_train])
    assert round(1 - clf.score(X[n_train:], y[n_train:]), digits) == error


def test_the_default_fits_every_numeric_table(either_backend, data):
    numeric = [name for name, facts in catalogue(data).items() if not facts["categorical"]]
    assert len(numeric) >= 7
    for name in numeric:
        X, y = real_table(data, name)
        assert br.GaussianClassifier().fit(X, y).score(X, y) > 0.85, name


@pytest.mark.parametrize("n_classes", [2, 11])
def test_one_covariance_marginalises_gaps_in_its_posteriors(backend, n_classes):
    X, y = blobs(900, 6, n_classes)
    clf = br.GaussianClassifier("tied").fit(X, y)
    queries = with_gaps(X[:60], np.linspace(0, 1, 60)[:, None])
    joint = np.tile(np.log(clf.priors_), (60, 1))
    for row, x in zip(joint, queries, strict=True):
        if (known := ~np.isnan(x)).any():
            law = stats.multivariate_normal(x[known], clf.covariances_[0][np.ix_(known, known)])
            row += law.logpdf(clf.means_[:, known])
    found = clf.predict_log_proba(queries)
    assert_allclose(found, special.log_softmax(joint, axis=1), atol=1e-10)

    queries[31, :2] = np.nan, 1e200
    assert np.flatnonzero(np.isnan(clf.decide(queries[:33]).risk)).tolist() == [31]
    assert (clf.predict_log_proba(queries[32:]) == found[32:]).all()


def test_variances_survive_rows_far_from_the_light_ones_before_them(backend):
    X = np.random.default_rng(0).normal(size=(3000, 5))
    X[1000:] += 1e7
    weights = np.where(np.arange(3000) < 1000, 1e-30, 1)
    density = br.Gaussian("diagonal", "ml").fit(X, sample_weight=weights)
    assert_allclose(density.covariance_.diagonal(), X[1000:].var(axis=0), rtol=1e-8)
