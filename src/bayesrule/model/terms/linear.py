"""A weighted sum of the cells, or of whether they exceed a threshold."""

from dataclasses import dataclass

from bayesrule.kernels.types import Floats
from bayesrule.model.term import Term


@dataclass(frozen=True, eq=False)
class Linear(Term):
    """Each known cell adds its weight times its feature, and its constant. A gap adds nothing."""

    weights: Floats  # (K, d)
    constants: Floats | None = None  # (K, d)
    threshold: float | None = None  # With one, a cell's feature is whether it is above it.
