"""An estimator's parameters and fitted state as a JSON tree, whose arrays are stored beside it.

A node is null, a boolean, a finite number, a string, a list, or an object whose "is" names its
kind. Reading one builds only plain values and the classes in ``records``.
"""

import dataclasses
import math
import re
import sys
import zlib
from collections.abc import Callable, KeysView, Mapping, ValuesView
from importlib import import_module
from typing import Any

import numpy as np

from bayesrule.kernels.types import Array
from bayesrule.model.checks.fields import Fields
from bayesrule.model.records import name_of

_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}
_NUMBER_TYPE = re.compile(r"<f[48]|\|[iu]1|<[iu][248]")
_OTHER_TYPE = re.compile(r"\|b1|<f2|<U\d+|\|S\d+|<[Mm]8\[\w+\]")  # stored as their bytes
_BIT_GENERATORS = {"MT19937": np.random.MT19937, "PCG64": np.random.PCG64}
_LARGE = 256  # From this many elements on, equal arrays are stored once.


class TreeWriter:
    """Adds to ``arrays`` those of the tree that are not among them yet."""

    def __init__(self, arrays: dict[str, Array]) -> None:
        self._arrays = arrays
        self._names = {_identity(array): name for name, array in arrays.items()}
        self._records: dict[int, tuple[int, Any]] = {}  # by id: its number, and itself kept alive

    def write(self, value: Any, path: str) -> Any:
        """The node for a value. ``path`` names its arrays."""
        if isinstance(value, np.generic) and value.dtype.kind in "biuf" and value.itemsize <= 8:
            return _node("scalar", type=value.dtype.str, value=self.write(value.item(), path))
        if isinstance(value, float) and not math.isfinite(value):
            return _node("float", value=repr(value))
        if value is None or isinstance(value, int | float | str):
            return value
        if name := name_of(type(value)):
            return self._record(name, value, path)
        if type(value) in (list, range) or isinstance(value, KeysView | ValuesView):
            return self._items(value, path)
        if type(value) in _COLLECTIONS.values():
            items = value if isinstance(value, tuple) else sorted(value, key=repr)
            return _node(type(value).__name__, items=self._items(items, path))
        if isinstance(value, Mapping):
            keys, values = self._items(value, f"{path}/keys"), self._items(value.values(), path)
            return _node("dict", keys=keys, values=values)
        if isinstance(value, bytes):
            return _node("bytes", hex=value.hex())
        return self._from_a_library(value, path)

    def _from_a_library(self, value: Any, path: str) -> Any:
        if isinstance(value, np.random.Generator | np.random.RandomState):
            state = (
                value.bit_generator.state
                if isinstance(value, np.random.Generator)
                else value.get_state(legacy=False)
            )
            if state["bit_generator"] in _BIT_GENERATORS:
                return _node(type(value).__name__, state=self.write(state, path))
        if "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].Series):
            return _node(
                "Series", items=self.write(dict(zip(value.index, value, strict=True)), path)
            )
        if hasattr(value, "__array__"):
            return self._array(np.asarray(value), path)
        raise _unsavable(type(value).__name__, path)

    def _items(self, values: Any, path: str) -> list[Any]:
        return [self.write(value, f"{path}/{i}") for i, value in enumerate(values)]

    def _record(self, name: str, value: Any, path: str) -> Any:
        if id(value) in self._records:
            return _node("same", record=self._records[id(value)][0])
        fields = {key: self.write(each, f"{path}/{key}") for key, each in _fields_of(value).items()}
        self._records[id(value)] = len(self._records), value
        return _node("record", name=name, fields=fields)

    def _array(self, array: Array, path: str) -> Any:
        shape = list(array.shape)
        if array.dtype.kind in "OT":
            return _node("objects", shape=shape, items=self._items(array.flat, path))
        stored = np.asarray(array, array.dtype.newbyteorder("<"), order="C")
        dtype = stored.dtype.str
        if _OTHER_TYPE.fullmatch(dtype):
            stored = stored.reshape(-1).view(np.uint8)
        elif not _NUMBER_TYPE.fullmatch(dtype):
            raise _unsavable(f"array of {array.dtype}", path)
        name = self._names.setdefault(_identity(stored), path)
        if name != path and not same_values(self._arrays[name], stored):  # Two with one CRC.
            name = path
        stored = self._arrays.setdefault(name, stored)
        return _node("array", name=name, type=dtype, shape=shape, crc=_crc(stored))


class TreeReader:
    """``build(name, fields)`` makes each record. A malformed tree may raise any kind of error."""

    def __init__(self, arrays: Fields, build: Callable[[str, dict[str, Any]], Any]) -> None:
        self._arrays, self._build = arrays, build
        self._records: list[Any] = []
        self._checked: dict[tuple[str, str], Array] = {}  # by name and type

    def read(self, node: Any) -> Any:
        match node:
            case list():
                return [self.read(item) for item in node]
            case None | int() | float() | str():
                return node
            case {"is": "float", "value": str(text)}:
                return float(text)
            case {"is": "bytes", "hex": str(text)}:
                return bytes.fromhex(text)
            case {"is": "scalar", "type": "|b1" | "<f2" as dtype, "value": value}:
                return np.dtype(dtype).type(self.read(value))
            case {"is": "scalar", "type": dtype, "value": value} if _NUMBER_TYPE.fullmatch(dtype):
                return np.dtype(dtype).type(self.read(value))
            case {"is": kind, "items": list(items)} if kind in _COLLECTIONS:
                return _COLLECTIONS[kind](self.read(items))
            case {"is": "dict", "keys": list(keys), "values": list(values)}:
                return dict(zip(self.read(keys), self.read(values), strict=True))
            case {"is": "objects", "shape": shape, "items": list(items)}:
                return np.fromiter(self.read(items), object, len(items)).reshape(shape)
            case {"is": "array", "name": name, "type": dtype, "shape": shape, "crc": crc}:
                return self._array(name, dtype, shape, crc)
            case {"is": "record", "name": name, "fields": dict(fields)}:
                arguments = {key: self.read(each) for key, each in fields.items()}
                self._records.append(self._build(name, arguments))
                return self._records[-1]
            case {"is": "same", "record": number}:
                return self._records[number]
            case {"is": "Series", "items": items}:
                return _series(dict(self.read(items)))
            case {"is": "Generator" | "RandomState" as kind, "state": state}:
                return _random_generator(kind, self.read(state))
        raise ValueError(
            f"it holds a value of a kind that this release does not know: {node!r:.80}"
        )

    def _array(self, name: str, dtype: str, shape: list[int], crc: int) -> Array:
        if (name, dtype) not in self._checked:
            is_number = _NUMBER_TYPE.fullmatch(dtype)
            self._arrays.require(is_number or _OTHER_TYPE.fullmatch(dtype), name, "has a bad type")
            stored = self._arrays.array(name, shape=tuple(shape) if is_number else (None,))
            self._arrays.require(_crc(stored) == crc, name, "is not the one that was saved")
            if is_number and not stored.dtype.kind == np.dtype(dtype).kind == "i":
                self._arrays.array(name, dtype)
            self._checked[name, dtype] = (
                stored.astype(dtype, copy=False) if is_number else stored.view(dtype)
            )
        array = self._checked[name, dtype]
        return array if list(array.shape) == shape else array.reshape(shape)


def _node(kind: str, /, **parts: Any) -> dict[str, Any]:
    return {"is": kind, **parts}


def _fields_of(record: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(record):
        return {f.name: getattr(record, f.name) for f in dataclasses.fields(record) if f.init}
    if isinstance(record, tuple):
        return dict(record._asdict())  # type: ignore[attr-defined]
    return {**record.get_params(deep=False), "fitted": getattr(record, "_fitted", None)}


def _crc(array: Array) -> int:
    return zlib.crc32(np.ascontiguousarray(array).data)


def _identity(array: Array) -> Any:
    """A key for finding an array that is already stored. Signed integers match by value."""
    if array.size < _LARGE:
        return id(array)
    widened = array.astype(np.int64, copy=False) if array.dtype.kind == "i" else array
    return widened.dtype, array.shape, _crc(widened)


def same_values(first: Array, second: Array) -> bool:
    """NaN equals NaN, and signed integers match at any width."""
    alike = first.dtype == second.dtype or first.dtype.kind == second.dtype.kind == "i"
    return first is second or (alike and np.array_equal(first, second, equal_nan=True))


def _series(items: dict[Any, Any]) -> Any:
    try:
        return import_module("pandas").Series(items)
    except ImportError:
        return items


def _random_generator(kind: str, state: dict[str, Any]) -> Any:
    bits = _BIT_GENERATORS[state["bit_generator"]]()
    if not 0 <= state["state"].get("pos", 0) <= 624:  # NumPy would read past the key.
        raise ValueError("it holds a random state that is out of range")
    if kind == "Generator":
        bits.state = state
        return np.random.Generator(bits)
    legacy = np.random.RandomState(bits)
    legacy.set_state(state)
    return legacy


def _unsavable(what: str, path: str) -> ValueError:
    where = path.partition("/")[2] or "the estimator"
    return ValueError(
        f"cannot save {where} ({what}): a model file holds only data and bayesrule's own "
        "classes, never code. Use pickle for this model"
    )
