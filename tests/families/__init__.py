"""The estimators that the shared suites cover. Each module here lists some as ``FAMILIES``."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module

import numpy as np
from sklearn.base import clone, is_classifier


@dataclass(frozen=True)
class Family:
    name: str
    prototype: object
    # Shared tests that the model's definition rules out, by name without "test_", and why.
    exempt: dict[str, str] = field(default_factory=dict)
    # Checks of scikit-learn that are expected to fail, and why. None skips check_estimator.
    failing_checks: dict[str, str] | None = field(default_factory=dict)
    # Turns real-valued rows into what the model takes, such as counts. It works cell by cell.
    prepare: Callable = np.asarray
    takes_gaps: bool = True
    most_columns: int = 1000

    def make(self, **parameters):
        return clone(self.prototype).set_params(**parameters)


def all_families():
    modules = [import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__)]
    return [family for module in modules for family in module.FAMILIES]


def classifier_families():
    return [family for family in all_families() if is_classifier(family.prototype)]
