"""Weka's ARFF files, dense or sparse, with numeric, nominal, string and date attributes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from bayesrule.cli.console import counted, listed
from bayesrule.cli.formats.source import CHUNK_CELLS, Declared, Source
from bayesrule.cli.options import Dialect

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"""{_QUOTED}|%.*|[{{}},]|[^\s,{{}}%'"][^\s,{{}}%]*|\S""")
_NOT_PLAIN = re.compile(r"""['"%{}\s]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


@dataclass(frozen=True)
class _Attribute:
    is_numeric: bool
    values: frozenset[str | None] | None = None  # of a nominal attribute, and None for a gap
    omitted: str = "0"  # what a sparse row leaves out


class ArffSource(Source):
    def __init__(self, path: Path, dialect: Dialect) -> None:
        # The format fixes its decimal mark, and `?` is read as a gap here.
        super().__init__(path, Dialect(encoding=dialect.encoding, missing=dialect.missing or []))
        self.names, self._attributes = [], list[_Attribute]()
        with self._text() as (text, _):
            for number, line in _lines(text):
                keyword, *tokens = self._tokens(line, number)
                if keyword.lower() == "@data" and self.names:
                    self._data_line = number
                    break
                if keyword.lower() == "@attribute" and len(tokens) >= 2:
                    self.names.append(_unquoted(tokens[0]))
                    self._attributes.append(self._attribute(tokens[1:], number))
                elif keyword.lower() != "@relation":
                    raise self.error(
                        f"line {number} should be '@attribute NAME TYPE', not {listed([line])}"
                    )
            else:
                raise self.error("it has no @data line")
        self._by_name = dict(zip(self.names, self._attributes, strict=True))

    def declared(self, name: str) -> Declared:
        return Declared.NUMBERS if self._by_name[name].is_numeric else Declared.CATEGORIES

    def _attribute(self, tokens: list[str], number: int) -> _Attribute:
        if tokens[0] == "{" and tokens[-1] == "}":
            values = [_unquoted(token) for token in tokens[1:-1] if token != ","]
            return _Attribute(False, frozenset([*values, None]), values[0] if values else "")
        kind = tokens[0].lower().partition("[")[0]  # Some files give a range: integer [1,10].
        if kind in ("numeric", "real", "integer"):
            return _Attribute(True)
        if kind in ("string", "date"):
            return _Attribute(False, omitted="")
        raise self.error(
            f"line {number} has the type {listed([' '.join(tokens)])}, "
            "which is not numeric, real, integer, string, date or {a list of values}"
        )

    def _batches(self, positions: list[int]) -> Iterator[tuple[pa.RecordBatch, float]]:
        size = max(CHUNK_CELLS // len(self.names), 1)
        with self._text() as (text, file):
            lines = (each for each in _lines(text) if each[0] > self._data_line)
            while block := [*islice(lines, size)]:
                columns = [*zip(*(self._row(line, n) for n, line in block), strict=True)]
                for j in positions:
                    self._require_declared(j, columns[j], block)
                arrays = [pa.array(columns[j], pa.string()) for j in positions]
                yield pa.record_batch(arrays, [*map(str, positions)]), file.tell() / file.size()

    def _row(self, line: str, number: int) -> list[str | None]:
        if not _NOT_PLAIN.search(line):
            cells = [None if cell == "?" else cell for cell in line.split(",") if cell]
        else:
            tokens = [token for token in self._tokens(line, number) if token != ","]
            if "{" in tokens[1:]:
                raise self.error(f"line {number} has a weight in braces, which cannot be read")
            if tokens[:1] == ["{"]:
                return self._sparse_row(tokens, number)
            cells = [*map(_cell, tokens)]
        if len(cells) != len(self.names):
            raise self.error(
                f"line {number} has {counted(len(cells), 'value')} for "
                f"{counted(len(self.names), 'attribute')}. A gap is written ?, "
                "and a value with spaces or commas in quotes"
            )
        return cells

    def _sparse_row(self, tokens: list[str], number: int) -> list[str | None]:
        cells: list[str | None] = [attribute.omitted for attribute in self._attributes]
        indices, values = tokens[1:-1:2], tokens[2:-1:2]
        are_indices = all(index.isdecimal() and int(index) < len(cells) for index in indices)
        if tokens[-1] != "}" or len(set(indices)) != len(values) or not are_indices:
            raise self.error(
                f"line {number} should be {{INDEX VALUE, ...}}, "
                f"with distinct indices below {len(cells)}"
            )
        for index, value in zip(indices, values, strict=True):
            cells[int(index)] = _cell(value)
        return cells

    def _require_declared(
        self, j: int, cells: tuple[str | None, ...], block: list[tuple[int, str]]
    ) -> None:
        values = self._attributes[j].values
        if values is not None and not values.issuperset(cells):
            row = next(i for i, cell in enumerate(cells) if cell not in values)
            raise self.error(
                f"line {block[row][0]} has {cells[row]!r}, "
                f"which the header does not list for {self.names[j]!r}"
            )

    def _tokens(self, line: str, number: int) -> list[str]:
        tokens = []
        for match in _TOKEN.finditer(line):
            if match[0] in ("'", '"'):
                raise self.error(f"line {number} leaves a quote open")
            if match[0][0] != "%":
                tokens.append(match[0])
        return tokens


def _lines(text: TextIO) -> Iterator[tuple[int, str]]:
    """Those that are neither blank nor comments, with their numbers."""
    for number, line in enumerate(text, 1):
        if (line := line.removeprefix("\ufeff").strip()) and line[0] != "%":
            yield number, line


def _cell(token: str) -> str | None:
    return None if token == "?" else _unquoted(token)


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])
