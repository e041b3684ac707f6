"""Random networks, and brute-force oracles that share no code with the library."""

from collections import Counter
from itertools import product
from math import lgamma, log, prod

import numpy as np

import bayesrule as br


def random_network(seed, n_nodes=7, most_parents=3, zeros=0.0, levels=(1, 2, 2, 3, 3, 4)):
    """Its nodes are in no topological order, and its states are 0, 1, ..."""
    rng = np.random.default_rng(seed)
    states = {f"v{j}": [*range(rng.choice(levels))] for j in range(n_nodes)}
    order, parents, tables = rng.permutation([*states]).tolist(), {}, {}
    for place, name in enumerate(order):
        count = min(place, rng.integers(most_parents + 1))
        parents[name] = [order[i] for i in rng.permutation(place)[:count]]
        table = rng.gamma(0.7, size=[len(states[each]) for each in (*parents[name], name)]) + 1e-3
        table[(rng.random(table.shape) < zeros) & (table < table.max(-1, keepdims=True))] = 0
        tables[name] = table / table.sum(axis=-1, keepdims=True)
    return br.BayesianNetwork.from_tables(states, tables, parents)


def grid(side, levels=3):
    """Each node hangs on the ones above and to its left, so the width grows with the side."""
    rng, cells = np.random.default_rng(0), [*np.ndindex(side, side)]
    parents = {
        f"{i},{j}": [f"{a},{b}" for a, b in [(i - 1, j), (i, j - 1)] if min(a, b) >= 0]
        for i, j in cells
    }
    tables = {v: rng.dirichlet([1] * levels, [levels] * len(own)) for v, own in parents.items()}
    return br.BayesianNetwork.from_tables(dict.fromkeys(parents, range(levels)), tables, parents)


def full_joint(network):
    """An axis for each node."""
    nodes, operands = network.nodes_, []
    for node, parents in network.parents_.items():
        operands += [network.cpt(node), [nodes.index(each) for each in (*parents, node)]]
    return np.einsum(*operands, [*range(len(nodes))])


def masked(joint, row):
    """The joint, with 0 in every cell that a row of codes and NaNs rules out."""
    index = tuple(slice(None) if np.isnan(code) else int(code) for code in row)
    out = np.zeros_like(joint)
    out[index] = joint[index]
    return out


def marginal(joint, axis):
    return np.moveaxis(joint, axis, 0).reshape(joint.shape[axis], -1).sum(axis=1)


def with_gaps(rows, share, seed=0):
    rows = np.asarray(rows, float)
    return np.where(np.random.default_rng(seed).random(rows.shape) < share, np.nan, rows)


def family_score(X, child, parents, criterion):
    levels = [len(set(column)) for column in X.T]
    r, q = levels[child], prod(levels[parent] for parent in parents)
    cells = Counter(map(tuple, X[:, [*parents, child]].tolist()))
    margins = Counter(map(tuple, X[:, [*parents]].tolist()))
    if criterion in ("bdeu", "k2"):
        a = 1 / (r * q) if criterion == "bdeu" else 1
        return sum(lgamma(n + a) - lgamma(a) for n in cells.values()) - sum(
            lgamma(n + a * r) - lgamma(a * r) for n in margins.values()
        )
    cost = {"bic": log(len(X)) / 2, "mdl": log(len(X)) / 2, "aic": 1}.get(criterion, criterion)
    return sum(n * log(n / margins[cell[:-1]]) for cell, n in cells.items()) - cost * (r - 1) * q


def all_graphs(d):
    """Every acyclic graph, as each node's parents."""
    subsets = [tuple(j for j in range(d) if bits >> j & 1) for bits in range(2**d)]
    for parents in product(*([own for own in subsets if j not in own] for j in range(d))):
        left = set(range(d))
        while roots := {j for j in left if left.isdisjoint(parents[j])}:
            left -= roots
        if not left:
            yield parents
