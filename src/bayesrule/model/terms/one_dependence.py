"""An average of one-dependence estimators."""

from dataclasses import dataclass

from bayesrule.kernels.types import Floats
from bayesrule.model.term import Term


@dataclass(frozen=True, eq=False)
class OneDependence(Term):
    """The S values of all the columns are numbered in turn. Entries are probabilities, not logs."""

    conditionals: Floats  # (K, S, S): P(b | k, a) at [k, a, b], and P(a | k) at [k, a, a]
    parent_weights: Floats  # (S,); 0 for a value that is never a parent
    fallback: Floats  # (K, S): naive Bayes, for rows with no parent
