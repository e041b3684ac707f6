"""Naive Bayes, AODE and MDL cuts on real tables, against Weka and published figures."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import StratifiedKFold, cross_val_score

import bayesrule as br

MODELS = {"nb": br.NaiveBayes, "aode": br.AODE, "aode-limit30": lambda: br.AODE(min_count=30)}


def path_of(data, name):
    return next(data.glob(f"{name}.csv*"))


def labelled(data, name, **options):
    frame = pd.read_csv(path_of(data, name), keep_default_na=False, na_values=[""], **options)
    return frame.iloc[:, :-1], frame.iloc[:, -1]


@pytest.mark.parametrize(
    ("name", "model"),
    [(name, model) for name in ("soybean", "splice", "vote") for model in MODELS]
    + [(name, model) for name in ("mushroom", "nursery") for model in ("nb", "aode")],
)
def test_probabilities_equal_weka(data, backend, name, model):
    X, y = labelled(data, name, dtype=str)
    train = np.arange(len(y)) % (7 if name == "nursery" else 3) != 0
    expected = pd.read_csv(data / "oracles" / f"{name}.{model}.csv", index_col="row")
    clf = MODELS[model]().fit(X[train], y[train])
    assert clf.classes_.tolist() == [*expected.columns]
    assert_allclose(clf.predict_proba(X.iloc[expected.index]), expected, 1e-9, 1e-300)


@pytest.mark.parametrize("name", ["credit-g", "iris", "satimage"])
def test_cuts_equal_weka(data, backend, name):
    X, y = labelled(data, name)
    expected = json.loads((data / "oracles" / f"{name}.cuts.json").read_text())
    found = br.MDLDiscretizer().fit(X[[*expected]], y).cuts_
    for cuts, wanted in zip(found, expected.values(), strict=True):
        assert_allclose(cuts, wanted, 1e-12)


@pytest.mark.parametrize(
    ("name", "naive", "aode"),
    [
        ("nursery", 9.7, 7.3),
        ("mushroom", 4.2, 0.05),
        ("pendigits", 12.3, 2.2),
        ("splice", 4.6, 3.9),
    ],
)
@pytest.mark.filterwarnings("ignore:The least populated class")
def test_published_errors(data, name, naive, aode):
    """Benavoli, Corani, Demsar and Zaffalon, JMLR 2017."""
    X, y = labelled(data, name)
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    for clf, published in (br.NaiveBayes(numeric="binned"), naive), (br.AODE(), aode):
        error = 100 * (1 - cross_val_score(clf, X, y, cv=folds).mean())
        assert error == pytest.approx(published, abs=1)


def test_watermelon(data, either_backend):
    """Zhou, Machine Learning, with the Laplace correction."""
    X, y = labelled(data, "watermelon3")
    clf = br.NaiveBayes().fit(X, y)
    good = clf.classes_.tolist().index("是")
    assert clf.priors_[good] == pytest.approx(9 / 19)
    parts = np.exp(clf.explain(X.assign(色泽="青绿", 敲声="清脆"))[0, :, good])
    assert parts[X.columns.get_loc("色泽")] == pytest.approx(4 / 11)
    assert parts[X.columns.get_loc("敲声")] == pytest.approx(1 / 11)


@pytest.mark.parametrize("name", ["adult", "credit-g", "soybean", "watermelon3"])
@pytest.mark.parametrize("model", [br.NaiveBayes, br.AODE])
def test_files_fit_as_each_library_reads_them(data, name, model):
    path = path_of(data, name)
    frame = pd.read_csv(path)
    *columns, target = frame.columns
    clf = model().fit(frame[columns], frame[target])
    expected = clf.predict_proba(frame)
    assert clf.score(frame, frame[target]) > 0.74
    gaps = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
    for other in pl.read_csv(path), pyarrow.csv.read_csv(path, convert_options=gaps):
        own = model().fit(other.select(columns), other[target])
        assert_array_equal(own.classes_, clf.classes_)
        assert_allclose(own.predict_proba(other), expected, 1e-10)
        assert_allclose(clf.predict_proba(other), expected, 1e-10)
