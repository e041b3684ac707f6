"""The loss file: a labelled table with true classes down and actions across."""

import math
import re
from pathlib import Path

from bayesrule.cli.formats import open_source
from bayesrule.cli.formats.source import Source
from bayesrule.cli.options import Dialect

_LAYOUT = "A loss file has the actions across its header, and a true class first in each row"


def read_costs(path: Path, dialect: Dialect) -> dict[str, dict[str, float]]:
    """``loss[true][action]``. It shares only the encoding and decimal mark with the data."""
    own = Dialect(decimal=dialect.decimal, encoding=dialect.encoding)
    source = open_source(path, own, lambda row: sum(map(bool, row[1:])) >= 2)
    header, source.names = source.names, [*map(str, range(len(source.names)))]
    rows = [
        ["" if cell is None else str(cell).strip() for cell in row.values()]
        for chunk in source.chunks(source.names)
        for row in chunk.batch.to_pylist()
    ]
    columns = [column for column in zip(header, *rows, strict=True) if any(column)]
    if len(columns) < 2 or not rows:
        raise source.error(f"it holds no costs. {_LAYOUT}")
    (_, *truths), actions = columns[0], [column[0] for column in columns[1:]]
    for kind, names in (("true class", truths), ("action", actions)):
        if "" in names:
            raise source.error(f"some costs have no {kind}. {_LAYOUT}")
        if repeated := [name for name in names if names.count(name) > 1]:
            raise source.error(f"it lists the {kind} {repeated[0]!r} more than once")
    return {
        true: {
            action: _cost(source, costs[k], f"the cost of {action!r} for class {true!r}")
            for action, *costs in columns[1:]
            if costs[k]
        }
        for k, true in enumerate(truths)
    }


def _cost(source: Source, cell: str, what: str) -> float:
    """Either decimal mark will do, except where the other one may separate thousands."""
    grouping = "," if source.dialect.mark == "." else "."
    if re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}[{grouping}]\d{{3}}", cell):
        raise source.error(
            f"{what} is {cell!r}, where {grouping!r} may be a decimal mark or separate thousands: "
            "write it without one, or with another number of decimals"
        )
    try:
        cost = float(cell.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        cost = math.nan
    if not math.isfinite(cost):
        raise source.error(f"{what} is {cell!r}, which is not a plain finite number")
    return cost
