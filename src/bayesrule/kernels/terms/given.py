"""Log-likelihoods that were computed elsewhere: a column holds each class's, NaN for impossible."""

from collections.abc import Callable, Mapping, Sequence

from bayesrule.kernels.rows import Block, Coding
from bayesrule.kernels.types import Array, Floats


def build(fields: Mapping[str, Array], codings: Sequence[Coding]) -> Callable[[Block], Floats]:
    return lambda block: block.cells[:, fields["columns"]]
