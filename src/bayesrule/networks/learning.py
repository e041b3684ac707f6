"""A network's structure and tables from rows, which may have gaps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayesrule.columns.schema import Schema
from bayesrule.kernels.counts import CodedRows, Families, code_rows
from bayesrule.kernels.elimination import expected_counts
from bayesrule.kernels.rows import Rows, blocks
from bayesrule.kernels.types import Floats, Indices
from bayesrule.model.counts import require_family_memory, smoothed
from bayesrule.model.progress import reporter
from bayesrule.networks.constraints import Constraints, parents_in
from bayesrule.networks.exact_search import exact_search
from bayesrule.networks.graph import Parents, edges_of, parents_from
from bayesrule.networks.joint import JointTables
from bayesrule.networks.local_search import hill_climbing, tabu_search
from bayesrule.networks.sampling import draw_forward, gibbs_sweep
from bayesrule.networks.scores import Scores, cost_per_parameter, is_bayesian, n_parameters
from bayesrule.networks.trees import spanning_tree

SEARCHES = ("tabu", "hill-climbing", "chow-liu", "exact")

# Of structural EM: the searches, and the Gibbs sweeps before each but the first.
_ROUNDS, _SWEEPS = 4, 4
_MOST_PARTICLES = 2**20


class Search(NamedTuple):
    method: str
    criterion: Any
    constraints: Constraints
    n_restarts: int
    random: np.random.Generator
    report: Callable[[str], None]


@dataclass(frozen=True, eq=False)
class TableEstimate:
    joint: JointTables
    history: Floats  # EM's penalised log-likelihood per row at each step; empty without gaps.
    converged: bool

    @classmethod
    def exact(cls, joint: JointTables) -> "TableEstimate":
        return cls(joint, np.empty(0), True)


@dataclass(frozen=True, eq=False)
class Evidence:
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
    def has_gaps(self) -> bool:
        counts = self.count(((),) * len(self.levels))
        return any(own.size and own.sum() < self.total * (1 - 1e-11) for own in counts)

    def count(self, parents: Parents) -> list[Floats]:
        families = Families.of((*own, child) for child, own in enumerate(parents))
        require_family_memory(families, 1, self.schema)
        return families.split(self.coded.count(families, self.threads), self.levels)


def learn_tables(
    data: Evidence,
    parents: Parents,
    alpha: float,
    max_iter: int,
    tol: float,
    report: Callable[[str], None],
) -> TableEstimate:
    """Smoothed counts, by EM where rows have gaps."""
    counts = data.count(parents)
    if not data.has_gaps:
        return TableEstimate.exact(_smoothed(parents, counts, alpha))
    joint, history = _smoothed(parents, counts, alpha or 1), list[float]()  # A zero would stay.
    while len(history) < max_iter:
        network = joint.network
        flat, objective = expected_counts(
            data.rows, data.schema.codings, network, data.weights, data.threads
        )
        history.append((objective + (alpha and alpha * network.log_tables.sum())) / data.total)
        report(f"EM step {len(history)}: {history[-1]:.8f} per row")
        for node, own in zip(joint.nodes, network.scopes.split(flat, data.levels), strict=True):
            counts[node] = own
        joint = _smoothed(parents, counts, alpha)
        if len(history) > 1 and abs(history[-1] - history[-2]) < tol:
            return TableEstimate(joint, np.array(history), True)
    return TableEstimate(joint, np.array(history), False)


def learn_structure(data: Evidence, search: Search) -> Parents:
    """Scores compare only on the same rows, so gaps are filled by stochastic structural EM."""
    if not data.has_gaps:
        return _search_complete(data, search)
    codes, weights = _particles(data)
    free = codes == data.levels[:, None]
    d = len(codes)
    schema = Schema(data.schema.names, tuple(map(np.arange, data.levels)), (None,) * d)

    def filled() -> Evidence:
        return Evidence(Rows(codes.T), schema, weights, data.threads)

    def estimate(parents: Parents) -> JointTables:
        return _smoothed(parents, filled().count(parents), 0.1)

    joint = estimate(((),) * d)
    draw_forward(joint, joint.nodes, codes, search.random)
    quick = search if search.method == "chow-liu" else search._replace(method="hill-climbing")
    for _ in range(_ROUNDS - 1):
        parents = _search_complete(filled(), quick)
        for _ in range(_SWEEPS):
            gibbs_sweep(estimate(parents), joint.nodes, codes, free, search.random)
    return _search_complete(filled(), search)


def score_structure(
    data: Evidence, parents: Parents, criterion: Any, max_iter: int, tol: float
) -> float:
    """With gaps, the likelihood is that of the known cells at EM's maximum."""
    if data.total == 0:
        raise ValueError("X has no rows to score the structure on")
    families = [(*own, child) for child, own in enumerate(parents) if data.levels[child]]
    if not data.has_gaps:
        scores = Scores(data.coded, data.levels, data.total, criterion, data.threads)
        return float(scores.of_families(families).sum())
    if is_bayesian(criterion):
        raise ValueError(
            f"criterion={criterion!r} has no closed form for rows with gaps or unseen values: "
            "drop those rows, or use 'bic'"
        )
    estimate = learn_tables(data, parents, 0, max_iter, tol, reporter(False))
    size = sum(n_parameters(own.size, own.shape[-1]) for own in estimate.joint.tables if own.size)
    return float(
        estimate.history[-1] * data.total - cost_per_parameter(criterion, data.total) * size
    )


def _particles(data: Evidence) -> tuple[Indices, Floats | None]:
    """Codes of nodes by particles, and the particles' weights.

    A heavy row is split into particles of weight at most 1, since one draw cannot stand for many.
    They are sorted, so neither the order of the rows nor weights in place of copies change a draw.
    """
    codes = np.empty((data.rows.n_rows, len(data.levels)), np.min_scalar_type(data.levels.max()))
    for block in blocks(data.rows, data.schema.codings):
        codes[block.rows] = block.codes
    _, firsts, places = np.unique(codes.view(f"V{codes[0].nbytes}")[:, 0], True, True)
    weights = np.bincount(places, data.weights)
    most = max(_MOST_PARTICLES, 8 * int(np.count_nonzero(weights)))
    weights = weights * min(most / data.total, 1)
    copies = np.ceil(weights).astype(np.intp)
    shares = np.repeat(weights / np.maximum(copies, 1), copies)
    return codes[np.repeat(firsts, copies)].T.copy(), None if (shares == 1).all() else shares


def _search_complete(data: Evidence, search: Search) -> Parents:
    # A column with one value says nothing of the others.
    required, d = search.constraints.required, len(data.levels)
    nodes = np.flatnonzero((data.levels > 1) | required.any(axis=0) | required.any(axis=1)).tolist()
    if len(nodes) < 2 or data.total == 0:
        return parents_in(required)
    if len(nodes) < d:
        data = replace(data, rows=data.rows.select(nodes), schema=data.schema.select(nodes))
    criterion = 0 if search.method == "chow-liu" else search.criterion
    scores = Scores(data.coded, data.levels, data.total, criterion, data.threads)
    found = _search(scores, search._replace(constraints=search.constraints.among(nodes)))
    return parents_from(((nodes[i], nodes[j]) for i, j in edges_of(found)), d)


def _search(scores: Scores, search: Search) -> Parents:
    if search.method == "chow-liu":
        return spanning_tree(scores.pairwise_gains() / scores.n_rows, search.constraints)
    if search.method == "exact":
        return exact_search(scores, search.constraints, search.report)
    if search.method == "hill-climbing":
        return hill_climbing(scores, search.constraints, search.report)
    return tabu_search(scores, search.constraints, search.n_restarts, search.random, search.report)


def _smoothed(parents: Parents, counts: Sequence[Floats], alpha: float) -> JointTables:
    return JointTables(parents, tuple(smoothed(own, alpha) for own in counts))
