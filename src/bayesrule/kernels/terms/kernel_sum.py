"""Parzen densities: each class's weighted mean of windows around its points."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy.linalg import solve_triangular

from bayesrule.kernels.rows import Block, Coding
from bayesrule.kernels.types import Array, Floats
from bayesrule.kernels.windows import log_sums


def build(fields: Mapping[str, Array], codings: Sequence[Coding]) -> Callable[[Block], Floats]:
    window, centre, factor = fields["window"].tobytes().decode(), fields["centre"], fields["factor"]
    members = [fields["owners"] == k for k in range(len(fields["classes"]))]
    weights = fields.get("weights", np.ones(len(fields["points"])))
    shares = [weights[own] / weights[own].sum() for own in members]

    def frame(known: Array) -> tuple[Callable[[Array], Floats], float]:
        """The map under which the marginal window has width 1, and its log determinant."""
        if factor.ndim == 1:
            own = factor[known]
            return lambda x: (x[:, known] - centre[known]) / own, -np.log(own).sum()
        lower = np.tril(factor)[known]
        lower = lower if known.all() else np.linalg.cholesky(lower @ lower.T)

        def whiten(x: Array) -> Floats:
            steps = (x[:, known] - centre[known]).T
            return np.asarray(solve_triangular(lower, steps, lower=True, check_finite=False).T)

        return whiten, -np.log(lower.diagonal()).sum()

    def split(known: Array) -> list[Floats]:
        points = frame(known)[0](fields["points"])
        return [points[own] for own in members]

    complete = split(np.ones(len(centre), bool))

    def marginal(cells: Floats, known: Array) -> Floats | float:
        n_gaps = int((~known).sum())
        if n_gaps == len(known):
            return 0
        whiten, log_determinant = frame(known)
        groups = zip(split(known) if n_gaps else complete, shares, strict=True)
        sums = [log_sums(whiten(cells), *group, window, np.ones(1), n_gaps)[0] for group in groups]
        return np.asarray(np.transpose(sums) + fields["log_peaks"][known.sum()] + log_determinant)

    def score(block: Block) -> Floats:
        cells = block.cells[:, fields["columns"]]
        scores = np.full((len(cells), len(members)), np.nan)
        patterns, pattern_of = np.unique(~np.isnan(cells), axis=0, return_inverse=True)
        for i, known in enumerate(patterns):
            own = pattern_of.ravel() == i
            if window != "box" or factor.ndim == 1 or known.all() or not known.any():
                scores[own] = marginal(cells[own], known)
            elif not block.lenient:
                raise ValueError(
                    f"row {block.first + own.argmax()} has a gap, which a box with a bandwidth "
                    "matrix cannot integrate out: use another kernel, or a bandwidth for each "
                    "column"
                )
        return scores

    return score
