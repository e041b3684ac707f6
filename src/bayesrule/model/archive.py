"""The container of a model file: an uncompressed ZIP archive of .npy arrays."""

import math
import os
import re
import zipfile
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np

from bayesrule.kernels.types import Array
from bayesrule.model.atomic import replacing
from bayesrule.model.checks.fields import Fields, field_error

FORMAT_VERSION = 1

_DAMAGED = "the file is truncated or damaged"
_END_RECORD_SIZE = 22
_NPY_START = b"\x93NUMPY\x01\x00"
_NPY_HEADER = re.compile(
    rb"\{'descr': (?P<type>.*), 'fortran_order': (?P<fortran>True|False), "
    rb"'shape': \((?P<shape>(?:\d{1,20}(?!\d)(?:, ?)?){0,32})\), \}[ \n]*"
)
_NPY_TYPE = re.compile(rb"'(<f[48]|\|[iu]1|<[iu][248])'")


def write_archive(path: str | os.PathLike[str], arrays: Mapping[str, Array]) -> None:
    """Replace the file atomically. The same arrays always give the same bytes."""
    members: dict[str, Any] = {"format_version": np.array(FORMAT_VERSION, np.int64)}
    for name, array in arrays.items():
        members[name] = np.asarray(array, array.dtype.newbyteorder("<"), order="C")
    with replacing(path) as file:
        np.savez(file, **members)


def read_archive(file: BinaryIO) -> dict[str, Array]:
    """All the arrays, after checking the structure, the CRCs and the version."""
    members = _read_members(file)
    _check_version(members)
    arrays = {}
    for member in list(members):
        if not member.endswith(".npy"):
            raise ValueError("the file holds something that is not a .npy array")
        name = member.removesuffix(".npy")
        arrays[name] = _read_npy(name, members.pop(member))
    return arrays


def _read_members(file: BinaryIO) -> dict[str, bytes]:
    if file.read(4) != b"PK\3\4":
        raise ValueError("not a bayesrule model file: it is no ZIP archive")
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - _END_RECORD_SIZE, 0))
    end = file.read()
    try:
        with zipfile.ZipFile(file) as archive:
            _check_directory(archive.infolist(), end, size)
            return {entry.filename: archive.read(entry) for entry in archive.infolist()}
    except (zipfile.BadZipFile, EOFError, NotImplementedError, UnicodeError) as error:
        raise ValueError(f"{_DAMAGED} ({error})") from None


def _check_directory(entries: list[zipfile.ZipInfo], end: bytes, size: int) -> None:
    """What zipfile would overlook: members that are lost, repeated, expand or overlap."""
    if any(entry.compress_type != zipfile.ZIP_STORED or entry.flag_bits & 1 for entry in entries):
        raise ValueError("the file is compressed or encrypted: use it as `save` wrote it")
    count = int.from_bytes(end[10:12], "little")
    if not end.startswith(b"PK\5\6") or count not in (len(entries), 0xFFFF):
        raise ValueError(_DAMAGED)
    position, seen = 0, set()
    for entry in entries:
        stop = entry.header_offset + entry.file_size
        if entry.file_size != entry.compress_size or entry.header_offset < position or stop > size:
            raise ValueError(_DAMAGED)
        if entry.filename in seen:
            raise field_error(entry.filename.removesuffix(".npy"), "appears twice")
        position = stop
        seen.add(entry.filename)


def _check_version(members: Mapping[str, bytes]) -> None:
    """Comes first, because a later format may hold what the other checks would call damage."""
    name = "format_version"
    if f"{name}.npy" not in members:
        raise ValueError(f"not a bayesrule model file: it has no {name}")
    fields = Fields({name: _read_npy(name, members[f"{name}.npy"])})
    version = int(fields.indices(name, ()))
    fields.require(version > 0, name, "is not positive")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"the file has format version {version} and this release reads up to "
            f"{FORMAT_VERSION}: upgrade bayesrule"
        )


def _read_npy(name: str, content: bytes) -> Array:
    """Stricter than NumPy, which evaluates the header and allocates whatever shape it names."""
    start = 10 + int.from_bytes(content[8:10], "little")
    header = _NPY_HEADER.fullmatch(content, 10, start)
    if not content.startswith(_NPY_START) or header is None or start > len(content):
        raise field_error(name, "has a malformed header")
    if not _NPY_TYPE.fullmatch(header["type"]):
        raise field_error(name, "is not of a little-endian integer or real type")
    if header["fortran"] == b"True":
        raise field_error(name, "is not in C order")
    dtype = np.dtype(header["type"][1:-1].decode())
    shape = [int(length) for length in re.findall(rb"\d+", header["shape"])]
    if math.prod(filter(None, shape)) * dtype.itemsize >= 2**63:
        raise field_error(name, "is too large")
    if math.prod(shape) * dtype.itemsize != len(content) - start:
        raise field_error(name, "does not match its shape")
    return np.frombuffer(content, dtype, offset=start).reshape(shape).copy()
