"""A maximum-entropy density: the exponential of a polynomial, on a box or a finite set."""

from dataclasses import dataclass

from bayesrule.kernels.types import Floats, Indices
from bayesrule.model.term import Term


@dataclass(frozen=True, eq=False)
class Polynomial(Term):
    """For one class: multipliers . monomials((x - centre) / scale) - log_partition."""

    centre: Floats  # (d,)
    scale: Floats  # (d,)
    lower: Floats  # (d,)
    upper: Floats  # (d,)
    values: Floats | None  # A finite support, ascending.
    powers: Indices  # (monomials, d)
    multipliers: Floats  # (monomials,)
    log_partition: float
    # With several columns, a quadrature rule for each, end to end, to integrate over gaps.
    node_counts: Indices | None = None
    nodes: Floats | None = None
    node_weights: Floats | None = None
