"""Opening a saved model."""

import os
from collections.abc import Callable
from typing import Any, BinaryIO, TypeVar

from bayesrule.model.file import read_classifier_model, read_estimator
from bayesrule.model.model import Model

T = TypeVar("T")


def load(path: str | os.PathLike[str]) -> Any:
    """The classifier or density that ``save`` wrote, with its parameters and statistics.

    Nothing in the file is executed.

    Raises
    ------
    ValueError
        If the file is no model file, or is damaged, inconsistent, compressed or of a newer format.
    OSError
        If it cannot be opened.
    """
    return _read_with(read_estimator, path)


def load_classifier_model(path: str | os.PathLike[str]) -> tuple[Model, str | None]:
    """A classifier's model and the name of its labels, a second sooner than :func:`load`."""
    return _read_with(read_classifier_model, path)


def _read_with(read: Callable[[BinaryIO], T], path: str | os.PathLike[str]) -> T:
    name = os.fspath(path)
    with open(name, "rb") as file:
        try:
            return read(file)
        except ValueError as error:
            raise ValueError(f"cannot load {name!r}: {error}") from error
