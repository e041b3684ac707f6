"""Gaussian or Student-t components, summed within each class."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy.special import betaln, gammaln

from bayesrule.kernels.components import Components, Gaussians
from bayesrule.kernels.rows import Block, Coding
from bayesrule.kernels.scorer import log_sum_exp
from bayesrule.kernels.types import Array, Floats, Indices


def build(fields: Mapping[str, Array], codings: Sequence[Coding]) -> Callable[[Block], Floats]:
    columns, log_weights = fields["columns"], fields["log_weights"][:, None]
    components = Components(Gaussians(columns, fields["means"], fields["whiteners"]))
    starts = np.searchsorted(fields["owners"], np.arange(1, len(fields["classes"])))

    def score(block: Block) -> Floats:
        x = block.cells.T[columns].T  # Column-major, so that NumPy's inner loops are long.
        if "column_dof" in fields:
            each = _student_columns(components, x, fields["column_dof"])
        elif "dof" in fields:
            each = _student(components, x, fields["dof"][:, None], fields["spreads"][:, None])
        else:
            each = gaussian_log_densities(components, x)
        each += log_weights
        if len(each) == len(starts) + 1:
            return each.T
        return np.array([log_sum_exp(own) for own in np.split(np.fmax(each, -np.inf), starts)]).T

    return score


def gaussian_log_densities(components: Components, x: Floats) -> Floats:
    """Components by rows."""
    q, log_dets, n_known = components.measure(x)
    return np.where(n_known == 0, 0, (log_dets - n_known / 2 * np.log(2 * np.pi)) - q / 2)


def _student(components: Components, x: Floats, dof: Floats, spreads: Floats) -> Floats:
    q, log_dets, n = components.measure(x)
    constant = _student_constant(dof, n) + log_dets - n / 2 * np.log(spreads)
    return np.where(n == 0, 0, constant - (dof + n) / 2 * np.log1p(q / (dof * spreads)))


def _student_columns(components: Components, x: Floats, dof: Floats) -> Floats:
    constants = _student_constant(dof, 1) + components.log_diagonals
    each = np.empty((len(dof), len(x)))
    for c, mean in enumerate(components.means):
        z = (x - mean) * components.whiteners[c]
        each[c] = np.nansum(constants[c] - (dof[c] + 1) / 2 * np.log1p(z * z / dof[c]), axis=1)
    return each


def _student_constant(dof: Floats, n: Indices | int) -> Floats:
    # A difference of two log-gammas in dof would lose digits as dof grows.
    return np.asarray(gammaln(n / 2) - betaln(dof / 2, n / 2) - n / 2 * np.log(dof * np.pi))
