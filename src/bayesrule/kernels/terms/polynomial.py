"""A maximum-entropy density: the exponential of a polynomial, on a box or a finite set."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from bayesrule.kernels.exponential import Rule, log_marginals, monomials, outside
from bayesrule.kernels.rows import Block, Coding
from bayesrule.kernels.types import Array, Floats


def build(fields: Mapping[str, Array], codings: Sequence[Coding]) -> Callable[[Block], Floats]:
    used = fields["multipliers"] != 0
    multipliers, powers = fields["multipliers"][used], fields["powers"][used]
    rules: list[Rule] = []
    if "node_counts" in fields:
        cuts = np.cumsum(fields["node_counts"])[:-1]
        nodes, weights = np.split(fields["nodes"], cuts), np.split(fields["node_weights"], cuts)
        rules = list(zip(nodes, weights, strict=True))

    def log_density(u: Floats) -> Floats:
        return np.asarray(multipliers @ monomials(u, powers) - fields["log_partition"])

    def score(block: Block) -> Floats:
        x = block.cells[:, fields["columns"]]
        scores = log_marginals(log_density, (x - fields["centre"]) / fields["scale"], rules)
        excluded = outside(x, fields["lower"], fields["upper"], fields.get("values")).any(axis=1)
        return np.where(excluded, -np.inf, scores)[:, None]

    return score
