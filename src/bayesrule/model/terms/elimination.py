"""A product of tables whose missing columns are summed out exactly."""

from dataclasses import dataclass

from bayesrule.kernels.types import Floats, Indices
from bayesrule.model.term import Term


@dataclass(frozen=True, eq=False)
class EliminationTerm(Term):
    """A table term's fields and a plan. ``members`` and ``order`` are positions in columns."""

    members: Indices
    member_ends: Indices
    log_probabilities: Floats
    # The first this many tables sum to 1 over their last column, and parents precede children.
    n_conditional: int
    order: Indices
