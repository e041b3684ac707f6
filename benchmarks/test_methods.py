"""The calls that no peer has, each beside the plain call on the same model and rows.

A ratio of 0.5x means that it takes twice as long as ``fit`` or ``predict_proba``.
"""

from functools import partial

import numpy as np
import pytest
from sklearn.base import clone
from sweep import MODELS, OURS, fitted, table, with_gaps

import bayesrule as br

SHAPE = 40_000, 19, 6
PAIRWISE_SHAPE = 6_000, 19, 6
METHODS = ["log_likelihood", "score_samples", "conditional_risk", "decide", "estimate_priors"]


def calls_of(clf, X, y):
    gaps, weights = with_gaps(X), np.random.default_rng(2).random(len(y)) + 0.5
    return {
        **{method: partial(getattr(clf, method), X) for method in METHODS},
        "evaluate": partial(br.evaluate, clf, X, y),
        "calibrated": partial(clf.calibrated, X, y),
        "with_priors": partial(clf.with_priors, "uniform"),
        "predict_proba": partial(clf.predict_proba, X),
        "predict_proba with 5% gaps": partial(clf.predict_proba, gaps),
        "fit": partial(clone(clf).fit, X, y),
        "fit with 5% gaps": partial(clone(clf).fit, gaps, y),
        "fit with weights": partial(clone(clf).fit, X, y, weights),
    }


@pytest.mark.parametrize("is_plain", [False, True])
@pytest.mark.parametrize(
    "name",
    [
        *METHODS,
        "evaluate",
        "calibrated",
        "with_priors",
        "predict_proba with 5% gaps",
        "fit with 5% gaps",
        "fit with weights",
    ],
)
@pytest.mark.parametrize("model", MODELS)
def test_method(race, model, name, is_plain):
    shape = PAIRWISE_SHAPE if MODELS[model].is_pairwise else SHAPE
    clf, (X, y) = fitted(model, shape), table(*shape, MODELS[model].on_counts)
    calls, plain = calls_of(clf, X, y), "fit" if name.startswith("fit") else "predict_proba"
    contender = f"our {plain}" if is_plain else OURS
    found = race(f"{model} {name}", contender, calls[plain if is_plain else name], seconds=0.05)
    assert (found if hasattr(found, "predict") else clf).score(X[:500], y[:500]) > 0.6
