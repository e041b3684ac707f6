"""The model file: the arrays that hosts run, and beside them the estimator that made them."""

import json
import os
from collections.abc import Mapping
from typing import Any, BinaryIO, NamedTuple

from bayesrule.kernels.fields import text_field
from bayesrule.kernels.types import Array
from bayesrule.model.archive import read_archive, write_archive
from bayesrule.model.checks.fields import Fields, field_error
from bayesrule.model.checks.model import check_model
from bayesrule.model.fitted import Fitted
from bayesrule.model.model import Model
from bayesrule.model.records import class_named
from bayesrule.model.tree import TreeReader, TreeWriter, same_values

_TREE = "estimator"
# Models may share arrays, but each is built from a copy. This bounds those copies.
_MOST_COPIES = 16
_FOR_SCORING = ("Fitted", "Model", "Policy", "Schema", "terms/")
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError)


def save_estimator(estimator: Any, path: str | os.PathLike[str]) -> None:
    """Replace the file atomically. An estimator that cannot be saved leaves it alone."""
    # A shallow copy keeps a refit on another thread from mixing two models.
    frozen = object.__new__(type(estimator))
    vars(frozen).update(vars(estimator))
    arrays = _host_arrays(frozen._state)
    tree = TreeWriter(arrays).write(frozen, _TREE)
    arrays[_TREE] = text_field(json.dumps(tree, separators=(",", ":")))
    write_archive(path, arrays)


def read_estimator(file: BinaryIO) -> Any:
    """Raises ValueError unless the file is whole and consistent."""
    return _read(file, whole=True)


def read_classifier_model(file: BinaryIO) -> tuple[Model, str | None]:
    """The model and the target, with no estimator and so no slow import of scikit-learn."""
    name, fields = _read(file, whole=False)
    if "rule" not in fields:
        raise ValueError(f"it holds a {name}, which is not a classifier")
    fitted: Fitted[Any] = fields["fitted"]
    if fitted.model is None:
        raise ValueError(f"its batches give no model yet: {fitted.problem}")
    return fitted.model, fitted.target


def _read(file: BinaryIO, whole: bool) -> Any:
    arrays = read_archive(file)
    if "problem" not in arrays:
        check_model(arrays)
    fields = Fields(arrays)
    try:
        tree = json.loads(fields.text(_TREE))
        root = TreeReader(fields, _RecordBuilder(arrays, whole)).read(tree)
        _require_same_model(arrays, _host_arrays(root._state if whole else root.fields["fitted"]))
    except (*_MALFORMED, json.JSONDecodeError) as error:
        raise field_error(_TREE, f"is damaged, or from a later release ({error!r})") from error
    return root


def _host_arrays(fitted: Fitted[Any]) -> dict[str, Array]:
    if fitted.model is None:
        return {"problem": text_field(str(fitted.problem))}
    return fitted.model.to_arrays()


def _require_same_model(stored: Mapping[str, Array], rebuilt: Mapping[str, Array]) -> None:
    """Python runs what the tree gave, and a host runs the arrays. They must not differ."""
    own = {name for name in stored if name.partition("/")[0] not in (_TREE, "format_version")}
    for name in sorted(own | rebuilt.keys()):
        if (
            name not in stored
            or name not in rebuilt
            or not same_values(stored[name], rebuilt[name])
        ):
            raise field_error(name, "does not match the saved estimator")


class _Unbuilt(NamedTuple):
    name: str
    fields: dict[str, Any]


class _RecordBuilder:
    """Unless ``whole``, it builds only the records that scoring needs."""

    def __init__(self, arrays: Mapping[str, Array], whole: bool) -> None:
        self._whole = whole
        self._bytes_left = _MOST_COPIES * sum(array.nbytes for array in arrays.values())

    def __call__(self, name: str, fields: dict[str, Any]) -> Any:
        if not (self._whole or name.startswith(_FOR_SCORING)):
            return _Unbuilt(name, fields)
        cls = class_named(name)
        if cls is Model:
            unbuilt = object.__new__(Model)
            vars(unbuilt).update(fields)
            self._check(unbuilt.to_arrays())
        if not hasattr(cls, "get_params"):
            return cls(**fields)
        fitted = fields.pop("fitted")
        estimator = cls(**fields)
        if fitted is not None:
            estimator._fitted = fitted
        return estimator

    def _check(self, arrays: Mapping[str, Array]) -> None:
        self._bytes_left -= sum(array.nbytes for array in arrays.values())
        if self._bytes_left < 0:
            raise field_error(_TREE, "describes models far larger than the file")
        check_model(arrays)
