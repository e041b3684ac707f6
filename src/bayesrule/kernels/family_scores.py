"""The sums over count tables that every structure score is made of."""

import numpy as np
from scipy.special import gammaln, xlogy

from bayesrule.kernels.backend import kernel
from bayesrule.kernels.counts import CodedRows, Families
from bayesrule.kernels.types import Floats


@kernel
def score_families(
    rows: CodedRows, families: Families, pseudo_counts: Floats, threads: int
) -> Floats:
    """Families by 2: the sum of f(n, a) over a family's counts, then the sum of f(n, a V) with its
    last column, of V levels, summed out.

    Here a is its pseudo-count, f(n, a) = log Gamma(n + a) - log Gamma(a), and f(n, 0) = n log n.
    """

    def total(n: Floats, a: float) -> float:
        n = n[n > 0]
        return float(np.sum(gammaln(n + a) - gammaln(a) if a > 0 else xlogy(n, n)))

    out = np.empty((len(pseudo_counts), 2))
    for f, family in enumerate(families.lists()):
        levels, a = rows.levels[family[-1]], pseudo_counts[f]
        table = rows.count(Families.of([family]), threads).reshape(-1, levels)
        out[f] = total(table, a), total(table.sum(axis=1), a * levels)
    return out
