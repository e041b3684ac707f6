"""What save writes, load gives back."""

import errno
import multiprocessing
import os
import pickle
import signal
import stat
import sys

import numpy as np
import pandas as pd
import pytest
from families import all_families
from saved_models import FOLDER, NAMES, RULE, outputs, queries, recipes, table
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError

import bayesrule as br
from bayesrule.model import records
from bayesrule.model.checks.fields import Fields
from bayesrule.model.tree import TreeReader, TreeWriter

SAVING_FAMILIES = [family for family in all_families() if hasattr(family.prototype, "save")]
FRAME, Y = table(90, seed=2)
X = FRAME[["a", "b", "c"]].to_numpy()
WITH_GAPS = np.where(np.arange(X.size).reshape(X.shape) % 17 == 5, np.nan, X)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


def reloaded(estimator, path):
    estimator.save(path)
    return br.load(path)


def has_unnamed_files(folder):
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
    except (AttributeError, OSError):
        return False
    return True


def public_state(estimator):
    """Every fitted attribute that the estimator has, as text."""
    names = [name for name in dir(type(estimator)) if name[0] != "_" and name.endswith("_")]
    return {name: repr(getattr(estimator, name, None)) for name in names}


@pytest.mark.parametrize("name", NAMES)
def test_a_committed_file_gives_its_outputs(name, either_backend):
    estimator = br.load(FOLDER / f"{name}.npz")
    with np.load(FOLDER / "expected" / f"{name}.npz") as expected:
        for key, values in outputs(estimator).items():
            np.testing.assert_allclose(values, expected[key], rtol=1e-10, atol=1e-10, err_msg=key)


@pytest.mark.parametrize("name", NAMES)
def test_a_committed_file_opens_whole(name, path):
    estimator = br.load(FOLDER / f"{name}.npz")
    assert public_state(reloaded(estimator, path)) == public_state(estimator)
    if hasattr(estimator, "partial_fit"):
        batch = queries(estimator)
        labels = np.resize(estimator.classes_, len(batch)) if is_classifier(estimator) else None
        fresh = recipes()[name]().partial_fit(batch, labels)
        went_on = estimator.partial_fit(batch, labels)
        np.testing.assert_allclose(went_on.score_samples(batch), fresh.score_samples(batch), 1e-6)


def test_every_class_that_a_file_can_name_is_in_a_committed_file():
    trees = "".join(
        np.load(FOLDER / f"{name}.npz")["estimator"].tobytes().decode() for name in NAMES
    )
    assert [name for name in records._CLASSES if f'"name":"{name}"' not in trees] == []


@pytest.mark.parametrize("family", SAVING_FAMILIES, ids=lambda family: family.name)
def test_a_loaded_model_is_the_same_to_the_bit(family, either_backend, path):
    rows = family.prepare(WITH_GAPS if family.takes_gaps else X)
    estimator = family.make().fit(rows, Y)
    if "save" in family.exempt:
        with pytest.raises(ValueError, match="cannot save"):
            estimator.save(path)
        return
    loaded = reloaded(estimator, path)
    assert type(loaded) is type(estimator)
    assert repr(loaded) == repr(estimator)
    assert public_state(loaded) == public_state(estimator)
    assert np.array_equal(loaded.score_samples(rows), estimator.score_samples(rows))
    if hasattr(estimator, "partial_fit"):
        first, second = (each.partial_fit(rows[:9], Y[:9]) for each in (estimator, loaded))
        assert np.array_equal(first.score_samples(rows), second.score_samples(rows))


@pytest.mark.parametrize(
    "labels",
    [
        np.array([-3, 7, 2**62]),
        np.array([1, 2, 200], np.uint8),
        np.array([False, True, True]),
        np.array([1.0, 2.0, 4.0]),
        np.array(["", "Ünï\tcode", "🙂 ضاد"]),
        np.array(["1", "nan", "null"], object),
    ],
    ids=lambda labels: labels.dtype.name,
)
def test_labels_keep_their_type(labels, path):
    fitted = br.GaussianClassifier().fit(X, labels[Y])
    loaded = reloaded(fitted, path)
    assert loaded.classes_.dtype == fitted.classes_.dtype
    assert repr(loaded.decide(X).labels.tolist()) == repr(fitted.decide(X).labels.tolist())


def test_the_rule_priors_and_temperature_are_kept(path):
    labels = np.array(["bad", "good", "保留"])[Y]
    fitted = br.GaussianClassifier().fit(X, labels).calibrated(X[:30] * 1.5, labels[:30])
    fitted = fitted.with_rule(RULE).with_priors(pd.Series({"good": 2, "保留": 0, "bad": 1}))
    loaded = pickle.loads(pickle.dumps(reloaded(fitted, path)))
    assert (loaded.rule, loaded.temperature_) == (RULE, fitted.temperature_) != (RULE, 1)
    assert np.array_equal(loaded.conditional_risk(X), fitted.conditional_risk(X))
    np.testing.assert_allclose(clone(loaded).fit(X, labels).priors_, [1 / 3, 2 / 3, 0])


@pytest.mark.parametrize(
    "value",
    [
        {1: (2.5, [None, True]), ("a", 2): {"x"}, "is": frozenset([b"\xff"])},
        [float("inf"), float("nan"), -0.0, 2**80, np.float32(0.1), np.bool_(True), np.int8(-3)],
        np.array([[1, "a"], [None, (2, 3)]], object),
        np.asfortranarray(np.arange(600, dtype=np.int32).reshape(20, 30)),
        [np.zeros((0, 3)), np.array(2.5), np.array(["2020-01"], "M8[M]"), np.array([b"ab"])],
        [np.arange(300, dtype=np.int16), np.arange(300), np.zeros(300), np.zeros(300, np.uint64)],
    ],
)
def test_values_survive_the_tree(value):
    arrays = {}
    node = TreeWriter(arrays).write(value, "estimator")
    assert repr(TreeReader(Fields(arrays), None).read(node)) == repr(value)


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])
def test_a_random_generator_keeps_its_place(make):
    generator, arrays = make(5), {}
    generator.random()
    node = TreeWriter(arrays).write(generator, "estimator")
    assert TreeReader(Fields(arrays), None).read(node).random() == generator.random()


def test_batches_that_give_no_model_yet_go_on_after_loading(path):
    waiting = br.GaussianClassifier(priors={0: 1, 1: 1, 2: 2}).partial_fit(X[Y < 2], Y[Y < 2])
    loaded = reloaded(waiting, path)
    with pytest.raises(NotFittedError, match="no model"):
        loaded.predict(X)
    assert loaded.partial_fit(X[Y == 2], Y[Y == 2]).priors_ == pytest.approx([0.25, 0.25, 0.5])


def test_numpy_reads_the_file_and_saving_again_gives_the_same_bytes(path):
    fitted = br.GaussianClassifier("full", "ml").fit(X, Y)
    fitted.save(path)
    first = path.read_bytes()
    with np.load(path, allow_pickle=False) as arrays:
        np.testing.assert_allclose(arrays["terms/0/means"][1], X[Y == 1].mean(axis=0))
    fitted.save(path)
    assert path.read_bytes() == first
    assert os.listdir(path.parent) == ["model"]


@pytest.mark.parametrize("gap", [0.0, np.nan])
def test_training_rows_are_stored_once(gap, path):
    rows, labels = np.random.default_rng(0).normal(size=(4000, 12)), np.arange(4000) % 2
    rows[7, 3] = gap
    fitted = br.KNNClassifier().fit(rows, labels)
    assert np.array_equal(
        reloaded(fitted, path).predict_proba(rows[:9]), fitted.predict_proba(rows[:9])
    )
    assert path.stat().st_size < 1.15 * rows.nbytes


def test_what_cannot_be_saved_leaves_the_old_file(path):
    class Own(br.GaussianClassifier):
        pass

    path.write_bytes(b"old")
    with pytest.raises(NotFittedError):
        br.GaussianClassifier().save(path)
    with pytest.raises(ValueError, match=r"cannot save the estimator \(Own\).*pickle"):
        Own().fit(X, Y).save(path)
    with pytest.raises(ValueError, match=r"cannot save priors \(builtin_function"):
        br.GaussianClassifier().fit(X, Y).set_params(priors=len).save(path)
    assert path.read_bytes() == b"old"


def save_under_a_size_limit(estimator, path, on_excess):
    import resource

    signal.signal(signal.SIGXFSZ, on_excess)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
    try:
        estimator.save(path)
    except OSError as error:
        os._exit(error.errno)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and signals")
@pytest.mark.parametrize("killed", [False, True], ids=["full disk", "killed"])
def test_a_write_that_stops_halfway_leaves_the_old_file(killed, path):
    path.write_bytes(b"old")
    arguments = br.load(FOLDER / "qda.npz"), path, signal.SIG_DFL if killed else signal.SIG_IGN
    child = multiprocessing.get_context("fork").Process(
        None, save_under_a_size_limit, args=arguments
    )
    child.start()
    child.join()
    assert child.exitcode == (-signal.SIGXFSZ if killed else errno.EFBIG)
    assert path.read_bytes() == b"old"
    if not killed or has_unnamed_files(path.parent):
        assert os.listdir(path.parent) == ["model"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links and modes")
@pytest.mark.parametrize("unnamed_drafts", [True, False])
def test_a_link_is_followed_and_permissions_are_kept(unnamed_drafts, path, monkeypatch):
    if not unnamed_drafts:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    path.touch(0o600)
    link = path.with_name("latest")
    link.symlink_to(path)
    br.Gaussian().fit(X).save(link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert isinstance(br.load(path), br.Gaussian)


def test_a_bad_destination_is_named(tmp_path):
    fitted = br.Gaussian().fit(X)
    with pytest.raises(FileNotFoundError, match=r"absent.model\.npz"):
        fitted.save(tmp_path / "absent" / "model.npz")
    with pytest.raises(ValueError, match="not a regular file"):
        fitted.save(tmp_path)
