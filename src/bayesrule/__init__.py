"""Classification by Bayes decision theory.

Names are exported lazily, because importing scikit-learn takes seconds.
"""

from importlib import import_module
from typing import Any

from bayesrule.kernels.backend import config, show_config

_HOMES = {
    "AODE": "classifiers.aode",
    "AutoBayes": "classifiers.auto",
    "BayesClassifier": "classifiers.bayes",
    "BayesianNetwork": "networks.network",
    "BayesianNetworkClassifier": "classifiers.network",
    "BernoulliNB": "classifiers.words",
    "DecisionRule": "decision.rule",
    "Gaussian": "densities.gaussian",
    "GaussianClassifier": "classifiers.gaussian",
    "GaussianMixture": "densities.mixture",
    "KDB": "classifiers.kdb",
    "KNNClassifier": "classifiers.knn",
    "KNNDensity": "densities.knn",
    "MDLDiscretizer": "columns.discretizer",
    "MaxEntropy": "densities.maxent",
    "MixtureClassifier": "classifiers.mixture",
    "MultinomialNB": "classifiers.words",
    "NaiveBayes": "classifiers.naive",
    "NormalInverseWishart": "densities.wishart",
    "Parzen": "densities.parzen",
    "ParzenClassifier": "classifiers.parzen",
    "SPODE": "classifiers.spode",
    "TAN": "classifiers.tan",
    "cost_scorer": "decision.evaluation",
    "evaluate": "decision.evaluation",
    "load": "loading",
}

__version__ = "0.1.0"
__all__ = ["config", "show_config"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name in ("dask", "plot"):
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
