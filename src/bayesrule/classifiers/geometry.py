"""The textbook geometry of Gaussian classes: discriminants, boundaries and the Bayes error."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from bayesrule.kernels.rows import Rows
from bayesrule.kernels.scorer import Stage
from bayesrule.kernels.types import Floats
from bayesrule.model.model import Model
from bayesrule.model.terms.quadratic import Quadratic

_REPLICATES = 16
_POINTS = 2**14  # for each replicate, shared among the classes


class Quadric(NamedTuple):
    """g(x) = x' quadratic x + linear' x + constant, perhaps with a first axis of classes."""

    quadratic: Floats
    linear: Floats
    constant: Floats


class Boundary(NamedTuple):
    """The surface x' quadratic x + linear' x + constant = 0, positive on the first class's side.

    With a shared covariance it is the plane w'(x - x0) = 0; otherwise ``w`` and ``x0`` are None.
    """

    quadratic: Floats
    linear: Floats
    constant: float
    w: Floats | None
    x0: Floats | None


class BayesError(NamedTuple):
    error: float
    standard_error: float  # 0 for a closed form
    bound: float | None  # Bhattacharyya's, for two Gaussian classes


def discriminants(term: Quadratic, means: Floats, log_priors: Floats) -> Quadric:
    if not _is_gaussian(term):
        raise ValueError("under estimate='bayes' the classes are not Gaussian: use 'map' or 'ml'")
    whiteners = _full_whiteners(term)
    precisions = np.zeros((*means.shape, means.shape[1]))
    precisions[:, term.columns[:, None], term.columns] = whiteners.mT @ whiteners
    linear = np.einsum("kij,kj->ki", precisions, means)
    normaliser = np.log(whiteners.diagonal(0, 1, 2) / np.sqrt(2 * np.pi)).sum(axis=1)
    constant = log_priors + normaliser - (linear * means).sum(axis=1) / 2
    return Quadric(-precisions / 2, linear, constant)


def boundary(term: Quadratic, means: Floats, log_priors: Floats, a: int, b: int) -> Boundary:
    g = discriminants(term, means, log_priors)
    quadratic, gap = g.quadratic[a] - g.quadratic[b], means[a] - means[b]
    w = -2 * g.quadratic[a] @ gap
    if quadratic.any() or not w.any():
        constant = float(g.constant[a] - g.constant[b])
        return Boundary(quadratic, g.linear[a] - g.linear[b], constant, None, None)
    x0 = (means[a] + means[b]) / 2 - (log_priors[a] - log_priors[b]) * gap / (gap @ w)
    return Boundary(quadratic, w, float(-w @ x0), w, x0)


def bayes_error(
    model: Model, term: Quadratic, means: Floats, rng: np.random.Generator, threads: int
) -> BayesError:
    priors = np.exp(model.log_priors)
    is_pair = len(priors) == 2 and _is_gaussian(term)
    bound = _bhattacharyya_bound(term, priors) if is_pair else None
    if len(term.columns) == 0 or priors.max() == 1:
        return BayesError(float(1 - priors.max()), 0.0, bound)
    whiteners = _full_whiteners(term)
    if is_pair and np.array_equal(whiteners[0], whiteners[1]):
        distance = np.linalg.norm(whiteners[0] @ (term.means[0] - term.means[1]))
        if distance == 0:
            return BayesError(float(priors.min()), 0.0, bound)
        shift = np.log(priors[0] / priors[1]) / distance * np.array([1, -1])
        return BayesError(float(priors @ ndtr(-distance / 2 - shift)), 0.0, bound)
    errors = [_sampled_error(model, term, means, rng, threads) for _ in range(_REPLICATES)]
    return BayesError(
        float(np.mean(errors)), float(np.std(errors, ddof=1) / _REPLICATES**0.5), bound
    )


def _sampled_error(
    model: Model, term: Quadratic, means: Floats, rng: np.random.Generator, threads: int
) -> float:
    """The mean of 1 - max P(class | x) over one scrambled Sobol set, mapped into each class."""
    from scipy.stats import qmc

    priors = np.exp(model.log_priors)
    n = max(_POINTS >> (len(priors) - 1).bit_length(), 256)
    points = qmc.Sobol(len(term.columns), seed=rng).random(n)
    normal = ndtri(points + 2.0**-31)  # Half a step keeps the points off 0.
    classes = np.repeat(np.flatnonzero(priors), n)
    rows = means[classes]
    normal = np.tile(normal, (len(classes) // n, 1))
    rows[:, term.columns] = term.from_normal(np.bincount(classes), normal, term.roots(), rng)
    odds = model.run(Rows(rows), Stage.JOINT, threads)[0]
    odds = np.exp(odds - odds.max(axis=1, keepdims=True))
    odds[np.arange(len(odds)), odds.argmax(axis=1)] = 0
    others = odds.sum(axis=1)
    return float(priors[classes] @ (others / (1 + others)) / n)


def _bhattacharyya_bound(term: Quadratic, priors: Floats) -> float:
    # Whitening by the first class leaves the distance as it is, in any units.
    first, second = _full_whiteners(term)
    root, gap = first @ np.linalg.inv(second), first @ (term.means[0] - term.means[1])
    average = (np.eye(len(gap)) + root @ root.T) / 2
    spread = np.linalg.slogdet(average)[1] - np.linalg.slogdet(root)[1]
    return float(
        np.sqrt(priors.prod()) * np.exp(-gap @ np.linalg.solve(average, gap) / 8 - spread / 2)
    )


def _is_gaussian(term: Quadratic) -> bool:
    return term.dof is None and term.column_dof is None


def _full_whiteners(term: Quadratic) -> Floats:
    whiteners, d = term.whiteners, len(term.columns)
    whiteners = whiteners if whiteners.ndim == 3 else whiteners[:, :, None] * np.eye(d)
    return np.broadcast_to(whiteners, (len(term.means), d, d))
