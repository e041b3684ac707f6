"""Queries: each picks a plan for its evidence, and runs it over all the rows."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from bayesrule.kernels.elimination import Network, marginals, most_probable
from bayesrule.kernels.rows import blocks
from bayesrule.kernels.types import Array, Floats, Indices
from bayesrule.networks.graph import with_ancestors
from bayesrule.networks.joint import JointTables
from bayesrule.networks.nodes import Findings
from bayesrule.networks.planning import SMALL_PLAN, plan_elimination
from bayesrule.networks.sampling import estimate_posteriors

METHODS = ("exact", "gibbs", "likelihood-weighting")


def log_probabilities(joint: JointTables, findings: Findings, threads: int) -> Floats:
    network = _planned(joint, findings, findings.nodes)
    return marginals(findings.rows, findings.codings, network, -1, threads)[:, 0]


def exact_posteriors(joint: JointTables, findings: Findings, target: int, threads: int) -> Floats:
    network = _planned(joint, findings, [target, *findings.nodes], target)
    with _offering_samples():
        out = marginals(findings.rows, findings.codings, network, target, threads)
    _require_possible(~np.isnan(out[:, 0]), findings, "is impossible: its probability is 0")
    return out


def sampled_posteriors(
    joint: JointTables,
    findings: Findings,
    target: int,
    method: str,
    n_samples: int,
    random: np.random.Generator,
) -> Floats:
    out = np.empty((findings.rows.n_rows, joint.levels[target]))
    for block in blocks(findings.rows, findings.codings):
        codes = np.tile(joint.levels, (len(block.codes), 1))
        codes[:, findings.nodes] = block.codes[:, : len(findings.nodes)]
        out[block.rows] = estimate_posteriors(joint, codes, target, method, n_samples, random)
    problem = f"is impossible, or too rare for any of n_samples={n_samples} to agree with it"
    _require_possible(out.sum(axis=1) > 0, findings, problem)
    return np.asarray(out / out.sum(axis=1, keepdims=True))


def explanations(joint: JointTables, findings: Findings, threads: int) -> Indices:
    """Rows by nodes: the most probable states."""
    network = _planned(joint, findings, joint.nodes)
    codes = most_probable(findings.rows, findings.codings, network, threads)
    _require_possible(codes.min(axis=1) >= 0, findings, "is impossible: its probability is 0")
    return codes


def _planned(
    joint: JointTables, findings: Findings, needed: list[int], target: int = -1
) -> Network:
    """The network on these columns. A large one gets a plan for the part that matters."""
    columns = np.full(len(joint.levels), -1, np.int32)
    columns[findings.nodes] = np.arange(len(findings.nodes))
    columns[joint.levels == 0] = -1
    network = joint.network._replace(columns=columns)
    if joint.plan.cells <= SMALL_PLAN:
        return network
    known = {target}
    if findings.is_single:
        codes = findings.rows.data[0]
        known = {node for node, code in zip(findings.nodes, codes, strict=False) if code >= 0}
    known.discard(target)
    relevant = sorted(with_ancestors(joint.parents, needed))
    scopes = tuple(tuple(v for v in joint.family(node) if v not in known) for node in relevant)
    plan = plan_elimination(scopes, tuple(network.levels.tolist()), target)
    return network._replace(order=np.array(plan.order, np.int32))


@contextmanager
def _offering_samples() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{error}. Use method='gibbs' or 'likelihood-weighting'") from None


def _require_possible(possible: Array, findings: Findings, problem: str) -> None:
    if not possible.all():
        where = "" if findings.is_single else f" in row {possible.argmin()}"
        raise ValueError(f"the evidence{where} {problem}")
