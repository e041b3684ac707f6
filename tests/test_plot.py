"""The plots draw the numbers that they claim to."""

import io
import itertools
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

import bayesrule as br

Figure = pytest.importorskip("matplotlib.figure").Figure

KNOWN = br.GaussianClassifier.from_parameters([[0, 0], [2, 0]], 1.0, classes=["$\\a$", "_b"])


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.subplots()
    figure.savefig(io.BytesIO(), format="png", dpi=30)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_the_reject_band_lies_where_the_posterior_is_in_doubt(ax):
    clf = KNOWN.with_rule(br.DecisionRule(reject_cost=0.2))
    assert br.plot.decision_regions(clf, *clf.sample(50, 0), limits=[(-2, 4)] * 2, ax=ax) is ax
    assert legend(ax) == ["\\$\\a\\$", "_b", "reject"]
    [band] = [each for each in ax.collections if getattr(each, "hatches", None) == ["////"]]
    x = band.get_paths()[0].vertices[:, 0]
    assert_allclose([x.min(), x.max()], 1 + np.log(4) / 2 * np.array([-1, 1]), atol=0.02)


def test_the_shaded_area_is_the_bayes_error(ax):
    br.plot.class_densities(KNOWN, limits=(-6, 8), ax=ax)
    assert legend(ax)[-1] == f"error area {norm.cdf(-1):.3g}"
    x, density = ax.lines[1].get_data()
    assert_allclose(density, norm.pdf(x, 2) / 2)


def test_binned_densities_hold_their_classes_priors(ax):
    X, y = KNOWN.sample(500, 0)
    clf = br.NaiveBayes(numeric="binned").fit(X, y)
    br.plot.class_densities(clf, X, ax=ax)
    areas = [np.trapezoid(*line.get_data()[::-1]) for line in ax.lines[:2]]
    assert_allclose(areas, clf.priors_, atol=1e-3)


def test_cost_against_coverage(ax):
    clf = KNOWN.with_rule(br.DecisionRule([[0, 1], [3, 0]], 0.3))
    X, y = clf.sample(2000, 0)
    realised, _, dot = (line.get_xydata() for line in br.plot.cost_coverage(clf, X, y, ax=ax).lines)
    costs = (clf.predict(X) != y) * np.where(y == "_b", 3, 1)
    kept = clf.decide(X).labels != "reject"
    assert_allclose(realised[-1], [1, costs.mean()])
    assert_allclose(dot[0], [kept.mean(), costs[kept].mean()])


def test_reliability_is_scikit_learns_curve(ax):
    from sklearn.calibration import calibration_curve

    X, y = KNOWN.sample(2000, 0)
    observed, stated = calibration_curve(y == "_b", KNOWN.predict_proba(X)[:, 1], n_bins=7)
    X, y = np.r_[X, [[np.inf, 0]]], np.r_[y, y[:1]]
    assert_allclose(
        br.plot.reliability(KNOWN, X, y, n_bins=7, ax=ax).lines[1].get_data(), [stated, observed]
    )


def test_the_bars_of_evidence_sum_to_the_log_odds(ax):
    X, y = KNOWN.sample(200, 0)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": np.where(X[:, 0] > 1, "u", "v")})
    clf = br.NaiveBayes().fit(frame, y).calibrated(frame, y)
    br.plot.evidence(clf, frame.iloc[3], "_b", top=2, ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()][2:] == ["1 more", "prior"]
    assert_allclose(
        sum(bar.get_width() for bar in ax.patches), np.diff(clf.predict_log_proba(frame)[3])
    )


def test_a_graph_points_down_and_its_labels_do_not_overlap(ax):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (500, 7)).cumsum(axis=1)
    clf = br.KDB(categorical="all").fit(X, X[:, 3] > 2)
    br.plot.network(clf, ax=ax)
    places = {text.get_text(): text.get_position() for text in ax.texts}
    assert len(ax.patches) == len(clf.network_.edges_)
    assert all(places[parent][1] > places[child][1] for parent, child in clf.network_.edges_)
    boxes = [text.get_window_extent() for text in ax.texts]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_bad_input(ax):
    words = br.NaiveBayes().fit([["u", 1], ["v", 2]], [0, 1])
    for message, call in [
        ("categorical", lambda: br.plot.decision_regions(words, ax=ax)),
        ("X or limits", lambda: br.plot.class_densities(words, column=1, ax=ax)),
        ("2 different", lambda: br.plot.decision_regions(KNOWN, columns=[0, 0], ax=ax)),
        ("low then high", lambda: br.plot.class_densities(KNOWN, limits=(1, 0), ax=ax)),
        ("one row", lambda: br.plot.evidence(KNOWN, np.zeros((2, 2)), ax=ax)),
        ("no graph", lambda: br.plot.network(KNOWN, ax=ax)),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_the_example_draws_its_picture(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "regions.png")])
    runpy.run_path(str(Path(__file__).parents[1] / "examples" / "decision_regions.py"))
    assert (tmp_path / "regions.png").stat().st_size > 10_000
