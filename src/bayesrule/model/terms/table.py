"""The sum of one entry from each of several tables of log-probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesrule.columns.schema import Schema
from bayesrule.kernels.counts import Families
from bayesrule.kernels.types import Floats, Indices
from bayesrule.model.term import Term


@dataclass(frozen=True, eq=False)
class TableTerm(Term):
    """A family with a missing cell adds nothing."""

    members: Indices  # Each family's columns in turn, as positions in `columns`.
    member_ends: Indices
    log_probabilities: Floats  # Each family's table in turn: classes by its columns' levels.

    @classmethod
    def of(cls, families: Sequence[Sequence[int]], log_tables: Sequence[Floats]) -> "TableTerm":
        """From one or more lists of the schema's columns, and a table for each."""
        members, ends = Families.of(families)
        columns, places = np.unique(members, return_inverse=True)
        flat = np.concatenate([table.ravel() for table in log_tables])
        return cls(columns, np.arange(len(log_tables[0])), places, ends, flat)

    def by_column(self, schema: Schema) -> list[Term]:
        if len(self.members) > len(self.member_ends):
            return super().by_column(schema)
        singles = Families(self.columns[self.members], self.member_ends)
        tables = singles.split(self.log_probabilities, schema.levels, (len(self.classes),))
        first, end = np.array([0]), np.array([1])
        return [
            TableTerm(np.array([j]), self.classes, first, end, table.ravel())
            for j, table in zip(singles.members, tables, strict=True)
        ]
