"""A network's graph from rows, which may have gaps."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bayesrule.kernels.counts import count_pairs
from bayesrule.model.counts import PairCounts
from bayesrule.model.progress import reporter
from bayesrule.networks.constraints import Constraints, parents_in
from bayesrule.networks.estimation import exact_em
from bayesrule.networks.exact_search import exact_search
from bayesrule.networks.graph import Parents, edges_of, parents_from
from bayesrule.networks.local_search import hill_climbing, tabu_search
from bayesrule.networks.scores import Scores, cost_per_parameter, is_bayesian, n_parameters
from bayesrule.networks.training import Completion, TrainingRows
from bayesrule.networks.trees import spanning_tree

SEARCHES = ("tabu", "hill-climbing", "chow-liu", "exact")

# Structural EM searches more often the more is missing, with some Gibbs sweeps before each search.
_ROUNDS_PER_SHARE, _MOST_ROUNDS, _SWEEPS = 30, 10, 4
_MOST_PAIRED_VALUES = 4096


class Search(NamedTuple):
    method: str
    criterion: Any
    constraints: Constraints
    n_restarts: int
    random: np.random.Generator
    report: Callable[[str], None]


def learn_structure(data: TrainingRows, search: Search) -> Parents:
    """Scores compare only on the same rows, so gaps are filled by stochastic structural EM."""
    if not data.has_gaps:
        return _search_complete(data, search)
    parents = _evident_forest(data)
    completion = Completion(data, parents, search.random)
    method = "tabu" if search.method == "exact" else search.method
    quick = search._replace(method=method, n_restarts=min(search.n_restarts, 2))
    n_rounds = min(2 + round(_ROUNDS_PER_SHARE * data.missing_shares.mean()), _MOST_ROUNDS)
    for own in [*[quick] * (n_rounds - 1), search]:
        for _ in range(_SWEEPS):
            completion.sweep(parents)
        parents = _search_complete(completion.rows(), own)
    return parents


def score_structure(
    data: TrainingRows, parents: Parents, criterion: Any, max_iter: int, tol: float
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
    estimate = exact_em(data, parents, 0, max_iter, tol, reporter(False))
    size = sum(n_parameters(own.size, own.shape[-1]) for own in estimate.joint.tables if own.size)
    return float(
        estimate.history[-1] * data.total - cost_per_parameter(criterion, data.total) * size
    )


def _evident_forest(data: TrainingRows) -> Parents:
    """The best forest by BIC, with each pair judged on the rows that have both its cells.

    Gaps filled without it would dilute the dependences, and hide the weaker ones from the search.
    """
    nodes = np.argsort(data.levels, kind="stable")
    nodes = nodes[(data.levels[nodes] > 1) & (data.levels[nodes].cumsum() <= _MOST_PAIRED_VALUES)]
    if len(nodes) < 2:
        return ((),) * len(data.levels)
    rows, schema = data.rows.select(nodes), data.schema.select(nodes.tolist())
    labels, levels = np.zeros(rows.n_rows, np.int32), schema.levels
    table = count_pairs(rows, schema.codings, labels, 1, data.weights, data.threads)
    starts = levels.cumsum() - levels
    both_known = np.add.reduceat(np.add.reduceat(table[0], starts, 0), starts, 1)
    gains = both_known * PairCounts(levels, table).conditional_information()
    gains -= cost_per_parameter("bic", data.total) * np.outer(levels - 1, levels - 1)
    edges = edges_of(spanning_tree(gains / data.total))
    return parents_from(
        ((nodes[i], nodes[j]) for i, j in edges if gains[i, j] > 0), len(data.levels)
    )


def _search_complete(data: TrainingRows, search: Search) -> Parents:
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
