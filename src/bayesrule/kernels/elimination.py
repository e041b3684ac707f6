"""Exact inference in a discrete network, for rows with any pattern of gaps."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bayesrule.kernels.backend import kernel
from bayesrule.kernels.buckets import (
    Factor,
    Table,
    bucket_cells,
    distribute,
    eliminate,
    read_table,
)
from bayesrule.kernels.counts import Families
from bayesrule.kernels.rows import Block, Coding, Rows, blocks
from bayesrule.kernels.types import Array, Floats, Indices

MOST_CELLS = 2**23
_MOST_SHARED_CELLS = 2**17
_CELLS_AT_ONCE = 2**21
_BLOCK_ROWS = 2**14


class Network(NamedTuple):
    """A product of tables over discrete variables, with a plan for summing them out."""

    levels: Indices
    columns: Indices  # of each variable, or -1
    scopes: Families
    # The first this many tables sum to 1 over their last variable, and parents precede children.
    n_conditional: int
    log_tables: Floats  # End to end, each in C order with the copy first.
    n_copies: int
    order: Indices


@kernel
def marginals(
    rows: Rows, codings: Sequence[Coding], network: Network, target: int, threads: int
) -> Floats:
    """Rows by states: p(target | the row's known cells), NaN where those are impossible. For a
    target of -1 there is one column, the log probability of the known cells."""
    out = np.empty((rows.n_rows, 1 if target < 0 else network.levels[target]))
    for index, _, result in Elimination(network, target).over(rows, codings):
        out[index] = result.logs[..., 0, :].T.reshape(len(index), -1)
    with np.errstate(invalid="ignore"):
        return out if target < 0 else np.asarray(softmax(out, axis=1))


@kernel
def most_probable(rows: Rows, codings: Sequence[Coding], network: Network, threads: int) -> Indices:
    """Rows by variables: the most probable states, or -1 where the known cells are impossible."""
    out = np.empty((rows.n_rows, len(network.levels)), np.int32)
    for index, codes, result in Elimination(network, maximise=True).over(rows, codings):
        for factor, mass in distribute(result, np.ones((1, len(index))), maximise=True):
            if factor.cells is None:
                codes[:, factor.scope[0]] = mass[:, 0].argmax(axis=0)
        out[index] = np.where(np.isfinite(result.logs.T), codes, -1)
    return out


@kernel
def expected_counts(
    rows: Rows, codings: Sequence[Coding], network: Network, weights: Floats | None, threads: int
) -> tuple[Floats, float]:
    """The E-step: counts laid out like the tables, and the log-likelihood. A row leaves out the
    tables of unknown variables with no known descendant."""
    if weights is not None:
        rows, weights = rows.take(weights > 0), weights[weights > 0]
    elimination = Elimination(network)
    sizes = [table.cells.size for table in elimination.tables]
    child_of_cell = np.repeat([table.scope[-1] for table in elimination.tables], sizes)
    counts, log_likelihood = np.zeros(sum(sizes)), 0.0
    for index, codes, result in elimination.over(rows, codings):
        own = np.ones(len(index)) if weights is None else weights[index]
        log_likelihood += float(own @ result.logs[0])
        informed = elimination.with_ancestors(network.levels[:, None] > codes.T)
        for factor, mass in distribute(result, own * np.isfinite(result.logs), maximise=False):
            if factor.cells is not None:
                mass = mass * informed[child_of_cell[factor.cells.flat[0]]]
                if factor.cells.shape != mass.shape:
                    mass = mass.sum(axis=-1)
                np.add.at(counts, factor.cells.ravel(), mass.ravel())
    return counts, log_likelihood


class Elimination:
    """Runs all rows together against indicators of their evidence or, where the network is too
    wide for that, each pattern of gaps on its own."""

    def __init__(self, network: Network, target: int = -1, maximise: bool = False) -> None:
        self.network, self.target, self.maximise = network, target, maximise
        self.levels: list[int] = network.levels.tolist()
        self.order = [v for v in network.order.tolist() if v != target]
        positions = np.arange(len(network.log_tables))
        cells = network.scopes.split(positions, network.levels, (network.n_copies,))
        self.tables = [
            Table(tuple(scope), np.moveaxis(own, 0, -1))
            for scope, own in zip(network.scopes.lists(), cells, strict=True)
        ]
        self.none_observed = np.zeros(len(self.levels), bool)
        self.shared = self._plan(network.columns >= 0, self.none_observed)

    def over(
        self, rows: Rows, codings: Sequence[Coding]
    ) -> Iterator[tuple[Indices, Indices, Factor]]:
        """Groups of rows: their numbers, their variables' codes and their result."""
        for block in blocks(rows, codings, _BLOCK_ROWS):
            for index, codes, result in self.run(block, np.arange(len(block.codes))):
                yield block.first + index, codes, result

    def run(self, block: Block, listed: Indices) -> Iterator[tuple[Indices, Indices, Factor]]:
        """The same for some rows of one block. A lenient block skips those that are too wide."""
        network = self.network
        codes = np.where(network.columns < 0, network.levels, block.codes[:, network.columns])
        for index, observed, (tables, cells) in self._groups(codes, listed):
            if cells > MOST_CELLS:
                if block.lenient:
                    continue
                raise ValueError(
                    f"row {block.first + index[0]} leaves too much of the network unknown: exact "
                    f"inference would need more than {MOST_CELLS} table cells"
                )
            step = max(_CELLS_AT_ONCE // (network.n_copies * (cells + len(tables) + 1)), 1)
            for some in np.split(index, range(step, len(index), step)):
                own = codes[some]
                factors = [read_table(each, network.log_tables, own, observed) for each in tables]
                result = eliminate(
                    factors, own, self.levels, self.order, self.target, self.maximise
                )
                yield some, own, result

    def with_ancestors(self, marked: Array) -> Array:
        """Extends marks on the variables (the first axis) to all that they depend on."""
        marked = marked.copy()
        for t, table in reversed([*enumerate(self.tables)]):
            marked[[*table.scope]] |= marked[table.scope[-1]] | (t >= self.network.n_conditional)
        return marked

    def _groups(
        self, codes: Indices, listed: Indices
    ) -> Iterator[tuple[Indices, Array, tuple[list[Table], int]]]:
        if self.shared[1] * self.network.n_copies <= _MOST_SHARED_CELLS:
            yield listed, self.none_observed, self.shared
            return
        known = (codes[listed] < self.network.levels) & (np.arange(codes.shape[1]) != self.target)
        patterns, firsts, inverse = np.unique(known, True, True, axis=0)
        for p in np.argsort(firsts):
            yield listed[inverse == p], patterns[p], self._plan(patterns[p], patterns[p])

    def _plan(self, informative: Array, observed: Array) -> tuple[list[Table], int]:
        """The tables that do not sum to 1, and the cells that eliminating them takes."""
        is_target = np.arange(len(self.levels)) == self.target
        needed = self.with_ancestors(informative | is_target | self.maximise)
        tables = [table for table in self.tables if needed[table.scope[-1]]]
        scopes = [[v for v in table.scope if not observed[v]] for table in tables]
        return tables, bucket_cells(scopes, self.levels, self.order)
