"""SPODE, TAN, KDB and BayesianNetworkClassifier."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from enumeration import full_joint, marginal, masked, random_network, with_gaps
from numpy.testing import assert_allclose
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.special import logsumexp
from sklearn.base import clone
from sklearn.metrics import mutual_info_score

import bayesrule as br

MODELS = [
    br.SPODE(2, categorical="all"),
    br.TAN(categorical="all"),
    br.KDB(categorical="all"),
    br.BayesianNetworkClassifier(categorical="all"),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)


def labelled(seed=0, n_rows=1500, n_columns=5):
    rows = random_network(seed, n_columns + 1, levels=(2, 3)).sample(n_rows, seed).to_numpy()
    return rows[:, :-1], rows[:, -1]


def conditional_information(X, y):
    return sum(
        np.mean(y == k)
        * np.array([[mutual_info_score(a, b) for a in X[y == k].T] for b in X[y == k].T])
        for k in set(y)
    )


def column_parents(model):
    """Each column's parents other than the class."""
    *of_columns, _ = model.network_.parents_.values()
    return [sorted(int(name[1:]) for name in own if name != "class") for own in of_columns]


def counted_joint(X, y, parents):
    """P(x, class) of the training rows, by Laplace's rule."""
    joint = np.tile((np.bincount(y) + 1) / (len(y) + y.max() + 1), (len(X), 1))
    for k, (j, own) in product(set(y), enumerate(parents)):
        alike = (X[:, None, own] == X[y == k][:, own]).all(axis=2)
        same = alike & (X[:, None, j] == X[y == k, j])
        joint[:, k] *= (same.sum(axis=1) + 1) / (alike.sum(axis=1) + len(set(X[:, j])))
    return joint


@pytest.mark.parametrize("seed", range(3))
def test_tan_follows_its_definition(either_backend, seed):
    X, y = labelled(seed, 400)
    model = br.TAN(categorical="all").fit(X, y)
    parents = column_parents(model)
    tree = minimum_spanning_tree(np.triu(-1 - conditional_information(X, y), 1))
    edges = {frozenset((j, *own)) for j, own in enumerate(parents) if own}
    assert edges == {*map(frozenset, zip(*tree.nonzero(), strict=True))}
    assert parents[0] == []
    assert_allclose(np.exp(model.predict_joint_log_proba(X)), counted_joint(X, y, parents))


@pytest.mark.parametrize("k", [0, 1, 2, 9])
def test_kdb_follows_its_definition(either_backend, k):
    X, y = labelled(1, 400)
    order = sorted(range(5), key=lambda j: -mutual_info_score(X[:, j], y))
    information = conditional_information(X, y)
    parents = [
        sorted(sorted(order[: order.index(j)], key=lambda i: -information[i, j])[:k])
        for j in range(5)
    ]
    model = br.KDB(k, categorical="all").fit(X, y)
    assert column_parents(model) == parents
    assert_allclose(np.exp(model.predict_joint_log_proba(X)), counted_joint(X, y, parents))


def test_aode_is_the_mean_of_the_spodes(either_backend):
    X, y = labelled()
    training = with_gaps(X, 0.1)
    members = [br.SPODE(j, categorical="all").fit(training, y) for j in range(5)]
    mean = logsumexp([each.predict_joint_log_proba(X) for each in members], axis=0, b=1 / 5)
    assert_allclose(mean, br.AODE(categorical="all").fit(training, y).predict_joint_log_proba(X))


@each_model
def test_gaps_are_summed_out_exactly(backend, model):
    X, y = labelled()
    model = clone(model).fit(with_gaps(X, 0.05), y)
    joint, queries = full_joint(model.network_), with_gaps(X[:70], np.linspace(0, 1, 70)[:, None])
    expected = [marginal(masked(joint, [*row, np.nan]), 5) for row in queries]
    assert_allclose(model.predict_joint_log_proba(queries), np.log(expected), rtol=0, atol=1e-12)


@each_model
@pytest.mark.parametrize(("n_classes", "alpha"), [(2, 0), (11, 1)])
def test_a_lone_gap_is_the_sum_over_its_values(backend, model, n_classes, alpha):
    X, y = labelled(n_rows=400, n_columns=7)
    y = (y + 3 * X[:, 0] + X[:, 4] * X[:, 5] + np.arange(400) // 100) % n_classes
    model = clone(model).set_params(alpha=alpha).fit(X, y)
    for j, values in enumerate(model.categories_):
        rows = [np.where(np.arange(7) == j, value, X[:21]) for value in [*values, np.nan]]
        *filled, found = np.exp([model.log_likelihood(each) for each in rows])
        assert_allclose(found, np.sum(filled, axis=0), rtol=1e-12)


def test_a_kdb_too_wide_for_one_plan_still_sums_out_gaps(either_backend):
    rng = np.random.default_rng(0)
    X, y = rng.integers(6, size=(300, 60)), rng.integers(3, size=300)
    model = br.KDB(3, categorical="all").fit(X, y)
    for gaps in [0, 1], [5, *column_parents(model)[5]]:
        fillings = np.tile(X[0].astype(float), (6 ** len(gaps), 1))
        fillings[:, gaps] = [*np.ndindex(*[6] * len(gaps))]
        queries = np.vstack([fillings[:2], np.full(60, np.nan)])
        queries[:2, gaps] = np.nan
        expected = logsumexp(model.log_likelihood(fillings), axis=0)
        assert_allclose(model.log_likelihood(queries), [expected, expected, [0] * 3], atol=1e-10)


def test_decide_gives_up_on_a_row_that_is_too_wide(either_backend):
    rng = np.random.default_rng(0)
    X, y = rng.integers(6, size=(300, 120)), rng.integers(2, size=300)
    model, queries = br.KDB(3, categorical="all").fit(X, y), X[:3].astype(float)
    queries[1, sorted({j for own in column_parents(model) for j in own})] = np.nan
    with pytest.raises(ValueError, match="row 1 leaves too much of the network unknown"):
        model.predict(queries)
    assert model.decide(queries).labels.tolist() == [y[0], "unknown", y[2]]


def test_tan_on_three_noisy_copies_of_the_class():
    rng = np.random.default_rng(0)
    y = pd.Series(rng.random(500) < 0.5, name="sick")
    frame = pd.DataFrame({name: y ^ (rng.random(500) < 0.2) for name in "abc"})
    edges = br.TAN().fit(frame, y).network_.edges_
    assert {child for parent, child in edges if parent == "sick"} == {"a", "b", "c"}
    assert len([edge for edge in edges if "sick" not in edge]) == 2


@pytest.mark.parametrize("model", [br.TAN(), br.SPODE(), br.KDB()], ids=repr)
def test_the_xor_of_two_signs_is_learned(model):
    X = np.random.default_rng(0).normal(size=(4000, 2))
    y = (X[:, 0] > 0) ^ (X[:, 1] > 0)
    model = clone(model).fit(X[:2000], y[:2000])
    assert model.score(X[2000:], y[2000:]) > 0.95
    evidence = pd.DataFrame(X, columns=["x0", "x1"])
    assert_allclose(model.network_.query("class", evidence), model.predict_proba(X))


@pytest.mark.parametrize("model", [br.TAN(), br.SPODE("b")], ids=repr)
def test_batches_with_new_categories_and_classes_equal_one_fit(either_backend, model):
    X, y = labelled(3)
    frame = pd.DataFrame(X, columns=[*"abcde"]).astype(str).mask(np.isnan(with_gaps(X, 0.1)))
    parts = np.array_split(np.lexsort((X[:, 0], X[:, 1], y)), 7)
    streamed, merged = clone(model), clone(model).fit(frame.iloc[parts[0]], y[parts[0]])
    for part in parts:
        streamed.partial_fit(frame.iloc[part], y[part])
    for part in parts[1:]:
        merged = merged.merge(clone(model).partial_fit(frame.iloc[part], y[part]))
    expected = clone(model).fit(frame, y).predict_proba(frame)
    assert_allclose(streamed.predict_proba(frame), expected, rtol=1e-12)
    assert_allclose(merged.predict_proba(frame), expected, rtol=1e-12)


@each_model
def test_empty_columns_change_nothing(either_backend, model):
    X, y = labelled()
    wider = np.column_stack([X, np.full(len(X), np.nan)])
    expected = clone(model).fit(X, y).predict_proba(X)
    assert_allclose(clone(model).fit(wider, y).predict_proba(np.nan_to_num(wider)), expected)


@pytest.mark.parametrize("seed", range(3))
def test_any_node_of_a_network_becomes_a_classifier(either_backend, seed):
    network = random_network(seed, zeros=0.3)
    rows = pd.DataFrame(with_gaps(network.sample(40, 0), 0.2), columns=network.nodes_)
    for node in network.nodes_:
        model = br.BayesianNetworkClassifier.from_network(network, node)
        evidence = rows.drop(columns=node)
        assert_allclose(model.predict_proba(rows), network.query(node, evidence), atol=1e-12)
        assert_allclose(model.score_samples(rows), network.log_probability(evidence), atol=1e-12)
        assert_allclose(model.priors_, network.query(node), atol=1e-12)


def test_a_classifier_from_a_file_sorts_its_classes_and_is_saved(data, tmp_path):
    network = br.BayesianNetwork.read(data / "networks" / "child.bif")
    rows = network.sample(50, 0).drop(columns="Disease")
    rule = br.DecisionRule(reject_cost=0.3)
    br.BayesianNetworkClassifier.from_network(network, "Disease", rule=rule).save(
        tmp_path / "m.npz"
    )
    model, states = br.load(tmp_path / "m.npz"), network.states_["Disease"]
    assert model.classes_.tolist() == sorted(states) != states
    assert_allclose(
        model.predict_proba(rows), network.query("Disease", rows)[:, np.argsort(states)]
    )
    assert "reject" in model.decide(rows).labels
    assert set(model.network_.edges_) == set(network.edges_)


def test_wekas_tan_has_our_tables(data):
    theirs = br.BayesianNetwork.read(data / "networks" / "nursery-tan.weka.xmlbif")
    frame = pd.read_csv(data / "nursery.csv.gz", dtype=str)
    training = frame[frame.index % 7 != 0]
    X, y = training.drop(columns="class"), training["class"]
    given = br.BayesianNetworkClassifier(theirs.edges_, alpha=0.5).fit(X, y)
    assert_allclose(given.network_.score_samples(frame), theirs.score_samples(frame), rtol=1e-12)
    # No tree has a greater likelihood than the one of greatest conditional information.
    ours = br.TAN().fit(X, y).network_.set_params(criterion=0)
    assert ours.structure_score(training) >= theirs.set_params(criterion=0).structure_score(
        training
    )


def test_the_search_options_name_the_class_node():
    X, y = labelled()
    naive = [("class", f"x{j}") for j in range(5)]
    model = br.BayesianNetworkClassifier(required=naive, max_parents=1, categorical="all").fit(X, y)
    assert model.network_.edges_ == naive
    assert_allclose(
        model.predict_proba(X), br.NaiveBayes(categorical="all").fit(X, y).predict_proba(X)
    )


def test_a_network_for_each_class(either_backend):
    X, y = labelled()
    queries = with_gaps(X[:50], 0.2)
    model = br.BayesClassifier(br.BayesianNetwork()).fit(X, y)
    own = [br.BayesianNetwork().fit(X[y == k]).score_samples(queries) for k in model.classes_]
    assert_allclose(model.log_likelihood(queries), np.transpose(own), atol=1e-12)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (br.SPODE("z"), "parent lists ..z.."),
        (br.SPODE([0, 1]), "one column"),
        (br.KDB(-1), "k must be an integer"),
        (br.TAN(-1), "alpha must be"),
    ],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*labelled())
