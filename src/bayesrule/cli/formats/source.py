"""What every reader gives: a header, and the rows in order, a chunk at a time."""

import io
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import pyarrow as pa

from bayesrule.cli.console import listed, progress
from bayesrule.cli.options import Dialect

CHUNK_CELLS = 2**20
_MOST_RESULT_CELLS = 2**20


class Declared(Enum):
    """What a file says of a column's type."""

    NOTHING = auto()
    NUMBERS = auto()
    CATEGORIES = auto()
    TEXT = auto()  # which may be numbers that another program failed to read


class Chunk(NamedTuple):
    first: int  # The number of its first row. Rows count from 1, without the empty ones.
    batch: pa.RecordBatch


def narrowed(chunks: Iterator[Chunk], cells_per_row: int) -> Iterator[Chunk]:
    """Chunks short enough that so many results for each row take bounded memory."""
    n_rows = _MOST_RESULT_CELLS // cells_per_row + 1
    for first, batch in chunks:
        for start in range(0, max(batch.num_rows, 1), n_rows):
            yield Chunk(first + start, batch.slice(start, n_rows))


class Source:
    """A subclass reads the header when it is made, and supplies ``_batches``."""

    names: list[str]
    header_advice = ""

    def __init__(self, path: Path, dialect: Dialect) -> None:
        self.path, self.dialect = path, dialect
        self.skips_empty_rows, self.empty_rows = True, 0
        self.verbatim: Collection[str] = ()  # Other text may come dictionary-encoded.

    def declared(self, name: str) -> Declared:
        return Declared.NOTHING

    def require_closed_quotes(self, name: str, cells: pa.Array) -> None:
        """Raise if one of the cells is really several rows."""

    def _batches(self, positions: list[int]) -> Iterator[tuple[pa.RecordBatch, float]]:
        """Those columns, and the share of the file read so far."""
        raise NotImplementedError

    def chunks(self, names: Sequence[str], activity: str = "Reading") -> Iterator[Chunk]:
        """One pass over the named columns. A file without rows gives one empty chunk."""
        names, first = [*dict.fromkeys(names)], 1
        positions = self.require(names)
        with self._explaining(), progress(activity) as show:
            for batch, share in self._batches(positions):
                if batch.num_rows:
                    yield Chunk(first, batch.rename_columns(names))
                first += batch.num_rows
                show(share)
        if first == 1:
            yield Chunk(1, pa.record_batch([pa.array([], self._type(j)) for j in positions], names))

    def require(self, names: Sequence[str]) -> list[int]:
        """The position of each name in the header."""
        places: dict[str, list[int]] = {}
        for j, name in enumerate(self.names):
            places.setdefault(name, []).append(j)
        found = [places.get(name) or places.get(name.strip(), []) for name in names]
        if absent := [name for name, own in zip(names, found, strict=True) if not own]:
            raise self.error(
                f"there is no column {listed(absent)}. "
                f"The header that was read is: {listed(self.names, 40)}{self.header_advice}"
            )
        if repeated := [name for name, own in zip(names, found, strict=True) if len(own) > 1]:
            raise self.error(f"more than one column is named {listed(repeated)}")
        return [own[0] for own in found]

    def error(self, problem: str) -> ValueError:
        return ValueError(f"{self.path}: {problem}")

    def _type(self, position: int) -> pa.DataType:
        return pa.string()

    @contextmanager
    def _bytes(self) -> Iterator[tuple[Any, Any]]:
        """The decompressed stream, and the file under it."""
        file = pa.OSFile(bytes(self.path))
        is_gzip = self.path.suffix.lower() == ".gz"
        yield pa.input_stream(file, "gzip" if is_gzip else None), file

    @contextmanager
    def _text(self) -> Iterator[tuple[TextIO, Any]]:
        with (
            self._explaining(),
            self._bytes() as (stream, file),
            io.TextIOWrapper(stream, self.dialect.encoding, newline="") as text,
        ):
            yield text, file

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Puts the file's name on the errors of the libraries."""
        try:
            yield
        except (UnicodeError, pa.ArrowException, OSError) as error:
            if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
                raise self.error(
                    f"it is not {self.dialect.encoding} text. "
                    "Name its encoding, such as --encoding cp1252, gbk or utf-16"
                ) from None
            raise self.error(str(error)) from None
