"""Writing rows as CSV, TSV or Parquet, all or nothing."""

import gzip
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bayesrule.cli.formats import format_of
from bayesrule.model.atomic import replacing

# What a spreadsheet would run, and the exceptions that it takes for plain values.
_FORMULA = r"^[\t\r]|^[\s\x{a0}]*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}]"
_HARMLESS = r"^ *[+-]((\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?)? *$|^ *[=@] *$"
# Any of the usual separators, since a spreadsheet may split at another than ours.
_NEEDS_QUOTES = r'[",;\t\r\n]'
_ROW_GROUP_BYTES = 2**25


def require_writable(output: Path, inputs: Iterable[Path | None]) -> None:
    """Fail before the work, rather than after it."""
    for path in inputs:
        if path is not None and path.exists() and output.exists() and output.samefile(path):
            raise ValueError(f"{output} is an input of this command: write to another file")
    if output.is_dir() or not output.parent.is_dir():
        cause = "it is a folder" if output.is_dir() else "its folder does not exist"
        raise ValueError(f"cannot write to {output}: {cause}")


class RowWriter:
    """``encode`` may run on any thread, and ``write`` takes its results in order."""

    def __init__(self, path: Path | None) -> None:
        self._path, self._format = path, "csv" if path is None else format_of(path)
        self._is_gzip = path is not None and path.suffix.lower() == ".gz"
        if self._format == "arff" or (self._format == "parquet" and self._is_gzip):
            raise ValueError(f"cannot write {path}: name it .csv, .tsv, .csv.gz or .parquet")
        self._separator = "\t" if self._format == "tsv" else ","

    def encode(self, batch: pa.RecordBatch) -> Any:
        return (
            batch if self._format == "parquet" else self._lines(batch.columns, batch.schema.names)
        )

    def write(self, names: list[str], encoded: Iterable[Any]) -> None:
        with ExitStack() as stack:
            file = (
                sys.stdout.buffer
                if self._path is None
                else stack.enter_context(replacing(self._path))
            )
            if self._format == "parquet":
                _write_parquet(file, encoded)
                return
            header = self._lines([pa.array([name]) for name in names], names)
            for i, lines in enumerate(encoded):
                if i == 0:  # Not before, so that a file that fails at once prints nothing.
                    file.write(header)
                file.write(lines)
            file.flush()

    def _lines(self, columns: list[pa.Array], names: list[str]) -> Any:
        """UTF-8 bytes. Compressed pieces may follow one another in a gzip file."""
        cells = [*map(_cells, columns, names)]
        join: Callable[..., pa.Array] = pc.binary_join_element_wise
        cells[-1] = join(cells[-1], "", "\n", null_handling="replace")
        lines = join(*cells, self._separator, null_handling="replace")
        text = lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()] if len(lines) else b""
        return gzip.compress(text, 1, mtime=0) if self._is_gzip else text


def _cells(column: pa.Array, name: str) -> pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _cells(column.dictionary, name).take(column.indices)
    try:
        text = column.cast(pa.string())
    except pa.ArrowException:
        raise ValueError(f"column {name!r} of type {kind} needs Parquet output") from None
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return text
    formulas = pc.match_substring_regex(text, _FORMULA)
    if formulas.true_count:
        formulas = pc.and_not(formulas, pc.match_substring_regex(text, _HARMLESS))
        text = pc.if_else(formulas, pc.binary_join_element_wise("'", text, ""), text)
    awkward = pc.match_substring_regex(text, _NEEDS_QUOTES)
    if awkward.true_count:
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        text = pc.if_else(awkward, quoted, text)
    return text


def _write_parquet(file: BinaryIO, batches: Iterable[pa.RecordBatch]) -> None:
    writer, group = None, []
    with ExitStack() as stack:
        for batch in batches:
            if writer is None:
                # Trying a dictionary on real numbers costs more than all the rest of the writing.
                coded = [each.name for each in batch.schema if not pa.types.is_floating(each.type)]
                writer = stack.enter_context(
                    pq.ParquetWriter(file, batch.schema, use_dictionary=coded)
                )
            group.append(batch)
            if sum(each.nbytes for each in group) >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group = []
        if writer is not None and group:
            writer.write_table(pa.Table.from_batches(group))
