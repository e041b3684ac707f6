"""Loss matrices: the forms that users give, and their matching to a model's classes."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from bayesrule.columns.frames import is_frame, library_of
from bayesrule.columns.targets import class_index
from bayesrule.kernels.types import Array, Floats

Loss: TypeAlias = dict[Any, dict[Any, float]] | tuple[tuple[float, ...], ...]


def read_loss(loss: Any) -> Loss:
    """A private copy: costs by true class and action, or the rows of an unlabelled matrix."""
    if is_frame(loss):
        loss = _frame_as_mapping(loss)
    if isinstance(loss, Mapping):
        if not all(isinstance(row, Mapping) for row in loss.values()):
            raise ValueError("loss must map each true class to a mapping from action to cost")
        return {
            _plain(true): {
                _plain(action): _cost(cost, true, action) for action, cost in row.items()
            }
            for true, row in loss.items()
        }
    cells = np.array(loss, object)
    if cells.ndim != 2:
        raise ValueError(f"loss must be true classes by actions, but has shape {cells.shape}")
    return tuple(
        tuple(_cost(cost, true, action) for action, cost in enumerate(row))
        for true, row in enumerate(cells)
    )


def loss_matrix(loss: Loss, classes: Array) -> tuple[Floats, list[Any]]:
    """The matrix of classes by actions, and the actions that follow the classes in it."""
    labels, n = classes.tolist(), len(classes)
    if not isinstance(loss, dict):
        if np.shape(loss) != (n, n):
            raise ValueError(
                f"loss has shape {np.shape(loss)}, but there are {n} classes {labels}. "
                "Give a square matrix, or a mapping that names any extra action"
            )
        return np.array(loss), []
    named = dict.fromkeys(action for row in loss.values() for action in row)
    column = {action: class_index(action, classes) for action in named}
    extras = [action for action in named if column[action] < 0]
    column |= {action: n + i for i, action in enumerate(extras)}
    if strangers := [true for true in loss if class_index(true, classes) < 0]:
        raise ValueError(f"loss has rows for {strangers}, which are not among the classes {labels}")

    matrix = np.full((n, n + len(extras)), np.nan)
    np.fill_diagonal(matrix, 0)
    for true, row in loss.items():
        matrix[class_index(true, classes), [column[action] for action in row]] = [*row.values()]
    actions = labels + extras
    if absent := [(labels[k], actions[a]) for k, a in np.argwhere(np.isnan(matrix))]:
        hint = f". These actions are not classes, and may be misspelt: {extras}" if extras else ""
        raise ValueError(f"loss lacks a cost for these (true class, action): {absent[:10]}{hint}")
    return matrix, extras


def _frame_as_mapping(frame: Any) -> dict[Any, dict[Any, Any]]:
    """The true classes are the index, or else the first column."""
    library = library_of(frame)
    assert library is not None
    actions = library.names(frame)
    series = [library.series(frame, j) for j in range(len(actions))]
    columns = [np.asarray(each).tolist() for each in series]
    if hasattr(frame, "index") and not any(isinstance(cell, str) for cell in columns[0]):
        truths = frame.index.tolist()
    else:
        truths, actions, columns = columns[0], actions[1:], columns[1:]
    for kind, names in (("true class", truths), ("action", actions)):
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"loss lists the {kind} {repeated[0]!r} more than once")
    return {
        true: {a: cells[k] for a, cells in zip(actions, columns, strict=True) if _given(cells[k])}
        for k, true in enumerate(truths)
    }


def _given(cell: Any) -> bool:
    return cell is not None and cell == cell


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.generic) else label


def _cost(cost: Any, true: Any, action: Any) -> float:
    try:
        if np.isfinite(float(cost)):
            return float(cost)
    except (TypeError, ValueError):
        pass
    raise ValueError(f"loss[{true!r}][{action!r}] must be a finite number, not {cost!r}")
