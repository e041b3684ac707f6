"""Fits and predictions on Dask equal those of one process, on a real cluster too."""

import os
import signal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import bayesrule as br

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

CHUNKS = (0, 250, 7, 0, *[50] * 10, 143)
CLOSE = {"rtol": 0, "atol": 1e-10}


def numbers(gaps=0.0):
    """Sorted by class, so that no partition is typical."""
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], 300)
    X = rng.normal(size=(900, 4)) @ rng.normal(size=(4, 4)) + 2 * y[:, None] + 1e3
    X[::2, 0] += 6
    return np.where(rng.random(X.shape) < gaps, np.nan, X), y


def mixed():
    X, y = numbers(0.05)
    frame = pd.DataFrame(X, columns=[*"abcd"], index=np.arange(len(y)) * 2)
    frame["word"] = np.array([*"uvwxyz"])[y + np.random.default_rng(1).integers(0, 4, len(y))]
    frame["label"] = np.array(["no", "maybe", "yes"])[y]
    return frame


def scores(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.score_samples(X)


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
    ) as local:
        yield local


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as connected:
        connected.wait_for_workers(2)
        yield connected


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize(
    "estimator",
    [
        br.GaussianClassifier(),
        br.GaussianClassifier("tied", "ml"),
        br.Gaussian(estimate="bayes"),
        br.BayesClassifier(br.Gaussian()),
        br.NaiveBayes(),
        br.AODE(),
        br.TAN(bins=5),
        br.KDB(),
        br.SPODE(1),
        br.MultinomialNB(),
        br.GaussianMixture(3, tol=1e-2),
        br.MixtureClassifier(2, tol=1e-2),
    ],
    ids=repr,
)
def test_arrays(estimator, gaps):
    X, y = numbers(gaps)
    weights = np.where(np.arange(len(y)) < 255, 0, 1 + np.arange(len(y)) % 3)
    found = br.dask.fit(estimator, da.from_array(X, (CHUNKS, 3)), da.from_array(y, 400), weights)
    assert not hasattr(estimator, "n_features_in_")
    assert found.n_jobs is None
    assert_allclose(scores(found, X), scores(clone(estimator).fit(X, y, weights), X), **CLOSE)


@pytest.mark.parametrize("estimator", [br.NaiveBayes(), br.AODE(), br.KDB()], ids=repr)
def test_frames_on_a_cluster(client, estimator):
    frame = mixed()
    lazy, X = dd.from_pandas(frame, npartitions=5), frame.drop(columns="label")
    estimator = clone(estimator).set_params(rule=br.DecisionRule(reject_cost=0.1))
    found, expected = br.dask.fit(estimator, lazy, "label"), estimator.fit(X, frame.label)
    proba = br.dask.predict_proba(found, lazy).compute()
    assert [*proba.columns] == ["maybe", "no", "yes"]
    assert proba.index.equals(frame.index)
    assert_allclose(proba, expected.predict_proba(X), **CLOSE)
    assert_array_equal(br.dask.decide(found, lazy).labels.compute(), expected.decide(X).labels)
    assert_array_equal(br.dask.predict(found, lazy).compute(), expected.predict(X))


def test_unknown_chunk_sizes_and_labels_in_memory():
    frame = mixed()
    lazy = dd.from_pandas(frame, npartitions=4)
    X = lazy[[*"abcd"]].to_dask_array()
    expected = br.AODE().fit(frame[[*"abcd"]].to_numpy(), frame.label)
    for y in (lazy.label, frame.label, frame.label.tolist()):
        found = br.dask.predict_proba(br.dask.fit(br.AODE(), X, y), X).compute()
        assert_allclose(found, expected.predict_proba(frame[[*"abcd"]].to_numpy()), **CLOSE)


def test_bins_from_a_sample_do_not_depend_on_the_partitions(monkeypatch):
    monkeypatch.setattr("bayesrule.dask.fitting._SAMPLE_CELLS", 1200)
    X, y = numbers()
    first, second = (br.dask.fit(br.AODE(), da.from_array(X, (n, -1)), y) for n in (100, 333))
    assert_array_equal(first.predict_proba(X), second.predict_proba(X))
    assert_allclose(first.predict_proba(X), br.AODE(bins=first.cuts_).fit(X, y).predict_proba(X))


def test_prediction_is_lazy():
    X, y = numbers()
    model = br.GaussianClassifier(rule=br.DecisionRule(reject_cost=0.05)).fit(X, y)
    X[5], reads = np.inf, []
    lazy = da.from_array(X, (200, -1)).map_blocks(lambda b: reads.append(1) or b, meta=X[:0])
    decisions = br.dask.decide(model, lazy)
    assert br.dask.predict_proba(model, lazy).shape == (900, 3)
    assert not reads
    found, expected = decisions.compute(), model.decide(X)
    assert len(reads) == 5
    assert_array_equal(found.risk, expected.risk)
    assert_array_equal(decisions.labels.compute(), expected.labels)


@pytest.mark.parametrize("as_frame", [False, True])
def test_a_model_reaches_each_worker_once(client, tmp_path, as_frame):
    class Tally:
        """Notes each process that unpickles it."""

        def __reduce__(self):
            return arrive, ()

    def arrive():
        with (tmp_path / str(os.getpid())).open("a") as log:
            log.write("x")
        return Tally()

    X, y = numbers()
    model = br.KNNClassifier().fit(X, y)
    model.tally, lazy = Tally(), da.from_array(X, (30, -1))
    found = br.dask.predict_proba(model, dd.from_dask_array(lazy) if as_frame else lazy).compute()
    assert_array_equal(found, model.predict_proba(X))
    arrivals = [tmp_path / str(pid) for pid in client.run(os.getpid).values()]
    assert {path.read_text() for path in arrivals if path.exists()} == {"x"}


@pytest.mark.parametrize(
    "estimator", [br.GaussianClassifier(), br.MixtureClassifier(2, max_iter=4, tol=0)], ids=repr
)
def test_a_worker_that_dies_midway_changes_nothing(client, tmp_path, monkeypatch, estimator):
    X, y = numbers()
    marker, lazy = tmp_path / "killed", da.from_array(X, (100, -1))

    def die_once(value=None):
        if not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return value

    if isinstance(estimator, br.GaussianClassifier):
        lazy = lazy.map_blocks(lambda b, block_id: die_once(b) if block_id[0] == 5 else b, meta=X)
    else:  # Between steps of EM, when the worker holds partitions that the fit still needs.
        from bayesrule.dask import fitting

        merge, calls = fitting.merge_in_a_tree, []

        def merge_after_a_death(*arguments):
            calls.append(1)
            if len(calls) == 6:
                client.submit(
                    die_once, workers=[max(client.has_what())], allow_other_workers=True
                ).result()
            return merge(*arguments)

        monkeypatch.setattr(fitting, "merge_in_a_tree", merge_after_a_death)
    found = br.dask.fit(estimator, lazy, y)
    assert marker.exists()
    assert_allclose(found.predict_proba(X), clone(estimator).fit(X, y).predict_proba(X), **CLOSE)


def test_bad_input():
    X, y = numbers()
    lazy, qda = da.from_array(X, (300, -1)), br.GaussianClassifier()
    frame = dd.from_pandas(mixed(), npartitions=3)
    broken = np.where(np.arange(900)[:, None] == 610, np.inf, X)
    for message, arguments in [
        ("must be a Dask array", (qda, X, y)),
        ("in one process", (br.KNNClassifier(), lazy, y)),
        ("900 rows, but y has 899", (qda, lazy, y[1:])),
        ("not a column", (qda, frame, "absent")),
        ("3 partitions, but y has 2", (qda, frame, frame.label.repartition(npartitions=2))),
        ("different indexes", (qda, frame[["a"]], frame.label.reset_index(drop=True))),
        ("partition 2: .*row 10", (qda, da.from_array(broken, (300, -1)), y)),
        ("no row of positive weight", (qda, lazy, y, 0 * y)),
    ]:
        with pytest.raises(ValueError, match=message):
            br.dask.fit(*arguments)
    with pytest.raises(ValueError, match="3 features"):
        br.dask.predict_proba(qda.fit(X, y), lazy[:, :3])
