"""The only classes that a model file can name, by the names that it has for them.

A name never changes, wherever its class moves. Nor do the names of its fields or parameters,
and one that is added needs a default.
"""

from importlib import import_module

_CLASSES = {
    "AODE": "classifiers.aode.AODE",
    "AutoBayes": "classifiers.auto.AutoBayes",
    "AutoChoice": "classifiers.auto.Choice",
    "AutoEntry": "classifiers.validation.Entry",
    "BayesClassifier": "classifiers.bayes.BayesClassifier",
    "BayesianNetwork": "networks.network.BayesianNetwork",
    "BayesianNetworkClassifier": "classifiers.network.BayesianNetworkClassifier",
    "BernoulliNB": "classifiers.words.BernoulliNB",
    "DecisionRule": "decision.rule.DecisionRule",
    "Families": "kernels.counts.Families",
    "FamilyCounts": "model.counts.FamilyCounts",
    "Fitted": "model.fitted.Fitted",
    "Gaussian": "densities.gaussian.Gaussian",
    "GaussianClassifier": "classifiers.gaussian.GaussianClassifier",
    "GaussianMixture": "densities.mixture.density.GaussianMixture",
    "GaussianStatistics": "densities.statistics.GaussianStatistics",
    "JointTables": "networks.joint.JointTables",
    "KDB": "classifiers.kdb.KDB",
    "KNNClassifier": "classifiers.knn.KNNClassifier",
    "KNNDensity": "densities.knn.KNNDensity",
    "MaxEntropy": "densities.maxent.density.MaxEntropy",
    "MaxEntropyFactor": "densities.maxent.density.MaxEntropyFactor",
    "MaxEntropySolution": "densities.maxent.solution.Solution",
    "MaxEntropyStatistics": "densities.maxent.density.MaxEntropyStatistics",
    "Mixture": "densities.mixture.em.Mixture",
    "MixtureClassifier": "classifiers.mixture.MixtureClassifier",
    "MixtureFit": "densities.mixture.em.MixtureFit",
    "MixtureStatistics": "densities.mixture.estimation.MixtureStatistics",
    "Model": "model.model.Model",
    "Moments": "kernels.moments.Moments",
    "Monomials": "densities.maxent.features.Monomials",
    "MultinomialNB": "classifiers.words.MultinomialNB",
    "NaiveBayes": "classifiers.naive.NaiveBayes",
    "NaiveStatistics": "classifiers.naive.NaiveStatistics",
    "NeighbourStatistics": "densities.knn.NeighbourStatistics",
    "NormalInverseWishart": "densities.wishart.NormalInverseWishart",
    "PairCounts": "model.counts.PairCounts",
    "Parzen": "densities.parzen.Parzen",
    "ParzenClassifier": "classifiers.parzen.ParzenClassifier",
    "ParzenStatistics": "densities.parzen.ParzenStatistics",
    "Policy": "decision.policy.Policy",
    "SPODE": "classifiers.spode.SPODE",
    "Schema": "columns.schema.Schema",
    "Support": "densities.maxent.support.Support",
    "TAN": "classifiers.tan.TAN",
    "TableEstimate": "networks.estimation.TableEstimate",
    "TrainingPoints": "densities.points.TrainingPoints",
    "WordCounts": "classifiers.words.WordCounts",
    "terms/elimination": "model.terms.elimination.EliminationTerm",
    "terms/kernel_sum": "model.terms.kernel_sum.KernelSum",
    "terms/linear": "model.terms.linear.Linear",
    "terms/neighbours": "model.terms.neighbours.Neighbours",
    "terms/one_dependence": "model.terms.one_dependence.OneDependence",
    "terms/polynomial": "model.terms.polynomial.Polynomial",
    "terms/quadratic": "model.terms.quadratic.Quadratic",
    "terms/table": "model.terms.table.TableTerm",
}
_NAMES = {f"bayesrule.{path}": name for name, path in _CLASSES.items()}


def name_of(cls: type) -> str | None:
    return _NAMES.get(f"{cls.__module__}.{cls.__qualname__}")


def class_named(name: str) -> type:
    if name not in _CLASSES:
        raise ValueError(f"it holds a {name!r}, which this release does not know")
    module, _, attribute = _CLASSES[name].rpartition(".")
    found: type = getattr(import_module(f"bayesrule.{module}"), attribute)
    return found
