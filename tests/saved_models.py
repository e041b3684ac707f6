"""The model files in tests/saved, which every later release must open, and their outputs.

``python tests/saved_models.py`` writes those that are missing. A released file is never rewritten.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

import bayesrule as br
from bayesrule.columns.categories import positions
from bayesrule.kernels.rows import Rows
from bayesrule.kernels.scorer import Stage
from bayesrule.model.archive import write_archive

FOLDER = Path(__file__).with_name("saved")
NAMES = sorted(path.stem for path in FOLDER.glob("*.npz"))

COLOURS = np.array(["grün", "red", "青"], object)
LABELS = np.array(["bad", "good", "保留"], object)
RULE = br.DecisionRule(
    loss={
        "bad": {"good": 5, "保留": 1, "review": 0.2},
        "good": {"bad": 1, "保留": 1.5, "review": 0.9},
        "保留": {"bad": 1.25, "good": 2, "review": 0.7},
    },
    reject_cost=0.55,
    min_log_density=-9.0,
)


def table(n_rows, seed, gaps=0.0):
    """Columns a, b and c of numbers, then colour, flag and grade; and three classes."""
    rng = np.random.RandomState(seed)  # Its stream is frozen, unlike Generator's.
    y = np.arange(n_rows) % 3
    numbers = rng.normal(size=(n_rows, 3)) + np.array([[0, 0, 0], [2, 1, 0], [0, 2, 2]])[y]
    frame = pd.DataFrame(numbers, columns=["a", "b", "c"])
    frame["colour"] = COLOURS[(y + (rng.rand(n_rows) < 0.3)) % 3]
    frame["flag"] = numbers[:, 0] + rng.normal(size=n_rows) > 1
    frame["grade"] = pd.Categorical(10 * (1 + (numbers[:, 1] > 0) + (numbers[:, 2] > 1)))
    for name in ["a", "b", "colour"]:
        frame[name] = frame[name].mask(rng.rand(n_rows) < gaps)
    return frame, y


def recipes():
    """How to fit each model, by its name."""
    frame, y = table(60, seed=0)
    numbers, text, weights = frame[["a", "b", "c"]], LABELS[y], 1.0 + np.arange(60) % 4 / 3
    x, counts = numbers.to_numpy(), np.abs(numbers).round()
    gaussian, mixture = br.GaussianClassifier, {"n_components": 2}
    return {
        "qda": lambda: gaussian(rule=RULE).fit(numbers, text).calibrated(numbers[:20], text[:20]),
        "lda": lambda: gaussian(
            "tied", priors={False: 1, True: 3}, rule=br.DecisionRule(ratio_test=(True, 0.5))
        ).fit(x, y == 1),
        "student": lambda: gaussian(estimate="bayes").fit(x, 10 * y, weights),
        "student-columns": lambda: gaussian("diagonal", "bayes").fit(x, y),
        "gaussian": lambda: br.Gaussian(
            prior=br.NormalInverseWishart(np.zeros(3), 1, np.eye(3), 5)
        ).fit(x),
        "naive-bayes": lambda: br.NaiveBayes(rule=RULE).fit(frame, text),
        "multinomial": lambda: br.MultinomialNB().fit(counts, y),
        "bernoulli": lambda: br.BernoulliNB().fit(counts, y),
        "aode": lambda: br.AODE(bins=2).fit(frame, text),
        "spode": lambda: br.SPODE("colour", bins=3).fit(frame, y),
        "tan": lambda: br.TAN(bins=3, rule=RULE).fit(frame, text),
        "kdb": lambda: br.KDB(bins=3).fit(frame, y),
        "network-classifier": lambda: br.BayesianNetworkClassifier(bins=3).fit(frame, y),
        "network": lambda: br.BayesianNetwork([("colour", "flag"), ("flag", "grade")]).fit(
            frame[["colour", "flag", "grade"]]
        ),
        "mixture": lambda: br.GaussianMixture(**mixture).fit(x),
        "mixture-classifier": lambda: br.MixtureClassifier(**mixture).fit(numbers, y),
        "max-entropy": lambda: br.MaxEntropy([(-5, 7), (-5, 7)], features=2).fit(x[:, :2]),
        "max-entropy-die": lambda: br.MaxEntropy([*range(7)], features=2).fit(counts[["a"]]),
        "parzen": lambda: br.Parzen(np.eye(3) + 0.25).fit(x),
        "parzen-classifier": lambda: br.ParzenClassifier(4.0, "epanechnikov").fit(x, y, weights),
        "knn": lambda: br.KNNDensity(4).fit(x.astype(np.float32)),
        "knn-classifier": lambda: br.KNNClassifier(weights="distance", scale=True, alpha=0.5).fit(
            numbers.mask(numbers > 3.5), y, weights
        ),
        "bayes": lambda: br.BayesClassifier(br.Parzen()).fit(numbers, y),
        "auto": lambda: br.AutoBayes(rule=RULE).fit(frame, text),
    }


def queries(estimator):
    """New rows, with gaps, in the columns that the estimator was fitted on."""
    frame = table(24, seed=1, gaps=0.15)[0]
    names = getattr(estimator, "feature_names_in_", frame.columns[: estimator.n_features_in_])
    is_for_counts = type(estimator).__name__.endswith("NB") or estimator.n_features_in_ == 1
    return np.abs(frame[names]).round() if is_for_counts else frame[names]


def host_rows(estimator, frame):
    """The same rows as a host holds them: numbers, and codes for categories."""
    cells = np.full(frame.shape, np.nan)
    for j, categories in enumerate(estimator._model.schema.categories):
        known = frame.iloc[:, j].notna().to_numpy()
        values = np.asarray(frame.iloc[known, j])
        cells[known, j] = values if categories is None else positions(values, categories)
    return cells


def outputs(estimator):
    """Through the public methods, but for what a density has only inside a host."""
    frame = queries(estimator)
    rows = host_rows(estimator, frame)
    if is_classifier(estimator):
        decisions = estimator.decide(frame)
        posteriors, risks, actions = (
            estimator.predict_proba(frame),
            decisions.risk,
            decisions.action,
        )
    else:
        posteriors = estimator._model.run(Rows(rows), Stage.PROBA, 1)[0]
        risks, actions = estimator._model.run(Rows(rows), Stage.DECIDE, 1)
    return {
        "rows": rows,
        "posteriors": posteriors,
        "log_densities": estimator.score_samples(frame).reshape(-1, 1),
        "risks": risks.reshape(-1, 1),
        "actions": actions,
    }


if __name__ == "__main__":
    for name, fit in recipes().items():
        if name not in NAMES:
            estimator = fit()
            write_archive(FOLDER / "expected" / f"{name}.npz", outputs(estimator))
            estimator.save(FOLDER / f"{name}.npz")
