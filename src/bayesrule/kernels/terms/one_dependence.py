"""The weighted mean, over parents, of the product of every column's entry given that parent."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from bayesrule.kernels.counts import indicators, levels_of, numbered_values
from bayesrule.kernels.rows import Block, Coding
from bayesrule.kernels.scorer import log_sum_exp
from bayesrule.kernels.types import Array, Floats


def build(fields: Mapping[str, Array], codings: Sequence[Coding]) -> Callable[[Block], Floats]:
    columns = fields["columns"]
    levels = levels_of(codings)[columns]
    n_classes, n_values = fields["fallback"].shape
    # Parents by children by classes. The last parent is none, and the last child is missing.
    logs = np.zeros((n_values + 1, n_values + 1, n_classes))
    with np.errstate(divide="ignore"):
        np.log(fields["conditionals"].transpose(1, 2, 0), out=logs[:-1, :-1])
        np.log(fields["fallback"].T, out=logs[-1, :-1])
    entries, weights = logs.reshape(-1, n_classes), np.append(fields["parent_weights"], 0)

    def score(block: Block) -> Floats:
        values = np.ascontiguousarray(numbered_values(block.codes[:, columns], levels))
        shares = weights[values.T]
        shares = np.vstack([shares, ~shares.any(axis=0)])
        parents = np.vstack([values.T, np.full(len(values), n_values)])
        each = np.empty((*parents.shape, n_classes))
        for i, parent in enumerate(parents):
            each[i] = indicators(values + parent[:, None] * (n_values + 1), len(entries)) @ entries
        each += np.log(shares / shares.sum(axis=0))[:, :, None]
        return log_sum_exp(each)

    return score
