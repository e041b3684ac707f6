"""Newton's method on the dual of maximum entropy over a finite set of weighted points.

With g = features - targets at each point, the dual is log sum of weight exp(multipliers . g). Its
gradient is the mean of g, its Hessian the covariance, and its minimum the entropy.
"""

from dataclasses import dataclass

import numpy as np

from bayesrule.kernels.types import Floats

TOLERANCE = 1e-10
"""The largest error in a constraint that counts as met, in the feature's `units`."""

_MOST_STEPS = 200


@dataclass(frozen=True)
class Iterate:
    """`errors` are the means of g; `units` say how large each feature is where the mass lies."""

    multipliers: Floats
    dual: float
    errors: Floats
    units: Floats

    @property
    def residual(self) -> float:
        return float(np.max(np.abs(self.errors) / self.units, initial=0))


def _normalise(log_masses: Floats) -> tuple[float, Floats]:
    top = log_masses.max()
    masses = np.exp(log_masses - top)
    total = masses.sum()
    return float(top + np.log(total)), masses / total


class Dual:
    """The problem with `excess` g of shape (features, points)."""

    def __init__(self, excess: Floats, log_weights: Floats, targets: Floats) -> None:
        self.excess, self.log_weights = excess, log_weights
        self.sizes = np.abs(excess)
        least = self.sizes.min(axis=1, initial=1.0, where=self.sizes > 0)
        self.least_units = np.where(targets != 0, np.abs(targets), least)

    def at(self, multipliers: Floats) -> tuple[Iterate, Floats]:
        """The iterate, and the probability of each point."""
        dual, p = _normalise(multipliers @ self.excess + self.log_weights)
        return Iterate(multipliers, dual, self.excess @ p, self.least_units + self.sizes @ p), p

    def minimise(self, *starts: Floats, free: Floats | None = None) -> Iterate:
        """Descend from the best of `starts`, moving the multipliers where `free` is 1.

        It stops early at a proof that no distribution on the points meets the constraints.
        """
        free = np.ones(len(self.excess)) if free is None else free
        now, p = min(map(self.at, starts), key=lambda pair: pair[0].dual)
        for _ in range(_MOST_STEPS):
            residual = np.max(np.abs(now.errors) * free / now.units, initial=0)
            if residual < 1e-14 or self._separates(now):
                break
            step = self._newton_step(now, p, free)
            length = self._step_length(now, step)
            after, p = self.at(now.multipliers + length * step)
            at_rounding = residual < TOLERANCE and after.residual > now.residual / 2
            now = after if not at_rounding or after.residual < now.residual else now
            if length == 0 or at_rounding:
                break
        return now

    def _separates(self, now: Iterate) -> bool:
        """If multipliers . g < 0 at every point, no mean of g can be 0."""
        margin = TOLERANCE * np.abs(now.multipliers) @ now.units
        return bool((now.multipliers @ self.excess).max() < -margin)

    def _newton_step(self, now: Iterate, p: Floats, free: Floats) -> Floats:
        centred = (self.excess - now.errors[:, None]) * np.sqrt(p)
        centred *= (free / now.units)[:, None]
        covariance = centred @ centred.T
        spreads = np.sqrt(np.diag(covariance)) + 1e-8
        curvatures, directions = np.linalg.eigh(covariance / np.outer(spreads, spreads))
        slopes = (now.errors * free / now.units / spreads) @ directions
        # A redundant feature gives a flat direction, in which a slope of rounding size is no guide.
        slopes[(curvatures < 1e-14) & (np.abs(slopes) < 1e-13)] = 0
        step = directions @ (slopes / np.maximum(curvatures, 1e-14))
        return np.asarray(-step * free / now.units / spreads)

    def _step_length(self, now: Iterate, step: Floats) -> float:
        """Armijo's backtracking, with an allowance for the rounding of the dual."""
        start, along = now.multipliers @ self.excess + self.log_weights, step @ self.excess
        rounding = 1e-14 * (1 + abs(now.dual) + np.abs(now.multipliers) @ now.units)
        slope, length = float(step @ now.errors), 1.0
        while length > 1e-30:
            if _normalise(start + length * along)[0] <= now.dual + length * slope / 4 + rounding:
                return length
            length /= 2 if length > 1e-2 else 8
        return 0.0
