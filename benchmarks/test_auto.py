"""AutoBayes beside gradient boosting on real tables: error, log loss and the time to fit."""

import json
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss

import bayesrule as br

DATA = os.environ.get("BAYESRULE_DATA")
SEED = int(os.environ.get("BAYESRULE_SPLIT", "0"))
LEFT_OUT = ("watermelon3", "shuttle")


def splits():
    """70% of each table's rows to train on, and the rest whose classes are among them."""
    for name, facts in json.loads(Path(DATA, "datasets.json").read_text("utf-8")).items():
        if name not in LEFT_OUT:
            kinds = dict.fromkeys(facts["categorical"], "category") | {"class": str}
            frame = pd.read_csv(
                Path(DATA, facts["file"]), dtype=kinds, keep_default_na=False, na_values=[""]
            )
            frame = frame.iloc[np.random.default_rng(SEED).permutation(len(frame))]
            train, test = frame[: len(frame) * 7 // 10], frame[len(frame) * 7 // 10 :]
            yield name, train, test[test["class"].isin(train["class"])]


def measure(clf, train, test):
    start = time.perf_counter()
    clf.fit(train.drop(columns="class"), train["class"])
    seconds, proba = time.perf_counter() - start, clf.predict_proba(test.drop(columns="class"))
    error = 100 * np.mean(clf.classes_[proba.argmax(axis=1)] != test["class"])
    return error, log_loss(test["class"], proba, labels=clf.classes_), seconds


@pytest.mark.skipif(not DATA, reason="BAYESRULE_DATA is not set")
def test_accuracy(capsys):
    rows = {}
    for name, train, test in splits():
        # Its default early stopping cannot split a large table that has a class of one row.
        stopping = "auto" if train["class"].value_counts().min() > 1 else False
        peer = HistGradientBoostingClassifier(early_stopping=stopping, random_state=0)
        rows[name] = np.array([measure(clf, train, test) for clf in (br.AutoBayes(), peer)])
    rows["mean"] = (ours, theirs) = np.mean([*rows.values()], axis=0)
    with capsys.disabled():
        print("\n| Table | Error, % | Boosting's | Log loss | Boosting's | Fit, s | Boosting's |")
        print("|---|--:|--:|--:|--:|--:|--:|")
        for name, figures in rows.items():
            print(
                "| {} | {:.2f} | {:.2f} | {:.3f} | {:.3f} | {:.1f} | {:.1f} |".format(
                    name, *figures.T.flat
                )
            )
    assert ours[0] < theirs[0] + 0.7
    assert ours[1] < theirs[1]
