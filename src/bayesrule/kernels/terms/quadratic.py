"""Gaussian or Student-t components, summed within each class."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy.special import betaln, gammaln

from bayesrule.kernels.components import Components, Gaussians, with_long_lines
from bayesrule.kernels.rows import Block, Coding
from bayesrule.kernels.scorer import log_sum_exp
from bayesrule.kernels.sparse import is_squarable
from bayesrule.kernels.types import Array, Floats, Indices

_HARMLESS_OFFSET = 200  # Rows need no centring where that would save under 1e-13 of rounding.


def build(fields: Mapping[str, Array], codings: Sequence[Coding]) -> Callable[[Block], Floats]:
    columns, log_weights = fields["columns"], fields["log_weights"][:, None]
    components = Components(Gaussians(columns, fields["means"], fields["whiteners"]))
    starts = np.searchsorted(fields["owners"], np.arange(1, len(fields["classes"])))

    is_shared_gaussian = len(fields["whiteners"]) == 1 and not {"dof", "column_dof"} & fields.keys()
    linear = _linear_form(components) if is_shared_gaussian else None
    own = slice(None) if np.array_equal(columns, np.arange(len(codings))) else columns

    def score_components(block: Block) -> Floats:
        if linear and block.relative and (block.is_regular or is_squarable(block.cells[:, own])):
            return linear(block.cells[:, own])
        x = with_long_lines(block.cells[:, own])
        if "column_dof" in fields:
            return _student_columns(components, x, fields["column_dof"])
        if "dof" in fields:
            return _student(components, x, fields["dof"][:, None], fields["spreads"][:, None])
        return gaussian_log_densities(components, x)

    def score(block: Block) -> Floats:
        each = score_components(block)
        if log_weights.any():
            each += log_weights
        if len(each) == len(starts) + 1:
            return each.T
        return np.array([log_sum_exp(own) for own in np.split(np.fmax(each, -np.inf), starts)]).T

    return score


def gaussian_log_densities(components: Components, x: Floats) -> Floats:
    """Components by rows."""
    q, log_dets, n_known = components.measure(x)
    return np.where(n_known == 0, 0, (log_dets - n_known / 2 * np.log(2 * np.pi)) - q / 2)


def _linear_form(components: Components) -> Callable[[Floats], Floats] | None:
    """One covariance makes the quadratic part common, which leaves w'(x - centre) + offset.

    It rounds at 1e-16 of the squared distances between the means, so classes that are very far
    apart keep the quadratic form. So do rows with a gap or a huge cell.
    """
    centre, whitener = components.means[0], components.whiteners[0]
    apply = np.multiply if components.is_diagonal else np.matmul
    z = apply(components.means - centre, whitener.T)
    weights, offsets = apply(z, whitener), -np.square(z).sum(axis=1, keepdims=True) / 2

    is_near_origin = (np.abs(weights) @ np.abs(centre)).max() < _HARMLESS_OFFSET
    shifted = offsets - weights @ centre[:, None] if is_near_origin else offsets

    def score(x: Floats) -> Floats:
        scores: Floats = weights @ (x if is_near_origin else x - centre).T
        scores += shifted
        return scores

    return score if offsets.min() > -1e6 else None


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
