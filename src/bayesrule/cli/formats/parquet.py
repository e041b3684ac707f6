"""Parquet files, whose columns keep their own types."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bayesrule.cli.formats.source import CHUNK_CELLS, Declared, Source
from bayesrule.cli.options import Dialect


class ParquetSource(Source):
    def __init__(self, path: Path, dialect: Dialect) -> None:
        # A null is the only gap, unless the user names others.
        super().__init__(path, Dialect(decimal=dialect.decimal, missing=dialect.missing or []))
        with self._explaining(), self._bytes() as (_, file):
            self._schema = pq.read_schema(file)
        # pandas stores an unnamed index under such a name.
        self.names = [
            "" if name.startswith("__index_level_") else name for name in self._schema.names
        ]

    def declared(self, name: str) -> Declared:
        kind = self._schema.field(name).type
        if pa.types.is_dictionary(kind) or pa.types.is_boolean(kind):
            return Declared.CATEGORIES
        if pa.types.is_temporal(kind) or pa.types.is_nested(kind):
            raise self.error(
                f"column {name!r} is of type {kind}, which is neither numbers nor categories. "
                f"Leave it out with --drop {name!r}"
            )
        numeric = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null
        return Declared.NUMBERS if any(test(kind) for test in numeric) else Declared.TEXT

    def _type(self, position: int) -> pa.DataType:
        return self._schema.field(position).type

    def _batches(self, positions: list[int]) -> Iterator[tuple[pa.RecordBatch, float]]:
        names, done = [self._schema.names[j] for j in positions], 0
        size = min(max(2 * CHUNK_CELLS // len(names), 1024), 2**17)
        coded = [name for name in names if name not in self.verbatim]
        with self._bytes() as (_, file):
            # With a buffer, a row group is not read whole, however large it is.
            buffer_size = max(2**24 // len(names), 2**16)
            reader = pq.ParquetFile(
                file, read_dictionary=coded, buffer_size=buffer_size, pre_buffer=False
            )
            for batch in reader.iter_batches(size, columns=names):
                done += batch.num_rows
                yield batch.select(names), done / max(reader.metadata.num_rows, 1)
