"""The sum of one entry from each of several tables of log-probabilities."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from bayesrule.kernels.counts import Families, family_cells, indicators, levels_of
from bayesrule.kernels.rows import Block, Coding
from bayesrule.kernels.types import Array, Floats


def build(fields: Mapping[str, Array], codings: Sequence[Coding]) -> Callable[[Block], Floats]:
    levels, n_classes = levels_of(codings), len(fields["classes"])
    families = Families(fields["columns"][fields["members"]], fields["member_ends"])
    # Each table is followed by an entry of zeros, for rows in which one of its cells is missing.
    starts = np.cumsum([0, *(size + 1 for size in families.sizes(levels))])
    entries = np.zeros((starts[-1], n_classes))
    for f, table in enumerate(families.split(fields["log_probabilities"], levels, (n_classes,))):
        entries[starts[f] : starts[f + 1] - 1] = table.reshape(n_classes, -1).T
    lists, lengths = families.lists(), np.diff(families.ends, prepend=0)
    alike = [np.flatnonzero(lengths == length) for length in np.unique(lengths)]
    groups = [(own, np.transpose([lists[f] for f in own])) for own in alike]

    def score(block: Block) -> Floats:
        chosen = np.empty((len(lists), len(block.codes)), np.intp)
        for own, members in groups:
            chosen[own] = (starts[own] + family_cells(block.codes, members, levels)).T
        return np.asarray(indicators(chosen.T, len(entries)) @ entries)

    return score
