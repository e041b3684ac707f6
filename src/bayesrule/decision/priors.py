"""Class priors: as users give them, and as an unlabelled batch suggests them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.optimize import minimize

from bayesrule.columns.targets import class_index
from bayesrule.kernels.blas import serial_blas
from bayesrule.kernels.rows import Rows, blocks
from bayesrule.kernels.types import Array, Floats


def check_priors(priors: Any) -> None:
    """What can be said of them before the classes are known."""
    if priors is not None and not (isinstance(priors, str) and priors == "uniform"):
        _read_shares(priors)


def read_priors(priors: Any, classes: Array) -> Floats:
    """From ``"uniform"``, a mapping by label or an array in class order; normalised."""
    if isinstance(priors, str) and priors == "uniform":
        priors = np.ones(len(classes))
    (shares, names), labels = _read_shares(priors), classes.tolist()
    if names is not None:
        indices = [class_index(name, classes) for name in names]
        if strangers := [name for name, k in zip(names, indices, strict=True) if k < 0]:
            raise ValueError(f"priors names {strangers}, which are not among the classes {labels}")
        if absent := [label for k, label in enumerate(labels) if k not in indices]:
            raise ValueError(f"priors lacks the classes {absent}")
        shares = shares[np.argsort(indices)]
    if shares.shape != classes.shape:
        raise ValueError(f"priors has shape {shares.shape}, but there are {len(labels)} classes")
    return np.asarray(shares / shares.sum())


def _read_shares(priors: Any) -> tuple[Floats, list[Any] | None]:
    """The numbers, and their labels if they have any."""
    # A pandas Series is labelled, and often not in class order.
    priors = priors.to_dict() if hasattr(priors, "to_dict") else priors
    names = [*priors] if isinstance(priors, Mapping) else None
    try:
        shares = np.array(priors if names is None else [*priors.values()], np.float64)
    except (TypeError, ValueError):
        raise ValueError(
            f"priors must be None, 'uniform', a mapping by label or an array, not {priors!r}"
        ) from None
    if not (np.all(shares >= 0) and 0 < shares.sum() < np.inf):
        raise ValueError(f"priors must be finite, not negative and not all 0, but are {shares}")
    return shares, names


def log_shares(weights: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(weights / weights.sum()))


def likeliest_priors(likelihoods: Floats) -> Floats:
    """The fixed point of EM for the class shares, from rows by classes of scaled p(x | class).

    EM itself crawls where classes overlap. Its fixed point maximises the concave
    mean log(likelihoods @ shares) - sum(shares) over shares >= 0, which L-BFGS finds quickly.
    """
    n_rows, n_classes = likelihoods.shape

    def loss(shares: Floats) -> tuple[float, Floats]:
        total, gradient = 0.0, np.zeros(n_classes)
        for block in blocks(Rows(likelihoods)):
            evidence = block.cells @ shares
            total += np.log(evidence).sum()
            gradient += (1 / evidence) @ block.cells
        return shares.sum() - total / n_rows, 1 - gradient / n_rows

    start = np.einsum("nk->k", likelihoods) / n_rows
    bounds, options = [(1e-6 / n_rows, None)] * n_classes, {"ftol": 1e-16, "gtol": 1e-10}
    with serial_blas():  # NumPy's threads and SciPy's would take turns to spin.
        found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    # One EM step makes the shares sum to 1.
    return np.asarray(found.x * (1 - found.jac))
