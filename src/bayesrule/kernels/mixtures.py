"""The E-step of a Gaussian mixture, fused with the accumulation that the M-step needs."""

import numpy as np

from bayesrule.kernels.backend import kernel
from bayesrule.kernels.components import Components, Gaussians, with_long_lines
from bayesrule.kernels.gaussians import add_group, fill_group
from bayesrule.kernels.moments import Moments, Scatter
from bayesrule.kernels.rows import Rows, block_size
from bayesrule.kernels.terms.quadratic import gaussian_log_densities
from bayesrule.kernels.types import Floats, Indices

_NEGLIGIBLE_LOG_ODDS = -46.0517
_TIE = 1e-9


@kernel
def expect(
    rows: Rows,
    subset: Indices | None,
    weights: Floats | None,
    gaussians: Gaussians,
    log_weights: Floats,
    form: Scatter,
    hard: bool,
    threads: int,
) -> tuple[Floats, tuple[Floats, Floats, Floats], float]:
    """The components' masses, the fields of their :class:`Moments`, and the log-likelihood.

    It reads the rows in ``subset`` (ascending and not empty), or all of them. The Gaussians cover
    every column. Responsibilities below 1e-20 count as 0; if ``hard``, all but the first largest.
    """
    components, k, d = Components(gaussians), len(log_weights), rows.n_columns
    total, log_likelihood, size = Moments.zeros(k, d, form), 0.0, block_size(d)
    masses = np.zeros(k)
    for first in range(0, rows.n_rows if subset is None else len(subset), size):
        index = slice(first, first + size) if subset is None else subset[first : first + size]
        x = rows.take(index).to_matrix()
        w = np.ones(len(x)) if weights is None else weights[index]
        with np.errstate(all="ignore"):
            scores = gaussian_log_densities(components, with_long_lines(x)) + log_weights[:, None]
            shares, log_densities = _responsibilities(np.fmax(scores, -np.inf), hard)
        log_likelihood += float(w[w > 0] @ log_densities[w > 0])
        masses += shares @ w
        part, needs_fill = Moments.zeros(k, d, form), form != "diagonal" and np.isnan(x).any()
        for c, share in enumerate(shares * w):
            members = np.flatnonzero(share > 0)
            own, share = x.take(members, axis=0), share[members]
            if needs_fill:
                fill_group(part, c, own, share, components, gaussians.columns)
            add_group(part, c, own, share)
        total = total.merge(part)
    return masses, (total.weights, total.means, total.scatter), log_likelihood


def _responsibilities(scores: Floats, hard: bool) -> tuple[Floats, Floats]:
    """Components by rows, and each row's log density."""
    top = scores.max(axis=0)
    gaps = scores - top
    if hard:
        near = gaps > -_TIE
        return near & (np.arange(len(scores))[:, None] == near.argmax(axis=0)), top
    odds = np.exp(gaps, out=np.zeros_like(gaps), where=gaps > _NEGLIGIBLE_LOG_ODDS)
    total = np.maximum(odds.sum(axis=0), 1)
    return odds / total, top + np.log(total)
