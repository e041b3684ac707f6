"""From the cells of a file to numbers, categories and labels."""

from collections.abc import Collection
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from bayesrule.cli.console import listed
from bayesrule.cli.formats.source import Chunk, Source

_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)$"
# Digits with marks that only a person or a spreadsheet would put there.
FORMATTED = r"^[(+\-\x{2212}]?\p{Sc}? ?-?[.,]?\p{Nd}[\p{Nd}.,'\p{Zs}]*([eE][+-]?\d+)?\p{Sc}?[%)-]?$"
_TO_REAL, _LONG = pc.CastOptions(pa.float64()), 4096
_LABEL_GAPS = ("", "?")


def is_text(column: pa.Array) -> bool:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    types = pa.types
    return bool(types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind))


def trimmed(text: pa.Array, gaps: Collection[str]) -> pa.Array:
    """Without the spaces around each cell, and with nulls for the gaps."""
    text = pc.utf8_trim_whitespace(text.cast(pa.string()))
    return pc.if_else(pc.is_in(text, pa.array(gaps, pa.string())), None, text)


def uniform(text: pa.Array) -> pa.Array:
    """One spelling for what looks the same: composed accents, and ordinary spaces."""
    if not pc.string_is_ascii(text).false_count:
        return text
    return pc.replace_substring(pc.utf8_normalize(text, "NFC"), "\xa0", " ")


def plain_numbers(text: pa.Array, decimal: str) -> pa.Array | None:
    """The quick way: float64, or None unless each cell is a bare number or null."""
    if decimal != ".":
        if pc.match_substring(text, ".").true_count:
            return None
        text = pc.replace_substring(text, decimal, ".")
    with suppress(pa.ArrowInvalid):
        if len(text) > _LONG:  # Arrow goes on after a failure, and slowly.
            pc.call_function("cast", [text[:64]], _TO_REAL)
        return pc.call_function("cast", [text], _TO_REAL)
    return None


def numbers_among(text: pa.Array, decimal: str) -> pa.Array:
    """Trimmed text as float64, with nulls for whatever is no number."""
    text = pc.replace_substring(text, "\u2212", "-")
    if decimal != ".":
        text = pc.replace_substring(pc.replace_substring(text, ".", "?"), decimal, ".")
    return pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None).cast(pa.float64())


def read_numbers(source: Source, chunk: Chunk, name: str, advice: str = "") -> pa.Array:
    """A column of numbers. Any other cell is an error, whose message ends in ``advice``."""
    column, dialect = chunk.batch.column(name), source.dialect
    if not is_text(column):
        return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    column = column if column.type == pa.string() else column.cast(pa.string())
    # A gap such as -999 would pass for a number.
    if not dialect.missing and (numbers := plain_numbers(column, dialect.mark)) is not None:
        return numbers
    text = trimmed(column, dialect.gaps)
    if (numbers := plain_numbers(text, dialect.mark)) is not None:
        return numbers
    numbers = numbers_among(text, dialect.mark)
    if numbers.null_count > text.null_count:
        row = pc.index(pc.and_(numbers.is_null(), text.is_valid()), True).as_py()
        raise not_a_number(source, name, chunk.first + row, text[row].as_py(), advice)
    return numbers


def not_a_number(source: Source, name: str, row: int, cell: str, advice: str) -> ValueError:
    other = "," if source.dialect.mark == "." else "."
    remedy = f"Mend it, or give --missing {listed([cell])} if it marks a gap"
    if pc.match_substring_regex(pa.array([cell]), FORMATTED).true_count:
        remedy = "Write plain digits, without thousands separators, units or brackets"
        if cell.count(other) == 1 and source.dialect.mark not in cell:
            mark = "comma" if other == "," else "point"
            remedy = f"If that is a decimal {mark}, give --decimal '{other}'"
            remedy += "; if it separates thousands, take it out"
    return source.error(
        f"column {name!r} holds numbers, but row {row:,} has {listed([cell])}. {remedy}{advice}"
    )


def read_categories(
    source: Source, chunk: Chunk, name: str, gaps: Collection[str], as_written: bool = False
) -> pa.Array:
    """A dictionary array. Text is cleaned once for each distinct cell."""
    column = chunk.batch.column(name)
    encoded = column.dictionary_encode()
    if not is_text(column):
        return encoded
    text = trimmed(encoded.dictionary, gaps)
    source.require_closed_quotes(name, text)
    distinct = (text if as_written else uniform(text)).dictionary_encode()
    indices = distinct.indices.take(encoded.indices)
    return pa.DictionaryArray.from_arrays(indices, distinct.dictionary, safe=False)


def read_labels(source: Source, chunk: Chunk, name: str) -> pa.Array:
    """Labels stay as written, so "NA" is a class unless the user calls it a gap."""
    column = chunk.batch.column(name)
    if is_text(column):
        gaps = (*_LABEL_GAPS, *(source.dialect.missing or ()))
        return read_categories(source, chunk, name, gaps, as_written=True)
    return pc.if_else(column.is_null(nan_is_null=True), None, column)


def require_finite(source: Source, first_row: int, columns: dict[str, pa.Array]) -> None:
    """The library makes the same check, but cannot count rows as the file does."""
    for name, column in columns.items():
        if pa.types.is_floating(column.type) and (infinite := pc.is_inf(column)).true_count:
            row = first_row + pc.index(infinite, True).as_py()
            raise source.error(
                f"column {name!r} is infinite in row {row:,}: mend or empty that cell"
            )
