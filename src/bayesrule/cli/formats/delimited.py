"""CSV and TSV files. PyArrow reads every cell as text, and DuckDB finds the separator."""

import csv
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bayesrule.cli.console import counted, listed
from bayesrule.cli.formats.source import Source
from bayesrule.cli.options import Dialect

_HEAD_LINES = 200
_LONGEST_LINE = 2**22
_BLOCK_BYTES = 2**22

_SNIFF = """SELECT Delimiter FROM sniff_csv(
    ?, all_varchar = true, quote = '"', escape = '"', comment = '',
    strict_mode = false, null_padding = true)"""


class DelimitedSource(Source):
    header_advice = (
        ". If that is wrong, give --separator, --skip-rows or --encoding, "
        "or see if a quote is left open"
    )

    def __init__(
        self, path: Path, dialect: Dialect, is_header: Callable[[list[str]], bool]
    ) -> None:
        super().__init__(path, dialect)
        lines = self._head()
        self._separator = dialect.separator or self._find_separator(lines)
        reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=True)
        rows: list[tuple[list[str], int]] = []
        with suppress(csv.Error):  # The full read reports a bad row, with its number.
            rows += (([cell.strip() for cell in cells], reader.line_num) for cells in reader)
        rows = [row for row in rows if any(row[0])]
        if not rows:
            raise self.error("it has no header, and no rows")
        if dialect.skip_rows is None:
            # Where no row will do, the likeliest one is what the error should show.
            rows.sort(key=lambda row: (not is_header(row[0]), sum(map(bool, row[0])) < 2))
        self.names, header_end = rows[0]
        self._skipped_lines = (dialect.skip_rows or 0) + header_end
        self._has_rows = any(line.strip() for line in lines[header_end:]) or (
            len(lines) == _HEAD_LINES
        )

    def require_closed_quotes(self, name: str, cells: pa.Array) -> None:
        for cell in cells.filter(pc.match_substring_regex(cells, "[\r\n]")).to_pylist():
            if cell.splitlines()[1].count(self._separator) == len(self.names) - 1:
                raise self.error(
                    f"a quote is left open in column {name!r}, so that one cell holds "
                    f"the rows after it: {listed([cell])}"
                )

    def _head(self) -> list[str]:
        skipped = self.dialect.skip_rows or 0
        with self._text() as (text, _):
            every = iter(lambda: text.readline(_LONGEST_LINE), "")
            lines = [*islice(every, skipped, skipped + _HEAD_LINES)]
        if any(len(line) == _LONGEST_LINE for line in lines):
            raise self.error(f"it has a line of more than {_LONGEST_LINE:,} characters")
        return [line.removeprefix("\ufeff") for line in lines]

    def _find_separator(self, lines: list[str]) -> str:
        """DuckDB sees only a copy of the first lines, so it needs no pattern and no extension."""
        sample = "".join(line.rstrip("\r\n") + "\n" for line in lines if line.strip())
        if not sample:
            return ","
        config: dict[str, Any] = {"autoinstall_known_extensions": False, "threads": 1}
        with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=config) as database:
            copy = Path(folder, "head.csv")
            copy.write_text(sample, "utf-8", newline="")
            try:
                return str(database.execute(_SNIFF, [str(copy)]).fetchall()[0][0])
            except duckdb.Error:
                raise self.error(
                    f"no separator fits its first lines, which begin {listed([sample])}. "
                    "Give --separator, and --skip-rows or --encoding if need be"
                ) from None

    def _batches(self, positions: list[int]) -> Iterator[tuple[pa.RecordBatch, float]]:
        if not self._has_rows:
            return
        keys, ragged = [*map(str, range(len(self.names)))], []

        def on_ragged(row: Any) -> str:
            if not row.text.replace(self._separator, "").strip():
                return "skip"
            ragged.append(row)
            return "error"

        reading = pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=_BLOCK_BYTES,
            skip_rows=self._skipped_lines,
            column_names=keys,
            encoding=self.dialect.encoding,
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self._separator, newlines_in_values=True, invalid_row_handler=on_ragged
        )
        as_text = pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(keys, pa.string()),
            null_values=["", " "],
            strings_can_be_null=True,
        )
        self.empty_rows = 0
        with self._bytes() as (stream, file):
            try:
                for batch in pyarrow.csv.open_csv(stream, reading, parsing, as_text):
                    filled = self._without_empty_rows(batch).select(positions)
                    yield filled, file.tell() / file.size()
            except pa.ArrowInvalid as error:
                if ragged:
                    raise self._ragged(ragged[0]) from None
                if "straddl" in str(error):
                    raise self.error(
                        f"a row is longer than {_BLOCK_BYTES:,} bytes: is a quote left open?"
                    ) from None
                raise

    def _without_empty_rows(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        if not self.skips_empty_rows or any(column.null_count == 0 for column in batch.columns):
            return batch
        filled = batch.column(0).is_valid()
        for column in batch.columns[1:]:
            filled = pc.or_(filled, column.is_valid())
        self.empty_rows += filled.false_count
        return batch.filter(filled) if filled.false_count else batch

    def _ragged(self, row: Any) -> ValueError:
        return self.error(
            f"a row has {counted(row.actual_columns, 'cell')} where the header has "
            f"{row.expected_columns}, with {self._separator!r} between cells: "
            f"{listed([row.text])}, near line {row.number:,}. Mend it, or give --separator"
        )
