"""Tables for the tests: synthetic ones, and the real ones of the data folder."""

import json

import numpy as np
import pandas as pd


def blobs(n=600, d=5, k=3, seed=0):
    """Overlapping Gaussian classes, each with a covariance of its own."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) % k)
    mixing = np.eye(d) + rng.normal(size=(k, d, d)) / (3 * d**0.5)
    X = np.einsum("nij,nj->ni", mixing[y], rng.normal(size=(n, d))) + rng.normal(size=(k, d))[y]
    return X, y


def with_gaps(X, share=0.25, seed=0):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)


def catalogue(data):
    return json.loads((data / "datasets.json").read_text(encoding="utf-8"))


def real_table(data, name):
    """The columns, and the labels from the last one."""
    frame = pd.read_csv(data / catalogue(data)[name]["file"])
    return frame.iloc[:, :-1], frame.iloc[:, -1]
