"""Bayesian networks beside pyAgrum, and their classifiers beside our naive Bayes and AODE."""

import os
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest

import bayesrule as br

CONTENDERS = pytest.mark.parametrize("contender", ["bayesrule", "pyAgrum"])


def path_of(name):
    if not os.environ.get("BAYESRULE_DATA"):
        pytest.skip("BAYESRULE_DATA is not set")
    return str(Path(os.environ["BAYESRULE_DATA"], "networks", f"{name}.bif"))


@cache
def sampled(name, n, missing=0.0):
    network = br.BayesianNetwork.read(path_of(name))
    frame = network.sample(n, 0)
    return network, frame.mask(np.random.default_rng(0).random(frame.shape) < missing)


def bic(edges, frame):
    return br.BayesianNetwork(edges).fit(frame).structure_score(frame)


def pyagrum_learners(frame, method, folder, count):
    """A learner keeps its scores, so each search needs a new one. Reading the rows is not timed."""
    gum = pytest.importorskip("pyagrum")
    frame.to_csv(folder / "rows.csv", index=False)
    learners = [gum.BNLearner(str(folder / "rows.csv")) for _ in range(count)]
    for learner in learners:
        learner.useScoreBIC(), learner.useNoPrior(), getattr(learner, method)()
        learner.setNumberOfThreads(br.config()["threads"])
    return learners


def pyagrum_edges(learners):
    learner = learners.pop()
    return [tuple(map(learner.nameFromId, arc)) for arc in learner.learnDAG().arcs()]


@pytest.mark.parametrize(
    ("search", "method", "target"),
    [("hill-climbing", "useGreedyHillClimbing", 20), ("tabu", "useLocalSearchWithTabuList", None)],
)
@CONTENDERS
def test_search(race, search, method, target, contender, tmp_path):
    truth, frame = sampled("alarm", 100_000)
    call = lambda: br.BayesianNetwork(search=search).fit(frame).edges_  # noqa: E731
    if contender == "pyAgrum":
        call = partial(pyagrum_edges, pyagrum_learners(frame, method, tmp_path, 4))
    edges = race(f"Search by {search}, BIC: alarm, 100k rows", contender, call, target=target)
    assert bic(edges, frame) == pytest.approx(truth.structure_score(frame), rel=0.02)


def test_search_over_200_nodes(race):
    rng = np.random.default_rng(0)
    parents = {
        f"v{j}": [f"v{i}" for i in rng.permutation(j)[: rng.integers(4)]] for j in range(200)
    }
    tables = {name: rng.dirichlet([0.5] * 3, [3] * len(own)) for name, own in parents.items()}
    truth = br.BayesianNetwork.from_tables(dict.fromkeys(parents, range(3)), tables, parents)
    frame = truth.sample(50_000, 0)
    work = "Tabu search with 10 restarts: 200 nodes, 50k rows"
    learned = race(work, "bayesrule", lambda: br.BayesianNetwork().fit(frame))
    assert learned.structure_score(frame) == pytest.approx(truth.structure_score(frame), rel=0.01)


def pyagrum_posteriors(name, target, cases):
    gum = pytest.importorskip("pyagrum")
    engine = gum.LazyPropagation(gum.loadBN(path_of(name)))
    engine.addTarget(target)
    engine.setNumberOfThreads(1)  # More are slower on networks of this size.

    def posterior(case):
        engine.setEvidence(case)
        return engine.posterior(target).toarray()

    return lambda: np.array([posterior(case) for case in cases])


@pytest.mark.parametrize(
    ("name", "target", "n", "ratio"),
    [("alarm", "LVFAILURE", 20_000, 100), ("insurance", "Accident", 2000, None),
     ("hepar2", "Cirrhosis", 2000, None), ("alarm", "LVFAILURE", 1, None)],
)  # fmt: skip
@CONTENDERS
def test_posterior(race, name, target, n, ratio, contender):
    network, frame = sampled(name, n, 0.3)
    frame = frame.drop(columns=target)
    cases = [
        {k: v for k, v in row.items() if isinstance(v, str)} for row in frame.to_dict("records")
    ]
    call = lambda: network.query(target, cases[0] if n == 1 else frame)  # noqa: E731
    if contender == "pyAgrum":
        call = pyagrum_posteriors(name, target, cases)
    rows = "one row" if n == 1 else f"{n // 1000}k rows"
    result = race(f"Exact posterior: {name}, {rows}, 30% missing", contender, call, target=ratio)
    expected = pyagrum_posteriors(name, target, cases[:50])()
    np.testing.assert_allclose(np.atleast_2d(result)[:50], expected, atol=1e-6)


@cache
def chained(n=200_000, d=32, levels=8, k=4):
    rng = np.random.default_rng(0)
    X, y = rng.integers(levels, size=(d, n)), rng.integers(k, size=n)
    for j in range(1, d):
        X[j] = np.where(rng.random(n) < 0.3, (X[j - 1] + y + j) % levels, X[j])
    return np.ascontiguousarray(X.T), y


@pytest.mark.parametrize("contender", ["bayesrule", "our AODE"])
def test_tan_fit(race, contender):
    X, y = chained()
    model = (br.TAN if contender == "bayesrule" else br.AODE)(categorical="all")
    race("TAN fit: 200k x 32, 8 values, 4 classes", contender, lambda: model.fit(X, y), target=0.5)
    assert model.score(X, y) > 0.5


@pytest.mark.parametrize("contender", ["bayesrule", "our NaiveBayes"])
def test_tan_predict_proba(race, contender):
    X, y = chained()
    model = (br.TAN if contender == "bayesrule" else br.NaiveBayes)(categorical="all").fit(X, y)
    work = "TAN predict_proba: 200k x 32, 8 values, 4 classes"
    proba = race(work, contender, lambda: model.predict_proba(X), target=0.5)
    assert np.mean(proba.argmax(axis=1) == y) > (0.95 if contender == "bayesrule" else 0.25)


@CONTENDERS
@pytest.mark.parametrize("suffix", ["bif", "bifxml"])
@pytest.mark.parametrize("name", ["asia", "hepar2"])
def test_reading(race, name, suffix, contender, tmp_path):
    network, path = sampled(name, 1)[0], str(tmp_path / f"{name}.{suffix}")
    network.write(path)
    is_ours = contender == "bayesrule"
    read = br.BayesianNetwork.read if is_ours else pytest.importorskip("pyagrum").loadBN
    found = race(f"Reading {name}.{suffix}", contender, partial(read, path))
    assert len(found.edges_ if is_ours else found.arcs()) == len(network.edges_)


@CONTENDERS
def test_d_separation(race, contender):
    theirs = pytest.importorskip("pyagrum").loadBN(path_of("alarm"))
    network = sampled("alarm", 1)[0]
    sets = [network.nodes_[0]], [network.nodes_[-1]], [network.nodes_[2]]
    ask = network.d_separated if contender == "bayesrule" else theirs.isIndependent
    assert race("d-separation: alarm", contender, lambda: ask(*sets)) == theirs.isIndependent(*sets)
