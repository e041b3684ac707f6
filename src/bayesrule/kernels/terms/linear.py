"""A weighted sum of the cells, or of whether they exceed a threshold. A gap adds nothing."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from bayesrule.kernels.rows import Block, Coding
from bayesrule.kernels.sparse import is_sparse
from bayesrule.kernels.totals import features_and_gaps
from bayesrule.kernels.types import Array, Floats


def build(fields: Mapping[str, Array], codings: Sequence[Coding]) -> Callable[[Block], Floats]:
    columns, weights = fields["columns"], np.ascontiguousarray(fields["weights"].T)
    is_whole = np.array_equal(columns, np.arange(len(codings)))
    threshold = float(fields["threshold"]) if "threshold" in fields else None
    constants = fields["constants"].T if "constants" in fields else weights[:0]
    offsets = constants.sum(axis=0)

    def score(block: Block) -> Floats:
        x, gaps = block.cells if is_whole else block.cells[:, columns], None
        if threshold is not None or not block.is_regular:
            x, gaps = features_and_gaps(x, threshold)
        # The scorer wants a line for each class.
        scores: Floats = (x @ weights).T.copy() if is_sparse(x) else weights.T @ x.T
        if "constants" in fields:
            scores += offsets[:, None] if gaps is None else (offsets - gaps @ constants).T
        return scores.T

    return score
