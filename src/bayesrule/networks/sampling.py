"""Ancestral and Gibbs sampling, over many particles at once.

``codes`` is nodes by particles, and is changed in place.
"""

from collections.abc import Sequence

import numpy as np

from bayesrule.kernels.types import Array, Floats, Indices
from bayesrule.networks.graph import children_of, with_ancestors
from bayesrule.networks.joint import JointTables

_CELLS_AT_ONCE = 2**22
_CACHED_PARTICLES = 2**14
_CHAINS, _BURN_IN = 500, 50


def draw_rows(joint: JointTables, n: int, random: np.random.Generator) -> Indices:
    levels = joint.levels.astype(np.min_scalar_type(joint.levels.max()))
    codes = np.repeat(levels[:, None], n, axis=1)
    for first in range(0, n, _CACHED_PARTICLES):
        draw_forward(joint, joint.nodes, codes[:, first : first + _CACHED_PARTICLES], random)
    return codes


def draw_forward(
    joint: JointTables, nodes: Sequence[int], codes: Indices, random: np.random.Generator
) -> Floats:
    """Fill the missing cells of these nodes, parents first, and return the others' log weight."""
    log_weights = np.zeros(codes.shape[1])
    for node in nodes:
        levels, row = joint.levels[node], _cells(joint, joint.parents[node], codes)
        bounds = joint.tables[node].reshape(-1, levels).cumsum(axis=1)
        free = codes[node] == levels
        if free.any():
            codes[node] = np.where(
                free, _pick((bounds / bounds[:, -1:]).T, row, random), codes[node]
            )
        if not free.all():
            log_weights += np.where(
                free, 0, joint.log_tables[node].take(row * levels + codes[node])
            )
    return log_weights


def gibbs_sweep(
    joint: JointTables,
    nodes: Sequence[int],
    codes: Indices,
    free: Array,
    random: np.random.Generator,
) -> None:
    """Redraw each free cell of these nodes given the others. ``nodes`` holds all its ancestors."""
    children, present = children_of(joint.parents), set(nodes)
    for node in nodes:
        index = np.flatnonzero(free[node])
        if len(index) == 0:
            continue
        codes[node, index] = 0
        states = np.arange(joint.levels[node])[:, None]
        logs = np.zeros((len(states), len(index)))
        for child in sorted(present.intersection((node, *children[node]))):
            family, table = joint.family(child), joint.log_tables[child]
            stride = int(np.prod(table.shape[family.index(node) + 1 :]))
            logs += table.take(_cells(joint, family, codes, index) + stride * states)
        bounds = np.exp(logs - logs.max(axis=0)).cumsum(axis=0)
        codes[node, index] = (bounds[:-1] <= random.random(len(index)) * bounds[-1]).sum(axis=0)


def estimate_posteriors(
    joint: JointTables,
    evidence: Indices,
    target: int,
    method: str,
    n_samples: int,
    random: np.random.Generator,
) -> Floats:
    """Rows by states, up to a factor, from ``evidence`` (rows by nodes). A row is all 0 where no
    sample agreed with it."""
    known = np.flatnonzero((evidence < joint.levels).any(axis=0)).tolist()
    relevant = with_ancestors(joint.parents, [target, *known])
    nodes = [v for v in joint.nodes if v in relevant]
    out = np.zeros((len(evidence), joint.levels[target]))
    step = max(_CELLS_AT_ONCE // (n_samples * len(joint.levels)), 1)
    for first in range(0, len(evidence), step):
        given = evidence[first : first + step].T
        codes = np.repeat(given, n_samples, axis=1)
        logs = draw_forward(joint, nodes, codes, random).reshape(-1, n_samples)
        weights = np.exp(logs - np.maximum(logs.max(axis=1, keepdims=True), -1e300))
        rows = np.arange(len(weights))
        if method == "likelihood-weighting":
            cells = first + rows[:, None], codes[target].reshape(weights.shape)
            np.add.at(out, cells, weights)
            continue
        # Chains start from weighted samples, so that they cover modes which none could cross.
        rows, n_chains = rows[weights.any(axis=1)], min(_CHAINS, n_samples)
        starts = [random.choice(n_samples, n_chains, p=weights[r] / weights[r].sum()) for r in rows]
        owners = np.repeat(rows, n_chains)
        codes = codes.take(owners * n_samples + np.array(starts, np.intp).ravel(), axis=1)
        free = given[:, owners] == joint.levels[:, None]
        for sweep in range(-_BURN_IN, -(-n_samples // n_chains)):
            gibbs_sweep(joint, nodes, codes, free, random)
            if sweep >= 0:
                np.add.at(out, (first + owners, codes[target]), 1)
    return out


def _cells(
    joint: JointTables, scope: Sequence[int], codes: Indices, index: Indices | slice = slice(None)
) -> Indices:
    """Each particle's cell in a table over these nodes."""
    cells = np.zeros((), np.intp)
    for node in scope:
        cells = cells * joint.levels[node] + codes[node][index]
    return np.broadcast_to(cells, codes[0][index].shape)


def _pick(bounds: Floats, row: Indices, random: np.random.Generator) -> Indices:
    """A state for each particle, from cumulative probabilities of states by rows."""
    uniform, picked = random.random(len(row)), np.zeros(len(row), np.int32)
    for bound in bounds[:-1]:
        picked += bound.take(row) <= uniform
    return picked
