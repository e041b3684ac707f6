"""Naive Bayes and AODE, against their formulas, and on awkward categories."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from sklearn.metrics import mutual_info_score
from sklearn.naive_bayes import CategoricalNB

import bayesrule as br

both_models = pytest.mark.parametrize("model", [br.NaiveBayes, br.AODE])


def codes(n, levels, n_classes, gaps=0.0):
    rng = np.random.default_rng(0)
    y = rng.permutation(n) % n_classes
    X = (
        rng.integers(levels, size=(n, len(levels))) * (rng.random((n, 1)) < 0.7) + y[:, None]
    ) % levels
    return np.where(rng.random(X.shape) < gaps, np.nan, X), y


def mixed(n=600):
    rng = np.random.default_rng(1)
    y = np.sort(rng.integers(3, size=n))
    word = np.array([*"edcba", None], object)[np.minimum(y + rng.integers(4, size=n), 5)]
    size = np.where(rng.random(n) < 0.1, np.nan, y + rng.normal(size=n))
    columns = {"word": word, "size": size, "flag": rng.random(n) < 0.2 + y / 4}
    return pd.DataFrame(columns).assign(age=rng.normal(size=n) - y), np.array([*"zyx"])[y]


def aode_by_definition(X, y, query, alpha, min_count, shares):
    """log p(x, class) of one row."""
    classes = y == np.unique(y)[:, None]
    known, equal = ~np.isnan(X), query == X
    levels = np.array([len(np.unique(column[~np.isnan(column)])) for column in X.T])
    seen = equal.any(axis=0)

    def children(rows, among):
        hits, totals = rows * 1.0 @ equal[:, among], rows * 1.0 @ known[:, among]
        return np.log((hits + alpha) / (totals + alpha * levels[among])).sum(axis=1)

    parents = np.flatnonzero(seen & (equal.sum(axis=0) >= min_count))
    if len(parents) == 0:
        prior = (classes.sum(axis=1) + alpha) / (len(y) + alpha * len(classes))
        return np.log(prior) + children(classes, seen)
    joints = []
    for i in parents:
        rows = classes & equal[:, i]
        head = (rows.sum(axis=1) + alpha) / (known[:, i].sum() + alpha * len(classes) * levels[i])
        joints.append(np.log(head) + children(rows, seen & (np.arange(len(query)) != i)))
    return logsumexp(joints, axis=0, b=(shares[parents] / shares[parents].sum())[:, None])


@pytest.mark.parametrize("n_classes", [1, 2, 3, 5, 26])
@pytest.mark.parametrize(
    ("alpha", "min_count", "weighting"),
    [(1, 1, None), (0.3, 130, "mutual-information"), (1e-150, 100, None)],
)
def test_aode_follows_its_definition(backend, n_classes, alpha, min_count, weighting):
    X, y = codes(400, [2, 3, 7, 1, 40, 4, 3], n_classes, gaps=0.2)
    queries = X[::-1] + (np.random.default_rng(2).random(X.shape) < 0.2)
    queries[0] = np.nan
    shares = np.ones(X.shape[1])
    if weighting:
        information = [mutual_info_score(x[x >= 0].astype(int), y[x >= 0]) for x in X.T]
        shares = np.maximum(information, 1e-12)
    expected = [aode_by_definition(X, y, row, alpha, min_count, shares) for row in queries[:25]]
    clf = br.AODE(alpha, min_count, weighting, categorical="all").fit(X, y)
    assert_allclose(clf.predict_joint_log_proba(queries)[:25], expected, 1e-11, 1e-11)


@pytest.mark.parametrize("n_classes", [2, 4, 9, 26])
def test_naive_bayes_equals_scikit_learn(backend, n_classes):
    X, y = codes(3001, [2, 3, 300, 9, 5], n_classes)
    weights = np.random.default_rng(0).exponential(size=len(y))
    clf = br.NaiveBayes(0.5, "all").fit(X, y, weights)
    peer = CategoricalNB(alpha=0.5, class_prior=clf.priors_).fit(X, y, weights)
    assert_allclose(clf.predict_joint_log_proba(X), peer.predict_joint_log_proba(X), 1e-11)


def test_a_mixed_model_is_the_sum_of_its_columns(either_backend):
    X, y = mixed()
    clf = br.NaiveBayes(numeric={"age": "binned"}).fit(X, y)
    bins = br.MDLDiscretizer().fit_transform(X[["age"]], y)
    parts = [
        br.NaiveBayes().fit(X[["word"]], y).log_likelihood(X),
        br.GaussianClassifier("diagonal").fit(X[["size"]], y).log_likelihood(X),
        br.NaiveBayes().fit(X[["flag"]], y).log_likelihood(X),
        br.NaiveBayes(categorical="all").fit(bins, y).log_likelihood(bins),
    ]
    assert_allclose(clf.explain(X), np.stack(parts, axis=1), atol=1e-12)
    assert_allclose(clf.log_likelihood(X), sum(parts), atol=1e-12)
    with pytest.raises(ValueError, match="independent"):
        br.AODE().fit(X, y).explain(X)


def test_a_kernel_column_is_a_parzen_window_over_its_known_cells(either_backend):
    X, y = mixed()
    parts = br.NaiveBayes(numeric={"size": "kernel"}).fit(X, y).explain(X)[:, 1]
    known = X["size"].notna().to_numpy()
    sizes = X[["size"]][known]
    peer = br.ParzenClassifier(bandwidth="scott").fit(sizes, y[known])
    assert_allclose(parts[known], peer.log_likelihood(sizes), 1e-9)
    assert not parts[~known].any()


@both_models
def test_the_batch_and_the_threads_change_no_bit(native, model):
    X, y = codes(5000, [4] * 70, 11, gaps=0.05)
    clf = model(alpha=1e-6, categorical="all").fit(X, y)
    expected = clf.predict_log_proba(X)
    assert_array_equal(clf.set_params(n_jobs=1).predict_log_proba(X[3:]), expected[3:])
    assert_array_equal(clf.predict_log_proba(X[77:78]), expected[77:78])


def test_aode_does_not_underflow_on_2000_columns(either_backend):
    X, y = codes(60, [2] * 2000, 2)
    found = br.AODE(categorical="all").fit(X[3:], y[3:]).predict_joint_log_proba(X[:3])
    assert found.min() < -1000
    assert_allclose(found[1], aode_by_definition(X[3:], y[3:], X[1], 1, 1, np.ones(2000)), 1e-12)


@both_models
def test_without_smoothing_an_unseen_pairing_is_impossible(backend, model):
    clf = model(alpha=0).fit([["a", "u"], ["a", "u"], ["b", "v"]], [0, 0, 1])
    assert clf.predict_proba([["a", "u"], [None, "v"]]).tolist() == [[1, 0], [0, 1]]
    assert clf.decide([["a", "v"], ["b", "v"]]).labels.tolist() == ["unknown", 1]


@both_models
def test_unseen_values_are_missing(backend, model):
    clf = model(categorical="all").fit([[0], [0], [1], [1], [0]], [0, 0, 1, 1, 0])
    for queries in [[2], [-1], [1.7]], [[2], [-1], [2**40]], [["two"], ["0.5"], [None]]:
        assert_allclose(clf.predict_proba(queries), [[4 / 7, 3 / 7]] * 3)
        assert set(clf.decide(queries).labels) == {"unknown"}


@both_models
def test_the_coding_of_a_binary_column_does_not_matter(either_backend, model):
    X, y = codes(200, [2, 2], 2)
    X = X.astype(int)
    expected = model(categorical="all").fit(X, y).predict_proba(X)
    answers = np.array(["yes", "no"])[X]
    for train, queries in (X + 1, X + 1), (answers, answers), (X + 1, X + 1.0):
        assert_allclose(model(categorical="all").fit(train, y).predict_proba(queries), expected)


@pytest.mark.parametrize("weighting", [None, "mutual-information"])
def test_aode_learns_the_xor_of_two_continuous_columns(either_backend, weighting):
    X = np.random.default_rng(0).normal(size=(4000, 2))
    y = (X[:, 0] > 0) ^ (X[:, 1] > 0)
    assert br.AODE(weighting=weighting).fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > 0.95


def test_an_id_column_is_refused_by_name():
    y = np.arange(100_000) % 2
    X = pd.DataFrame(
        {"colour": np.array(["red", "blue"])[y], "id": [f"u{i}" for i in range(len(y))]}
    )
    clf = br.AODE().fit(X[:10], y[:10])
    for learn in br.AODE().fit, clf.partial_fit:
        with pytest.raises(ValueError, match=r"column 'id' \(100,000 values\) would need 480 GB"):
            learn(X, y)
    assert clf.class_count_.sum() == 10


@both_models
def test_weights_are_copies(either_backend, model):
    X, y = mixed()
    weights = np.arange(len(y)) % 4
    X.loc[0, "word"] = "only in a row of no weight"
    weighted = model().fit(X, y, weights)
    repeated = model().fit(X.loc[X.index.repeat(weights)], y.repeat(weights))
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), 1e-10)


@pytest.mark.parametrize(
    "clf", [br.NaiveBayes(numeric={"age": model}) for model in ("binned", "kernel")] + [br.AODE()]
)
def test_batches_bring_new_classes_and_categories(either_backend, clf, tmp_path):
    X, y = mixed()
    whole = type(clf)(**clf.get_params()).fit(X, y)
    parameters = clf.get_params() | {"bins": whole.cuts_}
    chunked = type(clf)(**parameters)
    for i in range(0, len(y), 50):
        chunked.partial_fit(X[i : i + 50], y[i : i + 50]).save(tmp_path / "model.npz")
        chunked = br.load(tmp_path / "model.npz")
    first, second = (type(clf)(**parameters).fit(X[own], y[own]) for own in (y == "z", y != "z"))
    for each in chunked, first.merge(second):
        assert_allclose(each.predict_proba(X), whole.predict_proba(X), 1e-10)


def test_batches_need_cuts_that_last():
    X, y = mixed()
    for batch, classes in (slice(50), None), (slice(50), [*"xyz"]), (slice(None), None):
        with pytest.raises(ValueError, match="cut points for column 'size'"):
            br.AODE().partial_fit(X[batch], y[batch], classes)
    with pytest.raises(ValueError, match="cut points for column 'age'"):
        br.AODE().partial_fit(X.assign(age=1), y, [*"xyz"])
    started = br.AODE().partial_fit(X[::2], y[::2], [*"xyz"]).partial_fit(X[1::2], y[1::2])
    assert_allclose(
        started.predict_proba(X), br.AODE(bins=started.cuts_).fit(X, y).predict_proba(X)
    )
    with pytest.raises(ValueError, match="'size' has different cuts"):
        started.merge(br.AODE().fit(X[1::2], y[1::2]))


@both_models
def test_a_column_that_was_empty_in_training(either_backend, model):
    X, y = mixed()
    clf = model().fit(X.assign(word=np.nan), y)
    assert clf.ignored_features_ == ["word"]
    assert_allclose(clf.predict_proba(X), model().fit(X.drop(columns="word"), y).predict_proba(X))
    with pytest.raises(ValueError, match=r"'word' holds text.*categorical="):
        clf.partial_fit(X, y)
    with pytest.raises(ValueError, match="'age' holds text"):
        clf.predict(X.assign(age="old"))
    named = model(categorical="word").fit(X.assign(word=np.nan), y).partial_fit(X, y)
    assert named.categories_[0].tolist() == [*"abcde"]


@both_models
@pytest.mark.parametrize("categorical", [None, [2]])
def test_an_infinite_cell_is_named(either_backend, model, categorical):
    X = np.array([[0, 1, 2.5], [1, 0, 3], [1, 2, -np.inf]])
    chosen = [0, *(categorical or ())]
    with pytest.raises(ValueError, match="row 2, column 2"):
        model(categorical=chosen).fit(X, [0, 1, 1])
    with pytest.raises(ValueError, match=r"row 2 .*column 2"):
        model(categorical=chosen).fit(X, [0, 1, 1], [1, 1, 0]).predict(X)


@pytest.mark.parametrize(
    ("clf", "message"),
    [
        (br.AODE(alpha=-1), "alpha"),
        (br.AODE(min_count="many"), "min_count"),
        (br.AODE(weighting="gain"), "weighting"),
        (br.AODE(categorical=["sise"]), "sise"),
        (br.AODE(bins=1), "at least 2"),
        (br.AODE(bins=None), "bins must be"),
        (br.AODE(bins=[0.5, 1.5]), "2 entries, but X has 4"),
        (br.AODE(bins={"age": [2, 1]}), "'age' must be finite cut points in ascending"),
        (br.AODE(bins={"word": [1]}), "'word', which is categorical"),
        (br.NaiveBayes(numeric="normal"), "numeric"),
        (br.NaiveBayes(numeric={"word": "binned"}), "categorical columns"),
        (br.NaiveBayes(bins={"age": [0]}), 'numeric="binned"'),
    ],
)
def test_bad_parameters(clf, message):
    with pytest.raises(ValueError, match=message):
        clf.fit(*mixed())


def test_information_equals_scikit_learn(either_backend):
    X, y = codes(500, [2, 5, 3, 1], 3, gaps=0.2)
    X[:, 3] = np.nan
    counts = br.AODE(categorical="all").fit(X, y)._state.statistics
    expected = np.zeros((4, 4))
    for i, j in (0, 1), (0, 2), (1, 2):
        known = ~np.isnan(X[:, i] + X[:, j])
        for rows in (known & (y == k) for k in range(3)):
            information = mutual_info_score(*X[rows][:, [i, j]].T.astype(int))
            expected[i, j] += information * rows.sum() / known.sum()
    assert_allclose(counts.conditional_information(), expected + expected.T, atol=1e-13)
