"""A network's tables from rows, which may have gaps."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayesrule.kernels.elimination import expected_counts
from bayesrule.kernels.types import Floats
from bayesrule.networks.graph import Parents
from bayesrule.networks.joint import JointTables
from bayesrule.networks.training import Completion, TrainingRows

_BURN_IN = 10


@dataclass(frozen=True, eq=False)
class TableEstimate:
    joint: JointTables
    history: Floats  # EM's penalised log-likelihood per row at each step; empty without gaps.
    converged: bool

    @classmethod
    def exact(cls, joint: JointTables) -> "TableEstimate":
        return cls(joint, np.empty(0), True)

    @property
    def n_steps(self) -> int:
        """Of exact EM. An estimate made without it counts as one."""
        return max(len(self.history), 1)


def learn_tables(
    data: TrainingRows,
    parents: Parents,
    alpha: float,
    max_iter: int,
    tol: float,
    random: np.random.Generator,
    report: Callable[[str], None],
) -> TableEstimate:
    """Smoothed counts. With gaps they are EM's expectations: exact, or else sampled."""
    counts = data.count(parents)
    if not data.has_gaps:
        return TableEstimate.exact(JointTables.of_counts(parents, counts, alpha))
    try:
        return exact_em(data, parents, alpha, max_iter, tol, report)
    except ValueError:  # Some row is too wide for elimination.
        completion = Completion(data, parents, random)
    totals = [np.zeros_like(own) for own in counts]
    scale = data.total / completion.rows().total / max_iter
    for step in range(-_BURN_IN, max_iter):
        for total, own in zip(totals, completion.sweep(parents), strict=True):
            total += own * scale * (step >= 0)
        report(f"stochastic EM step {step + _BURN_IN + 1} of {max_iter + _BURN_IN}")
    return TableEstimate(JointTables.of_counts(parents, totals, alpha), np.empty(0), False)


def exact_em(
    data: TrainingRows,
    parents: Parents,
    alpha: float,
    max_iter: int,
    tol: float,
    report: Callable[[str], None],
) -> TableEstimate:
    counts, history = data.count(parents), list[float]()
    joint = JointTables.of_counts(parents, counts, alpha or 1)  # A zero would stay.
    while len(history) < max_iter:
        network = joint.network
        flat, objective = expected_counts(
            data.rows, data.schema.codings, network, data.weights, data.threads
        )
        history.append((objective + (alpha and alpha * network.log_tables.sum())) / data.total)
        report(f"EM step {len(history)}: {history[-1]:.8f} per row")
        for node, own in zip(joint.nodes, network.scopes.split(flat, data.levels), strict=True):
            counts[node] = own
        joint = JointTables.of_counts(parents, counts, alpha)
        if len(history) > 1 and abs(history[-1] - history[-2]) < tol:
            return TableEstimate(joint, np.array(history), True)
    return TableEstimate(joint, np.array(history), False)
