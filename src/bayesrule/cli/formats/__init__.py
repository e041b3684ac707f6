"""The files that the command line reads and writes."""

import errno
import os
from collections.abc import Callable
from pathlib import Path

from bayesrule.cli.formats.source import Source
from bayesrule.cli.options import Dialect


def open_source(path: Path, dialect: Dialect, is_header: Callable[[list[str]], bool]) -> Source:
    """A reader for the file's suffix. ``is_header`` tells a CSV's header from titles above it."""
    if not path.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    if not path.is_file():
        raise ValueError(f"{path} is not a regular file: save the rows to one first")
    suffix = format_of(path)
    if suffix == "parquet":
        from bayesrule.cli.formats.parquet import ParquetSource

        return ParquetSource(path, dialect)
    if suffix == "arff":
        from bayesrule.cli.formats.arff import ArffSource

        return ArffSource(path, dialect)
    from bayesrule.cli.formats.delimited import DelimitedSource

    return DelimitedSource(path, dialect, is_header)


def format_of(path: Path) -> str:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix[1:]
    if suffix in ("xls", "xlsx", "ods", "json", "jsonl", "feather", "zip", "npz"):
        raise ValueError(f"{path}: tables are CSV, TSV, Parquet or ARFF files, not .{suffix}")
    return "parquet" if suffix in ("pq", "parq") else suffix
