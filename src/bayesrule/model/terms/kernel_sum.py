"""Each class's weighted mean of Parzen windows. docs/terms/kernel_sum.md defines the fields."""

from dataclasses import dataclass

import numpy as np
import scipy

from bayesrule.kernels.rows import block_size
from bayesrule.kernels.types import Array, Floats, Indices
from bayesrule.model.draws import fill_blocks
from bayesrule.model.term import Term

WINDOWS = ("gaussian", "epanechnikov", "box")


@dataclass(frozen=True, eq=False)
class KernelSum(Term):
    points: Array  # (n, d), without gaps
    owners: Indices  # (n,) positions in `classes`
    weights: Floats | None  # (n,)
    window: str
    centre: Floats  # (d,)
    factor: Floats  # (d,) widths, or the (d, d) lower Cholesky factor of a bandwidth matrix
    log_peaks: Floats  # (d + 1,)
    rtol: float

    def draw(self, n: int, rng: np.random.Generator, threads: int) -> Floats:
        """Rows from the windows of all classes together, of shape (n, d)."""
        shares = None if self.weights is None else self.weights / self.weights.sum()
        chosen, d = rng.choice(len(self.points), n, p=shares), len(self.columns)
        rows = np.asarray(self.points.take(chosen, axis=0), np.float64)

        def fill(block: slice, rng: np.random.Generator) -> None:
            noise = _unit_noise(self.window, block.stop - block.start, d, rng)
            rows[block] += noise * self.factor if self.factor.ndim == 1 else noise @ self.factor.T

        fill_blocks(fill, n, 2 * block_size(d), rng, threads)
        return rows


def _unit_noise(window: str, n: int, d: int, rng: np.random.Generator) -> Floats:
    if window == "box":
        return rng.uniform(-0.5, 0.5, (n, d))
    noise = rng.standard_normal((n, d))
    if window == "epanechnikov":
        # It is the marginal of a uniform point on the sphere in d + 4 dimensions.
        noise /= np.sqrt((noise**2).sum(axis=1) + rng.chisquare(4, n))[:, None]
    return noise


def log_peaks(window: str, d: int) -> Floats:
    """The log height of the marginals in 0 to d columns of a window of width 1 in d."""
    known = np.arange(d + 1)
    if window == "epanechnikov":
        heights = (
            scipy.special.gammaln(d / 2 + 2)
            - scipy.special.gammaln((d - known) / 2 + 2)
            - known / 2 * np.log(np.pi)
        )
        return np.asarray(heights)
    return np.asarray(known * (-np.log(2 * np.pi) / 2 if window == "gaussian" else 0.0))


def window_spread(window: str, d: int) -> float:
    """The standard deviation, in each column, of a window of width 1."""
    return float({"gaussian": 1, "epanechnikov": d + 4, "box": 12}[window] ** -0.5)
