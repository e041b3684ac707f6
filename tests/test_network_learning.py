"""Structure scores, structure search and the tables of Bayesian networks."""

import os
import signal
import subprocess
import sys
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from enumeration import (
    all_graphs,
    family_score,
    full_joint,
    grid,
    masked,
    random_network,
    with_gaps,
)
from numpy.testing import assert_allclose
from scipy.sparse.csgraph import minimum_spanning_tree
from sklearn.metrics import mutual_info_score

import bayesrule as br

SEARCHES = ["tabu", "hill-climbing", "chow-liu", "exact"]
CRITERIA = ["bic", "aic", "bdeu", "k2", 0, 2.5]
TWO_COLUMNS = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], [1, 3, 7, 1], axis=0)


def sampled(seed, n_nodes, n_rows):
    return random_network(seed, n_nodes, levels=(2, 3)).sample(n_rows, seed).to_numpy()


def skeleton(edges):
    return {frozenset(edge) for edge in edges}


@pytest.mark.parametrize(
    ("criterion", "score"), [(0, -12.9017), ("aic", -15.9017), ("bic", -16.6290), ("mdl", -16.6290)]
)
def test_scores_of_the_worked_example(backend, criterion, score):
    network = br.BayesianNetwork([(0, 1)], criterion=criterion).fit(TWO_COLUMNS)
    assert network.structure_score(TWO_COLUMNS) == pytest.approx(score, abs=5e-5)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_scores_equal_their_definitions(backend, criterion):
    X, parents = sampled(0, 4, 900), [(), (0,), (), (1, 2, 0)]
    edges = [(parent, child) for child, own in enumerate(parents) for parent in own]
    network = br.BayesianNetwork(edges, criterion=criterion).fit(X)
    expected = sum(family_score(X, j, own, criterion) for j, own in enumerate(parents))
    assert network.structure_score(X) == pytest.approx(expected, rel=1e-12)
    distinct, counts = np.unique(X, axis=0, return_counts=True)
    assert network.structure_score(distinct, counts) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("alpha", "expected"),
    [(0, [[1 / 4, 3 / 4], [7 / 8, 1 / 8]]), (1, [[2 / 6, 4 / 6], [0.8, 0.2]])],
)
def test_tables_are_smoothed_counts(either_backend, alpha, expected):
    frame = pd.DataFrame(TWO_COLUMNS, columns=["a", "b"])
    assert_allclose(br.BayesianNetwork([("a", "b")], alpha=alpha).fit(frame).cpt("b"), expected)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(
    "limits",
    [{}, {"max_parents": 1}, {"required": [(3, 0), (1, 0)], "forbidden": [(1, 2), (2, 1)]}],
)
def test_exact_search_equals_enumeration(either_backend, criterion, limits):
    X = sampled(5, 4, 300)
    score = cache(lambda child, parents: family_score(X, child, parents, criterion))
    graphs = [*all_graphs(4)]
    assert len(graphs) == 543
    best = max(
        sum(map(score, range(4), graph))
        for graph in graphs
        if max(map(len, graph)) <= limits.get("max_parents", 3)
        and all(a in graph[b] for a, b in limits.get("required", []))
        and not any(a in graph[b] for a, b in limits.get("forbidden", []))
    )
    network = br.BayesianNetwork(search="exact", criterion=criterion, **limits).fit(X)
    assert network.structure_score(X) == pytest.approx(best, rel=1e-12)


def test_no_single_move_improves_on_hill_climbing(either_backend):
    X = sampled(2, 6, 2000)
    network = br.BayesianNetwork(search="hill-climbing").fit(X)
    edges, reached = set(network.edges_), network.structure_score(X)
    others = [edges ^ {(a, b)} for a, b in np.ndindex(6, 6) if a != b]
    others += [edges - {(a, b)} | {(b, a)} for a, b in edges]
    scores = []
    for other in others:
        try:
            scores.append(br.BayesianNetwork([*other]).fit(X).structure_score(X))
        except ValueError as error:
            assert "cycle" in str(error)  # noqa: PT017
    assert len(scores) > 15
    assert max(scores) <= reached + 1e-6


@pytest.mark.parametrize("seed", range(3))
def test_each_search_scores_at_least_as_well_as_a_weaker_one(seed):
    X = sampled(seed, 11, 2000)
    exact, tabu, greedy = (
        br.BayesianNetwork(search=search).fit(X).structure_score(X)
        for search in ("exact", "tabu", "hill-climbing")
    )
    assert exact + 1e-6 >= tabu >= greedy - 1e-6


def test_chow_liu_is_the_maximum_spanning_tree(either_backend):
    X = sampled(1, 8, 500)
    information = np.array([[mutual_info_score(a, b) for a in X.T] for b in X.T])
    tree = minimum_spanning_tree(np.triu(-1 - information, 1))
    network = br.BayesianNetwork(search="chow-liu").fit(X)
    assert skeleton(network.edges_) == skeleton(zip(*tree.nonzero(), strict=True))
    assert [len(own) for own in network.parents_.values()] == [0] + [1] * 7


@pytest.mark.parametrize("name", ["alarm", "insurance", "hepar2"])
def test_the_default_search_scores_at_least_as_well_as_pyagrum(data, name, tmp_path):
    gum = pytest.importorskip("pyagrum")
    if br.config()["backend"] == "numpy":
        pytest.skip("too slow without the C++ core")
    frame = br.BayesianNetwork.read(data / "networks" / f"{name}.bif").sample(10_000, 0)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    ours = br.BayesianNetwork().fit(frame).structure_score(frame)
    for search in "useGreedyHillClimbing", "useLocalSearchWithTabuList":
        learner = gum.BNLearner(str(tmp_path / "rows.csv"))
        learner.useScoreBIC(), learner.useNoPrior(), getattr(learner, search)()
        edges = [
            (learner.nameFromId(a), learner.nameFromId(b)) for a, b in learner.learnDAG().arcs()
        ]
        assert ours >= br.BayesianNetwork(edges).fit(frame).structure_score(frame) - 1e-6


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_every_search_obeys_its_constraints(search, gaps):
    X = with_gaps(sampled(4, 7, 1500), gaps)
    free = br.BayesianNetwork(search=search).fit(X).edges_
    forbidden = [*free[:3], free[0][::-1]]
    required = [edge for edge in [(6, 0), (5, 0), (0, 3), (2, 4)] if edge not in forbidden]
    limits = {"required": required, "forbidden": forbidden, "max_parents": 2}
    network = br.BayesianNetwork(search=search, **limits).fit(X)
    assert set(required) < set(network.edges_)
    assert set(forbidden).isdisjoint(network.edges_)
    assert max(map(len, network.parents_.values())) <= 2
    assert br.BayesianNetwork(search=search, max_parents=0).fit(X).edges_ == []


@pytest.mark.parametrize("search", SEARCHES)
def test_weights_are_copies_and_backends_agree(either_backend, search):
    X = sampled(6, 6, 1000)
    distinct, counts = np.unique(X, axis=0, return_counts=True)
    weighted = br.BayesianNetwork(search=search).fit(
        np.vstack([distinct, np.full(6, 0.5)]), sample_weight=np.append(counts, 0)
    )
    copied = br.BayesianNetwork(search=search).fit(X)
    assert weighted.edges_ == copied.edges_
    assert_allclose(weighted.score_samples(X), copied.score_samples(X), rtol=1e-12)


@pytest.mark.parametrize("search", SEARCHES)
def test_constant_empty_and_identifier_columns_get_no_edges(either_backend, search):
    coin = np.arange(200) % 2
    frame = pd.DataFrame({"same": "x", "none": np.nan, "a": coin, "b": 1 - coin, "level": 0.5})
    if search != "chow-liu":
        frame["id"] = [f"row {i}" for i in range(200)]
    network = br.BayesianNetwork(search=search).fit(frame)
    assert network.edges_ == [("a", "b")]
    assert network.ignored_features_ == ["none", "level"]
    assert network.most_probable({"a": 1})["b"] == 0
    assert np.isfinite(network.score_samples(network.sample(5, 0))).all()


def test_columns_of_fractions_are_binned():
    x = np.random.default_rng(0).normal(size=400)
    frame = pd.DataFrame({"x": x, "sign": x > 0.1, "age": np.arange(400) % 50})
    network = br.BayesianNetwork(bins={"x": [0.1], "age": 2}).fit(frame)
    assert network.states_["x"] == ["(-inf, 0.1]", "(0.1, inf]"]
    assert len(network.states_["age"]) == 2
    assert network.query("sign", {"x": 3.0})[1] > 0.99
    assert network.query("sign", {"x": "(-inf, 0.1]"})[0] > 0.99
    assert [*map(len, br.BayesianNetwork().fit(frame).states_.values())] == [4, 2, 50]


def test_the_hash_seed_changes_no_edge():
    script = (
        "import bayesrule as br, numpy as np, pandas as pd\n"
        "x = np.random.default_rng(0).choice(['u', 'v', 'w'], 99)\n"
        "frame = pd.DataFrame(dict.fromkeys(['ab', 'cd', 'ef', 'gh'], x))\n"
        f"print([br.BayesianNetwork(search=each).fit(frame).edges_ for each in {SEARCHES}])"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert first == second
    assert b"('ab', 'cd')" in first


@pytest.mark.parametrize("alpha", [0, 1])
def test_em_reaches_the_fixed_point_of_enumerated_expectations(backend, alpha):
    truth = random_network(2, 5, levels=(2, 3))
    X = with_gaps(truth.sample(150, 0), 0.3)
    weights = np.arange(150) % 3
    edges = [(int(a[1]), int(b[1])) for a, b in truth.edges_]
    network = br.BayesianNetwork(edges, alpha=alpha, tol=1e-13, max_iter=2000)
    network.fit(X, sample_weight=weights)
    joint = full_joint(network)
    consistent = [masked(joint, row) for row in X[weights > 0]]
    expected = sum(w * p / p.sum() for w, p in zip(weights[weights > 0], consistent, strict=True))
    for node, parents in network.parents_.items():
        counts = np.einsum(expected, range(5), [*parents, node]) + alpha
        assert_allclose(counts.sum(-1, keepdims=True) * network.cpt(node), counts, atol=1e-3)
    assert network.converged_
    assert np.diff(network.history_).min() > -1e-13


def test_em_on_a_wide_network_samples_what_it_cannot_eliminate():
    truth = grid(16)
    X = pd.DataFrame(with_gaps(truth.sample(2000, 0), 0.1), columns=truth.nodes_)
    exact = br.BayesianNetwork(truth.edges_).fit(X)
    X.loc[2000] = [*[np.nan] * 255, 0]
    sampled = br.BayesianNetwork(truth.edges_, max_iter=10).fit(X)
    assert exact.converged_
    assert not sampled.converged_
    assert np.mean([abs(sampled.cpt(v) - exact.cpt(v)).mean() for v in truth.nodes_]) < 0.01
    assert np.mean([abs(truth.cpt(v) - exact.cpt(v)).mean() for v in truth.nodes_]) < 0.04


def test_em_is_unbiased_where_counting_known_cells_is_not():
    rng = np.random.default_rng(0)
    cause = rng.random(20_000) < 0.5
    effect = cause ^ (rng.random(20_000) < 0.1)
    X = np.column_stack([np.where(effect & (rng.random(20_000) < 0.8), np.nan, cause), effect])
    network = br.BayesianNetwork([(0, 1)]).fit(X)
    assert np.nanmean(X[:, 0]) < 0.3
    assert_allclose(network.cpt(0), [0.5, 0.5], atol=0.02)
    penalty = 3 * np.log(20_000) / 2
    assert network.structure_score(X) == pytest.approx(
        network.score_samples(X).sum() - penalty, abs=0.5
    )


@pytest.mark.parametrize("scale", [1, 1e6])
def test_counted_rows_with_gaps_gain_no_edges_from_the_filling(scale):
    distinct = np.array([*product([0, 1, np.nan], repeat=4)])
    network = br.BayesianNetwork().fit(distinct, sample_weight=np.full(81, 200 * scale))
    assert network.edges_ == []


def test_structure_is_recovered_through_gaps():
    rng = np.random.default_rng(0)
    a, b, *noise = rng.integers(2, size=(5, 5000))
    c = (a | b) ^ (rng.random(5000) < 0.1)
    X = np.column_stack([a, b, c, c ^ (rng.random(5000) < 0.2), *noise])
    assert br.BayesianNetwork().fit(with_gaps(X, 0.3)).edges_ == [(0, 2), (1, 2), (2, 3)]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"edges": [(0, 1), (1, 2), (2, 0)]}, "cycle: 0 -> 1 -> 2 -> 0"),
        ({"edges": [(0, 0)]}, "cycle: 0 -> 0"),
        ({"edges": [(0, "x")]}, "'x' is not a node"),
        ({"edges": (0, 1)}, "list of .parent, child. pairs"),
        ({"required": [(0, 1), (1, 0)]}, "cycle"),
        ({"required": [(0, 1)], "forbidden": [(0, 1)]}, "both required and forbidden"),
        ({"required": [(0, 2), (1, 2)], "max_parents": 1}, "2 required parents"),
        ({"criterion": -1}, "criterion must be"),
        ({"search": "greedy"}, "search must be"),
        ({"search": "exact"}, "at most 20 columns"),
        ({"edges": [(j, 39) for j in range(39)]}, "GB of memory"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        br.BayesianNetwork(**parameters).fit(np.eye(40))


@pytest.mark.parametrize("search", ["tabu", "hill-climbing", "exact"])
def test_only_a_verbose_search_shows_progress(capsys, search):
    br.BayesianNetwork(search=search).fit(TWO_COLUMNS)
    assert capsys.readouterr() == ("", "")
    br.BayesianNetwork(search=search, verbose=True).fit(TWO_COLUMNS)
    assert search.split("-")[0] in capsys.readouterr().err


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer")
@pytest.mark.parametrize(
    "parameters", [{"n_restarts": 10**9}, {"search": "exact", "criterion": "k2"}]
)
def test_ctrl_c_stops_a_long_search(parameters):
    network, X = br.BayesianNetwork(**parameters), sampled(0, 20, 100_000)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        with pytest.raises(KeyboardInterrupt):
            network.fit(X)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert not hasattr(network, "edges_")
