"""Checks of constructor parameters, with one wording for their errors."""

import math
import numbers
from collections.abc import Collection
from typing import Any


def require_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not isinstance(value, str | bool | None) or value not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}, not {value!r}")


def require_number(name: str, value: Any, least: float = 0, *, strictly: bool = False) -> None:
    is_number = isinstance(value, numbers.Real) and math.isfinite(value)
    if not is_number or value < least or (strictly and value == least):
        bound = f"above {least}" if strictly else f"of at least {least}"
        raise ValueError(f"{name} must be a finite number {bound}, not {value!r}")


def require_integer(name: str, value: Any, least: int = 1) -> None:
    if not isinstance(value, numbers.Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}")
