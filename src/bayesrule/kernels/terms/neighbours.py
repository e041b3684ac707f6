"""Nearest-neighbour votes: p(x | class) = k_class / (n_class Vol)."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from bayesrule.kernels.distances import true_distances
from bayesrule.kernels.neighbours import Search, votes
from bayesrule.kernels.rows import TOO_LARGE_TO_SQUARE, Block, Coding
from bayesrule.kernels.types import Array, Floats


class _Votes:
    def __init__(self, fields: Mapping[str, Array]) -> None:
        self._fields, self._metric = fields, fields["metric"].tobytes().decode()
        self.search = Search(
            fields["points"], self._metric, fields.get("centre"), fields.get("scales")
        )

    def __call__(self, block: Block) -> Floats:
        fields = self._fields
        cells, n_classes = block.cells[:, fields["columns"]], len(fields["classes"])
        k, alpha, weights = int(fields["n_neighbors"]), fields["alpha"], fields.get("weights")
        by_distance = fields["voting"].tobytes() == b"distance"
        # Without neighbours a row favours no class, unless its distances overflowed.
        scores = np.zeros((len(cells), n_classes))
        scores[(np.abs(cells) >= TOO_LARGE_TO_SQUARE).any(axis=1)] = np.nan
        for own, distances, at in self.search.neighbourhoods(cells, k, weights):
            own, distances, at = (each[distances[:, 0] < np.inf] for each in (own, distances, at))
            present = (distances < np.inf) * (1.0 if weights is None else weights[at])
            divisors = true_distances(distances, self._metric) if by_distance else None
            shares, cast, radius = votes(
                distances, present, fields["owners"][at], n_classes, k, divisors
            )
            smoothed = (shares * cast[:, None] + alpha) / (cast[:, None] + n_classes * alpha)
            level = np.log(cast) - self._log_mass(radius, ~np.isnan(cells[own]))
            scores[own] = np.log(smoothed) + level[:, None] - fields["log_shares"]
        return scores

    def _log_mass(self, radius: Floats, known: Array) -> Floats:
        """log(N Vol), in each row's known columns and their own units."""
        fields, n_known, on_sphere = self._fields, known.sum(axis=1), self._metric == "cosine"
        radius = radius if on_sphere else radius * (n_known / known.shape[1])
        radius = radius if self._metric == "manhattan" else np.sqrt(radius)
        log_radius = np.log(np.maximum(radius, fields["least_radius"]))
        log_mass: Floats = fields["log_unit_masses"][n_known] + (n_known - on_sphere) * log_radius
        if "scales" in fields and not on_sphere:
            log_mass -= known @ np.log(fields["scales"])
        return log_mass


def build(fields: Mapping[str, Array], codings: Sequence[Coding]) -> Callable[[Block], Floats]:
    return _Votes(fields)
