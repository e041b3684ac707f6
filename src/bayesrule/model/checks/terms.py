"""The checks of each kind of term. docs/terms says what the fields mean."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesrule.kernels.rows import TOO_LARGE_TO_SQUARE
from bayesrule.kernels.types import Floats
from bayesrule.model.checks.fields import (
    EXTENDED,
    INDEX_LIMIT,
    LOGARITHM,
    NOT_NEGATIVE,
    POSITIVE,
    Fields,
    ascends,
)


class TermSource(NamedTuple):
    fields: Fields
    levels: list[int]  # of each of the term's columns
    n_classes: int  # the term's own

    @property
    def d(self) -> int:
        return len(self.levels)


def _quadratic(term: TermSource) -> None:
    fields, d = term.fields, term.d
    owners = fields.indices("owners", (None,), term.n_classes)
    is_complete = ascends(owners) and len(np.unique(owners)) == term.n_classes
    fields.require(is_complete, "owners", "must ascend and give every class a component")
    n = len(owners)
    fields.reals("log_weights", (n,), LOGARITHM)
    fields.reals("means", (n, d))
    is_diagonal = fields.array("whiteners").ndim == 2
    whiteners = fields.reals("whiteners", (None, d) if is_diagonal else (None, d, d))
    fields.require(len(whiteners) in (1, n), "whiteners", "has the wrong shape")
    _require_positive(
        fields, "whiteners", whiteners if is_diagonal else whiteners.diagonal(0, 1, 2)
    )
    if "column_dof" in fields:
        fields.require(is_diagonal, "column_dof", "needs diagonal whiteners")
        fields.reals("column_dof", (n, d), POSITIVE)
    elif "dof" in fields:
        fields.reals("dof", (n,), POSITIVE)
        fields.reals("spreads", (n,), POSITIVE)


def _linear(term: TermSource) -> None:
    term.fields.reals("weights", (term.n_classes, term.d))
    _optional(term.fields, "threshold", ())
    _optional(term.fields, "constants", (term.n_classes, term.d))


def _table(term: TermSource) -> None:
    fields = term.fields
    members = fields.indices("members", (None,), term.d)
    ends = fields.indices("member_ends", (None,), len(members) + 1)
    fields.require(ascends(np.append(0, ends), strictly=True), "member_ends", "is not ascending")
    n_cells = 0
    for family in np.split(members, ends)[:-1]:
        size = 1
        for j in family:
            size *= term.levels[j]
            fields.require(size < INDEX_LIMIT, "members", "gives a table that is too large")
        n_cells += size
    fields.reals("log_probabilities", (term.n_classes * n_cells,), LOGARITHM)


def _elimination(term: TermSource) -> None:
    fields = term.fields
    _table(term)
    families = np.split(fields.array("members"), fields.array("member_ends"))[:-1]
    is_distinct = all(len(set(family.tolist())) == len(family) for family in families)
    fields.require(is_distinct, "members", "repeats a column in one table")
    fields.indices("n_conditional", (), len(fields.array("member_ends")) + 1)
    order = fields.indices("order", (term.d,), term.d)
    fields.require(len(np.unique(order)) == term.d, "order", "must have each column once")
    fields.require(all(term.levels), "columns", "has one with no categories")


def _one_dependence(term: TermSource) -> None:
    fields, n = term.fields, sum(term.levels)
    weights = fields.reals("parent_weights", (n,), (0, 1))
    is_share = (weights == 0) | (weights >= 2.0**-64)
    fields.require(is_share.all(), "parent_weights", "holds a value out of range")
    bounds = (0, float(np.nextafter(2.0**1023, 0)))
    fields.reals("conditionals", (term.n_classes, n, n), bounds)
    fields.reals("fallback", (term.n_classes, n), bounds)


def _given(term: TermSource) -> None:
    term.fields.require(term.d == term.n_classes, "columns", "must list one column for each class")


def _polynomial(term: TermSource) -> None:
    fields, d = term.fields, term.d
    fields.require(1 <= d <= 3, "columns", "must list one to three columns")
    fields.require(term.n_classes == 1, "classes", "must list one class")
    fields.reals("centre", (d,))
    fields.reals("scale", (d,), POSITIVE)
    fields.reals("lower", (d,), EXTENDED)
    fields.reals("upper", (d,), EXTENDED)
    n = len(fields.reals("multipliers", (None,)))
    fields.require(n <= 256, "multipliers", "is too long")
    fields.indices("powers", (n, d), 17)
    fields.reals("log_partition", ())
    if "values" in fields:
        values = fields.reals("values", (None,))
        is_valid = d == 1 and len(values) > 0 and ascends(values)
        fields.require(is_valid, "values", "must ascend, for one column")
    if d > 1:
        counts = fields.indices("node_counts", (d,), 2**22).tolist()
        fields.require(1 <= math.prod(counts) <= 2**22, "node_counts", "is out of range")
        fields.reals("nodes", (sum(counts),))
        fields.reals("node_weights", (sum(counts),), POSITIVE)


def _kernel_sum(term: TermSource) -> None:
    fields, d = term.fields, term.d
    points = _points(term)
    fields.require(np.isfinite(points).all(), "points", "holds NaN or a value out of range")
    _choice(fields, "window", ("gaussian", "epanechnikov", "box"))
    fields.reals("rtol", (), (0, float(np.nextafter(1, 0))))
    fields.reals("log_peaks", (d + 1,))
    fields.reals("centre", (d,))
    factor = fields.reals("factor", (d,) if fields.array("factor").ndim == 1 else (d, d))
    _require_positive(fields, "factor", factor if factor.ndim == 1 else factor.diagonal())


def _neighbours(term: TermSource) -> None:
    fields, d = term.fields, term.d
    points = _points(term)
    largest = max(np.fmax.reduce(points, axis=None), -np.fmin.reduce(points, axis=None))
    fields.require(
        not float(largest) >= TOO_LARGE_TO_SQUARE, "points", "holds a value out of range"
    )
    fields.require(fields.indices("n_neighbors", ()) > 0, "n_neighbors", "must be positive")
    _choice(fields, "voting", ("uniform", "distance"))
    _choice(fields, "metric", ("euclidean", "cosine", "manhattan"))
    fields.reals("alpha", (), NOT_NEGATIVE)
    fields.reals("log_shares", (term.n_classes,))
    fields.reals("log_unit_masses", (d + 1,))
    fields.reals("least_radius", (), POSITIVE)
    if "scales" in fields:
        fields.reals("centre", (d,))
        fields.reals("scales", (d,), POSITIVE)


def _points(term: TermSource) -> Floats:
    """Also checks their owners and weights."""
    fields = term.fields
    points = fields.array("points", shape=(None, term.d))
    fields.require(points.dtype.kind == "f", "points", "has the wrong type")
    fields.require(points.size > 0, "points", "is empty")
    fields.indices("owners", (len(points),), term.n_classes)
    if "weights" in fields:
        fields.reals("weights", (len(points),), POSITIVE)
    return points


def _optional(fields: Fields, name: str, shape: tuple[int, ...]) -> None:
    if name in fields:
        fields.reals(name, shape)


def _choice(fields: Fields, name: str, options: tuple[str, ...]) -> None:
    fields.require(fields.text(name) in options, name, f"must be one of {', '.join(options)}")


def _require_positive(fields: Fields, name: str, diagonal: Floats) -> None:
    fields.require((diagonal > 0).all(), name, "must have a positive diagonal")


# Each kind's check, and whether it reads numbers rather than codes.
KINDS: dict[str, tuple[Callable[[TermSource], None], bool]] = {
    "elimination": (_elimination, False),
    "given": (_given, True),
    "kernel_sum": (_kernel_sum, True),
    "linear": (_linear, True),
    "neighbours": (_neighbours, True),
    "one_dependence": (_one_dependence, False),
    "polynomial": (_polynomial, True),
    "quadratic": (_quadratic, True),
    "table": (_table, False),
}
