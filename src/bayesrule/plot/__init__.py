"""Pictures of models and decisions.

Each function draws on the Matplotlib axes ``ax``, or on a new figure, and returns the axes.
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
