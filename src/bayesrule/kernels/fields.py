"""A model's named arrays: how text is stored in them, and how they nest."""

from collections.abc import Iterable, Mapping
from itertools import accumulate

import numpy as np

from bayesrule.kernels.types import Array


def text_field(text: str) -> Array:
    return np.frombuffer(text.encode(), np.uint8)


def text_fields(name: str, texts: Iterable[str]) -> dict[str, Array]:
    """UTF-8 bytes end to end under ``name``, and where each text stops under ``name_ends``."""
    encoded = [text.encode() for text in texts]
    return {
        name: np.frombuffer(b"".join(encoded), np.uint8),
        f"{name}_ends": np.array([*accumulate(map(len, encoded))], np.int64),
    }


def nested(folder: str, fields: Mapping[str, Array]) -> dict[str, Array]:
    return {f"{folder}/{name}": array for name, array in fields.items()}


def under(folder: str, fields: Mapping[str, Array]) -> dict[str, Array]:
    """The inverse of :func:`nested`."""
    prefix = f"{folder}/"
    return {name[len(prefix) :]: array for name, array in fields.items() if name.startswith(prefix)}
