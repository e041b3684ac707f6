"""Pictures of models and decisions. Each function takes Matplotlib axes as ``ax``, and returns them.

Without ``ax`` it draws on a new figure.
"""

from bayesrule.plot.curves import cost_coverage, reliability
from bayesrule.plot.explanation import evidence
from bayesrule.plot.graph import network
from bayesrule.plot.regions import class_densities, decision_regions

__all__ = [
    "class_densities",
    "cost_coverage",
    "decision_regions",
    "evidence",
    "network",
    "reliability",
]
