# The public names. Type checkers read this list, and so does the package, to import them lazily.
from . import dask as dask
from . import plot as plot
from .classifiers.aode import AODE as AODE
from .classifiers.auto import AutoBayes as AutoBayes
from .classifiers.bayes import BayesClassifier as BayesClassifier
from .classifiers.gaussian import GaussianClassifier as GaussianClassifier
from .classifiers.kdb import KDB as KDB
from .classifiers.knn import KNNClassifier as KNNClassifier
from .classifiers.mixture import MixtureClassifier as MixtureClassifier
from .classifiers.naive import NaiveBayes as NaiveBayes
from .classifiers.network import BayesianNetworkClassifier as BayesianNetworkClassifier
from .classifiers.parzen import ParzenClassifier as ParzenClassifier
from .classifiers.spode import SPODE as SPODE
from .classifiers.tan import TAN as TAN
from .classifiers.words import BernoulliNB as BernoulliNB
from .classifiers.words import MultinomialNB as MultinomialNB
from .columns.discretizer import MDLDiscretizer as MDLDiscretizer
from .decision.evaluation import cost_scorer as cost_scorer
from .decision.evaluation import evaluate as evaluate
from .decision.rule import DecisionRule as DecisionRule
from .densities.gaussian import Gaussian as Gaussian
from .densities.knn import KNNDensity as KNNDensity
from .densities.maxent.density import MaxEntropy as MaxEntropy
from .densities.mixture.density import GaussianMixture as GaussianMixture
from .densities.parzen import Parzen as Parzen
from .densities.wishart import NormalInverseWishart as NormalInverseWishart
from .kernels.backend import config as config
from .kernels.backend import show_config as show_config
from .loading import load as load
from .networks.network import BayesianNetwork as BayesianNetwork

__version__: str
