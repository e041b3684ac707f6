"""Queries on Bayesian networks, against enumeration and pyAgrum."""

from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from enumeration import full_joint, grid, marginal, masked, random_network, with_gaps
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

import bayesrule as br


@pytest.fixture
def either_or():
    return br.BayesianNetwork.from_tables(
        {"X": [0, 1], "Y": [0, 1], "Z": [0, 1], "W": ["off", "on"]},
        {
            "X": [0.7, 0.3],
            "Y": [0.4, 0.6],
            "Z": [[[1, 0], [0, 1]], [[0, 1], [0, 1]]],
            "W": [[0.9, 0.1], [0.2, 0.8]],
        },
        {"Z": ["X", "Y"], "W": ["Z"]},
    )


def star(n_leaves, noise):
    """A hub, noisy copies of it, and one exact copy."""
    leaves = [f"leaf{j}" for j in range(n_leaves)]
    tables = dict.fromkeys(leaves, np.abs(np.eye(2) - noise)) | {
        "hub": [0.5, 0.5],
        "copy": np.eye(2),
    }
    states = {name: [0, 1] for name in [*leaves, "copy", "hub"]}
    return br.BayesianNetwork.from_tables(states, tables, dict.fromkeys([*leaves, "copy"], "hub"))


@pytest.mark.parametrize("seed", range(8))
def test_every_query_equals_enumeration(backend, seed):
    network = random_network(seed, zeros=0.3 * (seed % 2))
    joint = full_joint(network)
    X = with_gaps(network.sample(45, seed), np.linspace(0, 1, 45)[:, None])
    consistent = [masked(joint, row) for row in X]
    totals = np.array([each.sum() for each in consistent])

    assert_allclose(network.log_probability(X), np.log(totals), rtol=0, atol=1e-12)
    assert_allclose(network.score_samples(X), np.log(totals), rtol=0, atol=1e-12)
    for j, node in enumerate(network.nodes_):
        expected = np.array([marginal(each, j) for each in consistent]) / totals[:, None]
        assert_allclose(network.query(node, X), expected, rtol=0, atol=1e-12)
    best = network.most_probable(X).to_numpy()
    reached = [each[tuple(row)] for each, row in zip(consistent, best, strict=True)]
    assert_allclose(reached, [each.max() for each in consistent], rtol=1e-12)


@pytest.mark.parametrize("name", ["alarm", "insurance", "hepar2"])
def test_posteriors_equal_pyagrums(either_backend, data, name):
    gum = pytest.importorskip("pyagrum")
    path = data / "networks" / f"{name}.bif"
    network, engine = br.BayesianNetwork.read(path), gum.LazyPropagation(gum.loadBN(str(path)))
    frame = network.sample(12, 0)
    frame = frame.mask(
        np.random.default_rng(0).random(frame.shape) < np.linspace(0.3, 1, 12)[:, None]
    )
    ours = {node: network.query(node, frame) for node in network.nodes_[::3]}
    for i, row in frame.iterrows():
        engine.setEvidence(row.dropna().to_dict())
        for node, posteriors in ours.items():
            assert_allclose(posteriors[i], engine.posterior(node).toarray(), rtol=0, atol=1e-6)


def test_evidence_comes_as_a_mapping_a_row_or_any_frame(either_backend, either_or):
    on = 0.3 * 0.8, 0.7 * (0.4 * 0.1 + 0.6 * 0.8)
    expected = [on[1] / sum(on), on[0] / sum(on)]
    columns = {"W": ["on", None, "unseen"], "note": ["a", "b", "c"]}
    assert_allclose(either_or.query("X"), [0.7, 0.3])
    assert_allclose(either_or.query("X", {"W": "on", "Y": None}), expected)
    assert_allclose(either_or.query("X", pd.Series({"W": "on", "Y": np.nan})), expected)
    for frame in pd.DataFrame(columns), pl.DataFrame(columns):
        assert_allclose(either_or.query("X", frame), [expected, [0.7, 0.3], [0.7, 0.3]])
    assert either_or.query("X", pd.DataFrame(columns)[:0]).shape == (0, 2)
    assert either_or.log_probability({"W": "on"}) == pytest.approx(np.log(sum(on)))
    assert either_or.most_probable({"W": "off"}) == {"X": 0, "Y": 0, "Z": 0, "W": "off"}


def test_booleans_match_states_that_spell_them():
    network = br.BayesianNetwork.from_tables({"a": ["TRUE", "FALSE"]}, {"a": [0.2, 0.8]})
    assert_allclose(network.score_samples(pd.DataFrame({"a": [True, False]})), np.log([0.2, 0.8]))
    assert network.log_probability({"a": False}) == pytest.approx(np.log(0.8))


@pytest.mark.parametrize(
    ("target", "evidence", "message"),
    [
        ("Q", {}, "'Q' is not a node"),
        ("X", {"w": "on"}, "'w' is not a node"),
        ("X", {"W": "On"}, "'On' is not a state of 'W', whose states are 'off', 'on'"),
        ("X", {"W": ["on"]}, "not a state"),
        ("X", pd.DataFrame({"w": ["on"]}), "no column of the evidence is a node"),
    ],
)
def test_a_misspelt_query_is_an_error(either_or, target, evidence, message):
    with pytest.raises(ValueError, match=message):
        either_or.query(target, evidence)


@pytest.mark.parametrize("method", ["exact", "gibbs", "likelihood-weighting"])
def test_impossible_evidence_is_an_error(either_backend, either_or, method):
    with pytest.raises(ValueError, match="evidence is impossible"):
        either_or.query("W", {"Z": 1, "X": 0, "Y": 0}, method=method)
    frame = pd.DataFrame({"Z": [1, 1], "X": [1, 0], "Y": [0, 0]})
    with pytest.raises(ValueError, match="evidence in row 1 is impossible"):
        either_or.query("W", frame, method=method)
    with pytest.raises(ValueError, match="evidence in row 1 is impossible"):
        either_or.most_probable(frame)
    assert either_or.log_probability(frame)[1] == -np.inf


@pytest.mark.parametrize(("n_leaves", "noise"), [(600, 0.01), (5, 1e-200)])
def test_nothing_underflows(backend, n_leaves, noise):
    network = star(n_leaves, noise)
    X = np.zeros((3, n_leaves + 2))
    X[:, -2:] = np.nan
    X[1, -2] = 1  # Every leaf is wrong: the hub's only possible state was by far its less likely.
    X[2, :-2:2] = 1
    wrong = np.array([0, n_leaves, n_leaves // 2, n_leaves - n_leaves // 2])
    logs = np.log(0.5) + wrong * np.log(noise) + (n_leaves - wrong) * np.log1p(-noise)
    expected = [logsumexp(logs[:2]), logs[1], logsumexp(logs[2:])]
    assert_allclose(network.log_probability(X), expected, rtol=1e-12)
    assert_allclose(network.score_samples(X), expected, rtol=1e-12)
    assert_allclose(network.query("hub", X)[:2], [[1, 0], [0, 1]], atol=1e-12)


def test_a_wide_network_is_exact_for_rows_with_few_gaps(either_backend):
    network = grid(16)
    complete = network.sample(6, 0).to_numpy(float)
    gaps = [[17, 18, 33], [17, 18, 33], [0], [255], [100, 101, 116, 200], []]
    X, expected = complete.copy(), []
    for row, own in zip(X, gaps, strict=True):
        fillings = np.tile(row, (3 ** len(own), 1))
        fillings[:, own] = [*np.ndindex(*[3] * len(own))]
        row[own] = np.nan
        expected.append((fillings, network.score_samples(fillings)))
    totals = [logsumexp(logs) for _, logs in expected]
    assert_allclose(network.score_samples(X), totals, rtol=1e-13)
    assert_array_equal(network.most_probable(X), [rows[logs.argmax()] for rows, logs in expected])
    shares = [
        np.bincount(rows[:, 17].astype(int), np.exp(logs - total), 3)
        for (rows, logs), total in zip(expected, totals, strict=True)
    ]
    assert_allclose(network.query("1,1", X), shares, atol=1e-12)


def test_a_query_that_is_too_wide_is_refused_and_can_be_sampled(either_backend):
    network = grid(16)
    with pytest.raises(ValueError, match=r"more than 8388608 table cells.*gibbs"):
        network.query("0,0", {"15,15": 1})
    assert_allclose(network.query("0,1"), network.cpt("0,0") @ network.cpt("0,1"))
    estimate = network.query("0,0", {"15,15": 1}, method="likelihood-weighting")
    assert_allclose(estimate, network.cpt("0,0"), atol=0.03)


@pytest.mark.parametrize("method", ["gibbs", "likelihood-weighting"])
@pytest.mark.parametrize("zeros", [0, 0.3])
def test_sampled_posteriors_approach_the_exact_ones(method, zeros):
    network = random_network(3, zeros=zeros, levels=(2, 3))
    X = with_gaps(network.sample(5, 0), 0.6)
    for node in network.nodes_[:3]:
        estimate = network.query(node, X, method=method, n_samples=20_000)
        assert_allclose(estimate, network.query(node, X), atol=0.04)


@pytest.mark.parametrize("make", [lambda: grid(5), lambda: grid(8), lambda: star(300, 0.2)])
def test_neither_batch_nor_threads_change_a_bit(native, make):
    network = make()
    X = with_gaps(network.sample(300, 0), np.linspace(0.5, 0, 300)[:, None])
    X[::3, -2:] = np.nan
    for call in network.score_samples, lambda rows: network.query(network.nodes_[-1], rows):
        together = call(X)
        network.set_params(n_jobs=1)
        assert_array_equal(
            np.concatenate([call(part) for part in np.split(X, [1, 2, 39])]), together
        )
        network.set_params(n_jobs=None)


def test_samples_follow_the_joint():
    network = random_network(1, n_nodes=4, zeros=0.3, levels=(2, 3))
    joint, rows = full_joint(network), network.sample(200_000, 0).to_numpy()
    shares = np.bincount(np.ravel_multi_index(rows.T, joint.shape), minlength=joint.size) / len(
        rows
    )
    assert_allclose(shares, joint.ravel(), atol=0.004)
    assert not shares[joint.ravel() == 0].any()
    assert network.sample(9, 5).equals(network.sample(9, 5))


@pytest.mark.parametrize("seed", range(4))
def test_d_separation_is_independence_in_a_generic_joint(seed):
    network = random_network(seed, n_nodes=6, most_parents=2, levels=(2,))
    joint, nodes = full_joint(network), network.nodes_
    for a, b in combinations(range(6), 2):
        others = [j for j in range(6) if j not in (a, b)]
        for given in (each for size in range(5) for each in combinations(others, size)):
            p = np.einsum(joint, range(6), [a, b, *given])
            independent = np.allclose(p[0, 0] * p[1, 1], p[0, 1] * p[1, 0], rtol=1e-11, atol=0)
            assert network.d_separated(nodes[a], nodes[b], [nodes[j] for j in given]) == independent
    for node in nodes:
        rest = [each for each in nodes if each != node]
        tied = [v for v in rest if not network.d_separated(node, v, {*rest} - {v})]
        assert network.markov_blanket(node) == tied


def test_the_three_textbook_structures(either_or):
    assert either_or.d_separated("X", "Y")
    assert not either_or.d_separated("X", "Y", "Z")
    assert not either_or.d_separated("X", "Y", ["W"])
    assert either_or.d_separated(["X", "Y"], "W", "Z")
    assert star(2, 0.1).d_separated("leaf0", "leaf1", "hub")
    assert not star(2, 0.1).d_separated("leaf0", "leaf1")


def test_parents_and_states_are_matched_by_name(either_backend):
    table = np.random.default_rng(0).dirichlet([1, 1], (3, 2))
    network = br.BayesianNetwork.from_tables(
        {"A": [9, 4], "B": ["z", "y", "x"], "C": [True, False]},
        {"A": [0.1, 0.9], "B": [0.2, 0.3, 0.5], "C": table},
        {"C": ["B", "A"]},
    )
    frame = pd.DataFrame({"C": [True], "A": [9], "B": ["x"]})
    assert network.states_ == {"A": [4, 9], "B": ["z", "y", "x"], "C": [False, True]}
    assert_allclose(network.score_samples(frame), np.log(0.1 * 0.5 * table[2, 0, 0]))
