"""Draws docs/decision-regions.png: where a classifier decides, rejects, or says "unknown"."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import bayesrule as br

truth = br.GaussianClassifier.from_parameters(
    means=[[-2.6, 0.1], [0.4, 1.0], [1.5, -0.9]],
    covariances=[[[1.3, -0.5], [-0.5, 0.9]], [[1.7, 0.55], [0.55, 0.45]], [[1.9, 0.2], [0.2, 0.4]]],
    classes=["A", "B", "C"],
)
X, y = truth.sample(360, random_state=4)

# An error costs 1, so a row is rejected unless one class is at least 80% probable.
rule = br.DecisionRule(reject_cost=0.2, min_log_density=np.log(1e-4))
clf = br.GaussianClassifier(rule=rule).fit(X, y)

figure = Figure(figsize=(7.2, 3.5), layout="constrained")
limits = [(-7.1, 6.8), (-3.7, 3.7)]
ax = br.plot.decision_regions(clf, X, y, limits=limits, resolution=1200, ax=figure.subplots())
ax.set_axis_off()

default = Path(__file__).parents[1] / "docs" / "decision-regions.png"
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else default, dpi=110)
