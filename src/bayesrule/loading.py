"""Opening a saved model."""

import os
from typing import Any

from bayesrule.model.file import read_estimator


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
    name = os.fspath(path)
    with open(name, "rb") as file:
        try:
            return read_estimator(file)
        except ValueError as error:
            raise ValueError(f"cannot load {name!r}: {error}") from error
