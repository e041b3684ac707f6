"""A product of tables: looked up for complete rows, and summed over the gaps of the others."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from bayesrule.kernels.counts import Families
from bayesrule.kernels.elimination import Elimination, Network
from bayesrule.kernels.rows import Block, Coding
from bayesrule.kernels.terms import table
from bayesrule.kernels.types import Array, Floats


def build(fields: Mapping[str, Array], codings: Sequence[Coding]) -> Callable[[Block], Floats]:
    look_up, columns = table.build(fields, codings), fields["columns"]
    network = Network(
        np.array([codings[j].levels for j in columns], np.int64),
        columns,
        Families(fields["members"], fields["member_ends"]),
        int(fields["n_conditional"]),
        fields["log_probabilities"],
        len(fields["classes"]),
        fields["order"],
    )
    elimination = Elimination(network)

    def score(block: Block) -> Floats:
        out = look_up(block)
        incomplete = np.flatnonzero((block.codes[:, columns] == network.levels).any(axis=1))
        if len(incomplete):
            out[incomplete] = np.nan
            for index, _, result in elimination.run(block, incomplete):
                out[index] = result.logs.T
        return out

    return score
