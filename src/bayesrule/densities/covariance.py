"""From moments to covariances: the six forms, the three estimates and the default prior.

Matrices have shape (groups, d, d), or (groups, d) in the diagonal and spherical forms. A tied form
has one group.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from bayesrule.kernels.moments import Moments, Scatter, ratio
from bayesrule.kernels.types import Array, Floats, Indices
from bayesrule.model.terms.quadratic import Quadratic
from bayesrule.parameters import require_choice

ESTIMATES = ("ml", "map", "bayes")
VARIANCE_FLOOR = 1e-6  # of a column's total variance
WIDEST_PRIOR = 100  # times a class's own variance
# The least share of a column's variance that the columns before it may leave unexplained.
_SINGULAR = 1e-12


class Form(NamedTuple):
    tied: bool
    scatter: Scatter
    spherical: bool = False

    @staticmethod
    def named(covariance: Any) -> "Form":
        require_choice("covariance", covariance, FORMS)
        return FORMS[covariance]

    def default_strength(self, d: int) -> float:
        return d if self.scatter == "full" else 1


FORMS = {
    "full": Form(False, "full"),
    "tied": Form(True, "pooled"),
    "diagonal": Form(False, "diagonal"),
    "spherical": Form(False, "diagonal", spherical=True),
    "tied-diagonal": Form(True, "diagonal"),
    "tied-spherical": Form(True, "diagonal", spherical=True),
}


class Prior(NamedTuple):
    """A conjugate prior worth ``strength`` rows of covariance ``scale``."""

    scale: Floats
    strength: float


class Covariances(NamedTuple):
    matrices: Floats
    counts: Floats  # The rows, prior ones included, behind each entry; broadcasts against them.


class SingularError(ValueError):
    """A maximum-likelihood covariance has no inverse."""


def variances(matrices: Floats) -> Floats:
    """(groups, d)"""
    return matrices if matrices.ndim == 2 else matrices.diagonal(0, 1, 2)


def rounding_noise(means: Floats) -> Floats:
    """A variance that rounding alone can give to values of this size."""
    return np.asarray((16 * np.finfo(np.float64).eps * means) ** 2)


def floored_variances(moments: Moments, total_variances: Floats) -> Floats:
    """D: the pooled within-group variance of each column, with its floor. Shape (d,)."""
    within = ratio(variances(moments.scatter).sum(axis=0), moments.weights.sum(axis=0))
    return np.asarray(np.maximum(within, VARIANCE_FLOOR * total_variances))


def pooled_covariance(moments: Moments, total_variances: Floats) -> Floats:
    """P = (W + D) / (N + 1), as one group."""
    scatter, counts = _pooled(moments)
    return np.asarray((scatter + _floor_matrix(moments, total_variances)) / (counts + 1))


def default_prior(
    moments: Moments, form: Form, total_variances: Floats, own: Moments, strength: float | None
) -> Prior:
    """The prior of ``map``. ``own`` are the groups' diagonal moments over their known cells."""
    if form.tied:
        return Prior(_floor_matrix(moments, total_variances), 1)
    pooled = pooled_covariance(moments, total_variances)
    own_variances = ratio(own.scatter, own.weights)
    is_real = own_variances > rounding_noise(np.abs(own.means) + np.sqrt(total_variances))
    shrink = np.where(is_real, np.minimum(WIDEST_PRIOR * own_variances / variances(pooled), 1), 1)
    if np.any(shrink < 1):
        root = np.sqrt(shrink)
        pooled = pooled * (shrink if moments.is_diagonal else root[:, :, None] * root[:, None, :])
    return Prior(
        pooled, form.default_strength(len(total_variances)) if strength is None else strength
    )


def estimate_covariances(moments: Moments, form: Form, prior: Prior | None) -> Covariances:
    """(S + v P) / (n + v), or S / n without a prior."""
    scatter, counts = _pooled(moments) if form.tied else (moments.scatter, moments.counts)
    scale, strength = prior or (0.0, 0.0)
    # In place from here on: with many wide classes, fresh arrays cost more than the arithmetic.
    matrices, counts = scatter + strength * scale, counts + strength
    if form.spherical:
        matrices[:], counts = matrices.sum(axis=1, keepdims=True), counts.sum(axis=1, keepdims=True)
    matrices /= np.where(counts > 0, counts, np.inf)
    return Covariances(matrices, counts)


def whiteners_of(
    matrices: Floats,
    means: Floats,
    names: Sequence[str | None] | None,
    ridge: float = 10 * _SINGULAR,
) -> Floats:
    """Inverse lower Cholesky factors.

    With ``names``, a singular matrix raises SingularError under its name; one named None has no
    rows, and gets the identity. Without them a prior has made each matrix regular, and what
    rounding undoes of that is put back, starting from this share of the diagonal.
    """
    if matrices.shape[1] == 0:
        return matrices.copy()
    noise = rounding_noise(means if len(matrices) > 1 else np.abs(means).max(axis=0)[None])
    whiteners, regular = _whiteners(matrices, 0 if names is None else noise)
    for k, matrix in enumerate(matrices):
        if names is not None and names[k] is None:
            whiteners[k] = 1 if matrix.ndim == 1 else np.eye(len(matrix))
        elif regular[k]:
            continue
        elif names is None and matrix.ndim == 2 and ridge < 1e-6:
            # One ridge for all the groups, or their determinants would differ by it alone.
            added = np.diag(ridge * variances(matrices).mean(axis=0))
            return whiteners_of(matrices + added, means, None, 10 * ridge)
        else:
            raise SingularError(
                f"the covariance{f' of {names[k]}' if names else ''} is singular: it has too few "
                "rows, or a column that is constant or follows from others. Use estimate='map'"
            )
    return whiteners


def given_whiteners(matrices: Floats, names: Sequence[str]) -> Floats:
    """The whiteners of a user's own full matrices, which are checked first."""
    whiteners, regular = _whiteners(np.where(np.isfinite(matrices), matrices, np.nan), 0)
    for matrix, name, is_regular in zip(matrices, names, regular, strict=True):
        root = np.sqrt(np.abs(matrix.diagonal()))
        is_valid = is_regular and np.isfinite(matrix).all()
        if not is_valid or np.any(np.abs(matrix - matrix.T) > 1e-8 * np.outer(root, root)):
            raise ValueError(f"{name} must be finite, symmetric and positive definite")
    return whiteners


def predictive(term: Quadratic, counts: Floats, moments: Moments, form: Form) -> dict[str, Floats]:
    """The fields that turn a ``map`` term into the posterior predictive, a Student-t.

    A covariance backed by c rows gives c + 1 degrees of freedom, and a mean of n rows widens the
    scale by (n + 1) / n.
    """
    n = np.where(moments.weights > 0, moments.weights, 1)
    if moments.is_diagonal and not form.spherical:
        dof = np.broadcast_to(counts + 1, n.shape)
        spreads = (dof - 1) / dof * (n + 1) / n
        return {"column_dof": dof.copy(), "whiteners": term.whiteners / np.sqrt(spreads)}
    n = n.mean(axis=1) if moments.is_diagonal else n
    dof = np.broadcast_to(counts.ravel() + 1, n.shape)
    return {"dof": dof.copy(), "spreads": (dof - 1) / dof * (n + 1) / n}


def one_gaussian_each(columns: Indices, means: Floats, whiteners: Floats) -> Quadratic:
    classes = np.arange(len(means))
    return Quadratic(columns, classes, classes, np.zeros(len(means)), means, whiteners)


def _pooled(moments: Moments) -> tuple[Floats, Floats]:
    return moments.scatter.sum(axis=0, keepdims=True), moments.counts.sum(axis=0, keepdims=True)


def _floor_matrix(moments: Moments, total_variances: Floats) -> Floats:
    floored = floored_variances(moments, total_variances)
    return (floored if moments.is_diagonal else np.diag(floored))[None]


def _whiteners(matrices: Floats, noise: Floats | float) -> tuple[Floats, Array]:
    """The whiteners, and which matrices are regular; the others' whiteners mean nothing."""
    diagonals = variances(matrices)
    regular = diagonals > noise
    if matrices.ndim == 2:
        return 1 / np.sqrt(np.where(regular, matrices, 1)), np.asarray(regular.all(axis=1))
    whiteners = np.empty(matrices.shape)
    for k, matrix in enumerate(matrices):
        # LAPACK sees the transpose of a C-order array, so its upper triangle is our lower one.
        factor, failed = dpotrf(matrix.T, lower=False, clean=True)
        whiteners[k] = np.nan if failed else dtrtri(factor, lower=False, overwrite_c=True)[0].T
    regular &= variances(whiteners) * np.sqrt(_SINGULAR * np.abs(diagonals)) <= 1
    return whiteners, np.asarray(regular.all(axis=1))
