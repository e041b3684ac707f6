"""Cut points that turn columns of numbers into bins."""

import numbers
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from bayesrule.columns.schema import Schema, as_numbers, column_positions, require_finite
from bayesrule.columns.table import Table
from bayesrule.columns.targets import Targets
from bayesrule.kernels.cuts import mdl_cuts, midpoints
from bayesrule.kernels.rows import Rows
from bayesrule.kernels.totals import column_totals
from bayesrule.kernels.types import Array, Floats

# How one column is binned: "auto", "mdl", a number of bins, cut points, or None for not at all.
Binning: TypeAlias = str | int | Floats | None

_MOST_SINGLE_VALUES = 16
_CHOICES = '"auto", "mdl", a number of bins of at least 2, or cut points by column'


def read_bins(bins: Any, schema: Schema) -> list[Binning]:
    """Each column's part of a ``bins`` parameter. Columns that a mapping leaves out get "auto"."""
    if not isinstance(bins, Mapping | list | tuple | np.ndarray):
        if bins is None:
            raise ValueError(f"bins must be {_CHOICES}, not None")
        common = _read_binning(bins, "bins")
        return [common if each is None else None for each in schema.categories]
    if isinstance(bins, Mapping):
        given = dict(zip(column_positions([*bins], schema, "bins"), bins.values(), strict=True))
    elif len(bins) == schema.n_columns:
        given = dict(enumerate(bins))
    else:
        raise ValueError(f"bins has {len(bins)} entries, but X has {schema.n_columns} columns")
    binnings: list[Binning] = []
    for j, categories in enumerate(schema.categories):
        name = schema.name(j)
        own = _read_binning(given.get(j, "auto"), f"bins for column {name!r}")
        if categories is not None and isinstance(own, np.ndarray) and len(own):
            raise ValueError(f"bins has cuts for column {name!r}, which is categorical")
        binnings.append(own if categories is None else None)
    return binnings


def is_learned(binning: Binning) -> bool:
    return isinstance(binning, str | int)


def binned(
    schema: Schema, binnings: Sequence[Binning], table: Table, targets: Targets, threads: int
) -> Schema:
    """The schema with cuts. A constant or empty column gets none, unless they are given."""
    if all(each is None for each in binnings):
        return schema
    cuts = [each if isinstance(each, np.ndarray) else None for each in binnings]
    learned = [j for j, each in enumerate(binnings) if is_learned(each)]
    cells = {j: as_numbers(table.column(j), table.name(j)) for j in learned}
    if supervised := [j for j in learned if isinstance(binnings[j], str)]:
        rows, (classes, labels, weights) = Rows(tuple(cells[j] for j in supervised)), targets
        found = mdl_cuts(rows, labels, len(classes), weights, threads)
        for j, own in zip(supervised, found, strict=True):
            cuts[j] = own if len(own) else None
    for j in learned:
        if cuts[j] is None:
            cuts[j] = _unsupervised_cuts(cells[j], targets.weights, binnings[j])
    return Schema(schema.names, schema.categories, tuple(cuts))


def require_no_infinity(
    rows: Rows, schema: Schema, weights: Floats | None, skipped: Collection[int], threads: int
) -> None:
    """Bins and categories take any finite cell. The ``skipped`` columns are checked elsewhere."""
    suspects = [
        j
        for j, categories in enumerate(schema.categories)
        if j not in skipped
        and rows.column(j).dtype.kind == "f"
        and (categories is None or (categories.dtype.kind == "f" and np.isinf(categories).any()))
    ]
    if not suspects:
        return
    labels = np.zeros(rows.n_rows, np.int32)
    if not column_totals(rows.select(suspects), labels, 1, weights, 0.0, threads)[2]:
        require_finite(rows, schema, weights, np.inf)


def _read_binning(value: Any, what: str) -> Binning:
    if value is None or (isinstance(value, str) and value in ("auto", "mdl")):
        return value
    if isinstance(value, numbers.Integral) and int(value) >= 2:
        return int(value)
    if not isinstance(value, list | tuple | range | np.ndarray):
        raise ValueError(f"{what} must be {_CHOICES}, not {value!r}")
    try:
        cuts = np.array(value, np.float64)
    except (TypeError, ValueError):
        cuts = np.array([np.nan])
    if cuts.ndim != 1 or not np.isfinite(cuts).all() or np.any(cuts[1:] <= cuts[:-1]):
        raise ValueError(f"{what} must be finite cut points in ascending order, not {value!r}")
    return cuts


def _unsupervised_cuts(cells: Array, weights: Floats | None, binning: Binning) -> Floats | None:
    x = np.asarray(cells, np.float64)
    counted = np.isfinite(x) if weights is None else np.isfinite(x) & (weights > 0)
    x = x[counted]
    if len(x) == 0 or x.min() == x.max():
        return None
    if isinstance(binning, str) and binning == "mdl":
        return np.zeros(0)
    if weights is None:
        values, counts = np.unique(x, return_counts=True)
    else:
        values, places = np.unique(x, return_inverse=True)
        counts = np.bincount(places, weights[counted])
    n_bins, most_values = (binning,) * 2 if isinstance(binning, int) else (4, _MOST_SINGLE_VALUES)
    below = np.arange(len(values) - 1)
    if len(values) > most_values:
        shares = np.cumsum(counts) / counts.sum()
        quantiles = np.arange(1, n_bins) / n_bins - 1e-12  # Rounding must not move an exact one.
        below = np.unique(np.searchsorted(shares, quantiles).clip(max=len(values) - 2))
    return midpoints(values[below], values[below + 1])
