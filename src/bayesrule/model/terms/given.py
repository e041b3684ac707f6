"""Log-likelihoods that were computed elsewhere."""

from dataclasses import dataclass

from bayesrule.model.term import Term


@dataclass(frozen=True, eq=False)
class Given(Term):
    """Column i holds the score of class i, or NaN where that class is impossible."""
