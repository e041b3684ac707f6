"""A network's training rows, and a random completion of their gaps."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrule.columns.schema import Schema
from bayesrule.kernels.counts import CodedRows, Families, code_rows
from bayesrule.kernels.rows import Rows, blocks
from bayesrule.kernels.types import Floats, Indices
from bayesrule.model.counts import require_family_memory
from bayesrule.networks.graph import Parents
from bayesrule.networks.joint import JointTables
from bayesrule.networks.sampling import draw_forward, gibbs_sweep

_MOST_PARTICLES = 2**20

# Smoothing for the tables that fill gaps. Without any, a state once absent would never return.
_FILLING_ALPHA = 0.1


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """Training rows, every column of which is a node."""

    rows: Rows
    schema: Schema
    weights: Floats | None
    threads: int

    @cached_property
    def levels(self) -> Indices:
        return self.schema.levels

    @cached_property
    def total(self) -> float:
        return float(self.rows.n_rows if self.weights is None else self.weights.sum())

    @cached_property
    def coded(self) -> CodedRows:
        return code_rows(self.rows, self.schema.codings, self.weights, self.threads)

    @cached_property
    def missing_shares(self) -> Floats:
        """By weight, for each column; 0 for one that has no states."""
        counts = self.count(((),) * len(self.levels))
        known = [own.sum() / self.total if own.size and self.total else 1 for own in counts]
        return np.asarray(np.subtract(1, known))

    @property
    def has_gaps(self) -> bool:
        return bool(self.missing_shares.max() > 1e-11)  # Weights are summed with rounding.

    def count(self, parents: Parents) -> list[Floats]:
        families = Families.of((*own, child) for child, own in enumerate(parents))
        require_family_memory(families, 1, self.schema)
        return families.split(self.coded.count(families, self.threads), self.levels)


class Completion:
    """The rows with their gaps filled by Gibbs sampling, from tables learned along the way."""

    def __init__(self, data: TrainingRows, parents: Parents, random: np.random.Generator) -> None:
        self._codes, self._weights = _particles(data)
        self._free = self._codes == data.levels[:, None]
        self._random, self._threads = random, data.threads
        categories = tuple(map(np.arange, data.levels))
        self._schema = Schema(data.schema.names, categories, (None,) * len(parents))
        joint = JointTables.of_counts(parents, data.count(parents), _FILLING_ALPHA)
        draw_forward(joint, joint.nodes, self._codes, random)
        for _ in range(3):
            gibbs_sweep(joint, joint.nodes, self._codes, self._free, random)

    def rows(self) -> TrainingRows:
        """A view, which the next sweep changes."""
        return TrainingRows(Rows(self._codes.T), self._schema, self._weights, self._threads)

    def sweep(self, parents: Parents) -> list[Floats]:
        """Redraw every gap under this graph. Returns the counts that the draw was based on."""
        counts = self.rows().count(parents)
        joint = JointTables.of_counts(parents, counts, _FILLING_ALPHA)
        gibbs_sweep(joint, joint.nodes, self._codes, self._free, self._random)
        return counts


def _particles(data: TrainingRows) -> tuple[Indices, Floats | None]:
    """Codes of nodes by particles, and the particles' weights.

    A heavy row is split into particles of weight at most 1, since one draw cannot stand for many.
    They are sorted, so neither the order of the rows nor weights in place of copies change a draw.
    """
    codes = np.empty((data.rows.n_rows, len(data.levels)), np.min_scalar_type(data.levels.max()))
    for block in blocks(data.rows, data.schema.codings):
        codes[block.rows] = block.codes
    _, firsts, places = np.unique(codes.view(f"V{codes[0].nbytes}")[:, 0], True, True)
    weights: Floats = np.bincount(places, data.weights)
    most = max(_MOST_PARTICLES, 8 * int(np.count_nonzero(weights)))
    weights = weights * min(most / data.total, 1)
    copies = np.ceil(weights).astype(np.intp)
    shares = np.repeat(weights / np.maximum(copies, 1), copies)
    return codes[np.repeat(firsts, copies)].T.copy(), None if (shares == 1).all() else shares
