"""The Parzen-window classifier."""

from typing import Any

from bayesrule.classifiers.base import Classifier
from bayesrule.decision.rule import DecisionRule
from bayesrule.densities.parzen import ParzenHooks, ParzenStatistics


class ParzenClassifier(ParzenHooks, Classifier[ParzenStatistics]):
    """Each class is a kernel density estimate, all with one bandwidth.

    Parameters
    ----------
    bandwidth : {"cv", "scott", "silverman"}, float, or array
        As for :class:`Parzen`. Automatic ones follow each column's pooled standard deviation
        within the classes, and "cv" minimises the leave-one-out Brier score.
    kernel : {"gaussian", "epanechnikov", "box"}
        The last two reach only so far. A row beyond every window cannot be scored.
    rtol : float
        The most by which a class's density may be off, relative to its own value.
    priors : "uniform", mapping by label, or array of shape (n_classes,), optional
        The default is each class's share of the training rows.
    rule : DecisionRule, optional
        The default is minimum error.
    random_state : int or numpy.random.Generator
        Picks the rows that "cv" holds out of large data, and those that fill gaps.
    n_jobs : int, optional
        Threads. The default is every core that the process may use.
    """

    def __init__(
        self,
        bandwidth: Any = "cv",
        kernel: str = "gaussian",
        rtol: float = 1e-10,
        priors: Any = None,
        rule: DecisionRule | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.kernel = kernel
        self.rtol = rtol
        self.priors = priors
        self.rule = rule
        self.random_state = random_state
        self.n_jobs = n_jobs
