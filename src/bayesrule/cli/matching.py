"""Reading a file's columns by the types that a model gives them."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesrule.cli import cells
from bayesrule.cli.console import counted, listed, note
from bayesrule.cli.formats import open_source
from bayesrule.cli.formats.source import Chunk
from bayesrule.cli.options import Dialect
from bayesrule.columns.categories import is_text, positions
from bayesrule.columns.column import Column, Dictionary, as_text
from bayesrule.columns.frames import library_of
from bayesrule.columns.schema import Schema
from bayesrule.columns.table import Table
from bayesrule.kernels.types import Array

_EXAMPLES = 3


class Unseen(NamedTuple):
    """The cells of a column whose categories the model does not know."""

    n_cells: int = 0
    examples: tuple[str, ...] = ()


class MatchedFile:
    """A model without column names takes the file's columns in order, but for ``others``."""

    def __init__(
        self, schema: Schema, path: Path, dialect: Dialect, others: Collection[str]
    ) -> None:
        self._schema = schema
        wanted = {name.strip() for name in schema.names or ()}
        self.source = source = open_source(
            path, dialect, lambda row: wanted <= {*row} if wanted else all(row)
        )
        self.features = [*(schema.names or (name for name in source.names if name not in others))]
        if len(self.features) != schema.n_columns:
            raise source.error(
                f"the model has {schema.n_columns} columns without names, so the file must have "
                f"just those, in order, but has {len(self.features)}: {listed(self.features)}"
            )
        source.require(self.features)
        # With no other column, a row of empty cells may be a record, and answers match by position.
        source.skips_empty_rows = sum(map(bool, source.names)) > len(self.features)
        if schema.names is None and any("." in name and _is_number(name) for name in self.features):
            raise source.error("its first row holds numbers: put a header of names above them")
        self._coders = {
            name: Coder(categories)
            for name, categories in zip(self.features, schema.categories, strict=True)
            if categories is not None
        }
        self._unseen: dict[str, Unseen] = {}

    def read(self, chunk: Chunk) -> tuple[Table, dict[str, Unseen]]:
        """It may run on any thread."""
        columns: list[Column] = []
        unseen: dict[str, Unseen] = {}
        for name in self.features:
            if name in self._coders:
                encoded = cells.read_categories(self.source, chunk, name, [""])
                column, unseen[name] = self._coders[name].read(encoded, self.source.dialect)
                columns.append(column)
            else:
                columns.append(_as_column(cells.read_numbers(self.source, chunk, name)))
        table = Table(chunk.batch.num_rows, len(columns), self._schema.names, columns.__getitem__)
        return table, unseen

    def count(self, unseen: dict[str, Unseen]) -> None:
        for name, new in unseen.items():
            if new.n_cells:
                old = self._unseen.get(name, Unseen())
                examples = tuple(dict.fromkeys(old.examples + new.examples))[:_EXAMPLES]
                self._unseen[name] = Unseen(old.n_cells + new.n_cells, examples)

    def report(self) -> None:
        if self.source.empty_rows:
            note(f"skipped {counted(self.source.empty_rows, 'empty row')}")
        for name, (n_cells, examples) in self._unseen.items():
            note(
                f"column {name!r}: {counted(n_cells, 'cell')} with a category unseen in training, "
                f"such as {listed([*examples])}, taken as missing"
            )


class Coder:
    """Finds cells among a model's categories or classes, which may be text, numbers or booleans."""

    def __init__(self, categories: Array) -> None:
        self._categories = categories
        texts = pa.array([*map(as_text, categories.tolist())], pa.string())
        self._texts = cells.uniform(pc.utf8_trim_whitespace(texts))

    def read(self, column: pa.DictionaryArray, dialect: Dialect) -> tuple[Dictionary, Unseen]:
        """A category of the model is never a gap, even if it is called "NA"."""
        values, indices = (
            column.dictionary,
            column.indices.cast(pa.int32()).fill_null(-1).to_numpy(),
        )
        if cells.is_text(values):
            codes, is_gap = self._find_text(values, dialect), cells.trimmed(values, dialect.gaps)
        else:
            codes, is_gap = positions(np.array(values.to_pylist()), self._categories), values
        strange = (codes < 0) & ~np.asarray(is_gap.is_null(nan_is_null=True))
        unseen = Unseen()
        if strange.any():
            counts = np.bincount(indices + 1, minlength=len(values) + 1)[1:] * strange
            examples = values.take(np.flatnonzero(counts)[:_EXAMPLES]).to_pylist()
            unseen = Unseen(int(counts.sum()), tuple(map(as_text, examples)))
        return Dictionary(np.append(codes, np.int32(-1))[indices], self._categories), unseen

    def _find_text(self, values: pa.Array, dialect: Dialect) -> Array:
        if is_text(self._categories):
            return np.asarray(pc.index_in(cells.uniform(values), self._texts).fill_null(-1))
        for word, digit in (("false", "0"), ("true", "1")):
            values = pc.if_else(pc.equal(pc.ascii_lower(values), word), digit, values)
        exact = np.asarray(pc.index_in(values, self._texts).fill_null(-1))
        numbers = np.asarray(cells.numbers_among(values, dialect.mark))
        if self._categories.dtype == np.float32:
            numbers = numbers.astype(np.float32)
        return np.where(exact >= 0, exact, positions(numbers, self._categories))


def _is_number(text: str) -> bool:
    return bool(cells.numbers_among(pa.array([text]), ".").null_count == 0)


def _as_column(array: pa.Array) -> Column:
    arrow = library_of(array)
    assert arrow is not None
    return arrow.read(array)
