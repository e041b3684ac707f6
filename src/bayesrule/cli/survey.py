"""A first pass over a training file, which types each column from all of its cells."""

from collections.abc import Collection
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from bayesrule.cli import cells
from bayesrule.cli.console import listed, note
from bayesrule.cli.formats.source import Chunk, Declared, Source

_FEW_VALUES = 20  # More distinct numbers than this are measurements, not codes.
_STRAY_SHARE = 0.02  # Words rarer than this among numbers are accidents.
_DIGIT = r"[0-9\x{ff10}-\x{ff19}]"
_PADDED = r"^0\d+$"
_GROUPED = r"^-?[1-9]\d{0,2}\.\d{3}$"
_UNGROUPED = r"^-?\d{1,3}$"
_HUNDREDS = r"^-?[1-9]\d\d$"
_WITH_UNIT = r"^[+-]?\d[\d.,]*\p{Zs}?[\pL°/²³]{1,5}$"


@dataclass
class _Cells:
    """Some of a column's cells: how many, a few of their values, and the first of them."""

    count: int = 0
    values: set[str] = field(default_factory=set)
    first: tuple[int, str] = (0, "")

    @property
    def are_few(self) -> bool:
        return len(self.values) <= _FEW_VALUES

    def add(self, column: pa.DictionaryArray, chosen: pa.Array, first_row: int) -> None:
        if not chosen.true_count:
            return
        rows = chosen.take(column.indices)
        if self.count == 0 and rows.true_count:
            row = pc.index(rows, True).as_py()
            self.first = first_row + row, column[row].as_py()
        self.count += rows.true_count
        if self.are_few:
            self.values.update(column.dictionary.filter(chosen)[: _FEW_VALUES + 1].to_pylist())


class ColumnSurvey:
    def __init__(self, source: Source, name: str) -> None:
        self._source, self._name = source, name
        self._numbers, self._padded, self._others = _Cells(), _Cells(), _Cells()
        self._formatted, self._with_units = _Cells(), _Cells()
        # Whether every number so far fits points that separate thousands: 850, 1.169, 12.040.
        self._may_group = source.dialect.decimal is None
        self._grouped, self._hundreds = _Cells(), _Cells()

    def add(self, chunk: Chunk) -> None:
        dialect, column = self._source.dialect, chunk.batch.column(self._name)
        if not cells.is_text(column):
            return
        is_settled = not (self._numbers.are_few or self._may_group) and column.type == pa.string()
        if is_settled and cells.plain_numbers(column, dialect.mark) is not None:
            self._numbers.count += len(column) - column.null_count
            return
        column = cells.read_categories(self._source, chunk, self._name, dialect.gaps)
        values = column.dictionary
        is_number = cells.numbers_among(values, dialect.mark).is_valid()

        def others_like(pattern: str) -> pa.Array:
            return pc.and_not(pc.match_substring_regex(values, pattern), is_number)

        self._numbers.add(column, is_number, chunk.first)
        self._padded.add(column, pc.match_substring_regex(values, _PADDED), chunk.first)
        self._others.add(column, pc.invert(is_number), chunk.first)
        if self._may_group:
            grouped = pc.match_substring_regex(values, _GROUPED)
            n_fitting = grouped.true_count + pc.match_substring_regex(values, _UNGROUPED).true_count
            self._may_group = n_fitting == is_number.true_count
            self._grouped.add(column, grouped, chunk.first)
            self._hundreds.add(column, pc.match_substring_regex(values, _HUNDREDS), chunk.first)
        if others_like(_DIGIT).true_count:  # The next two patterns are slow to compile.
            self._formatted.add(column, others_like(cells.FORMATTED), chunk.first)
            self._with_units.add(column, others_like(_WITH_UNIT), chunk.first)

    def is_categorical(self, takes_categories: bool) -> bool:
        """In doubt it says what it chose, and where the cells conflict it raises."""
        numbers, others, name = self._numbers, self._others, self._name
        are_codes = self._padded.count > 0 and numbers.are_few and takes_categories
        if others.count == 0:
            self._require_clear_points()
            is_text = self._source.declared(name) is Declared.TEXT and takes_categories
            if numbers.count and (are_codes or is_text):
                why = "is stored as text" if is_text else f"has {self._padded.first[1]!r}"
                note(f"column {name!r} {why}, so its numbers are read as categories")
            return are_codes or is_text
        if (fault := self._fault(are_codes)) is not None:
            advice = f". If they are categories, give --categorical {name!r}"
            raise cells.not_a_number(self._source, name, *fault.first, advice)
        if numbers.count:
            mixture = listed([numbers.first[1], others.first[1]])
            note(f"column {name!r} mixes numbers and words ({mixture}), and is read as categories")
        return True

    def _require_clear_points(self) -> None:
        """Real decimals are seldom whole, unless they are padded with zeros or rounded."""
        if self._may_group and 0 < self._grouped.count < 200 * self._hundreds.count:
            (row, cell), whole = self._grouped.first, self._hundreds.first[1]
            raise self._source.error(
                f"column {self._name!r} has {whole!r}, and {cell!r} in row {row:,}. If the point "
                "separates thousands, take it out; if it is a decimal point, give --decimal ."
            )

    def _fault(self, are_codes: bool) -> _Cells | None:
        """The cells that spoil a column of numbers, if that is what this is."""
        numbers, others = self._numbers, self._others
        half = (numbers.count + others.count) / 2
        if self._formatted.count and numbers.count + self._formatted.count > half:
            return self._formatted
        if not self._with_units.are_few and numbers.count + self._with_units.count > half:
            return self._with_units
        are_stray = others.count <= max(_STRAY_SHARE * numbers.count, 1) and not are_codes
        is_one_marker = len(others.values) == 1
        if (numbers.count > half and are_stray) or (
            not numbers.are_few and (numbers.count > half or is_one_marker)
        ):
            return others
        return None


def surveys_for(
    source: Source, names: list[str], settled: Collection[str]
) -> dict[str, ColumnSurvey]:
    """One for each column whose type neither the file nor the user has settled."""
    open_kinds = Declared.NOTHING, Declared.TEXT
    return {
        name: ColumnSurvey(source, name)
        for name in names
        if name not in settled and source.declared(name) in open_kinds
    }


def note_lookalikes(name: str, column: pa.Array) -> None:
    """Values that differ only in case, width or a last full stop are often one, typed twice."""
    if not cells.is_text(column):
        return
    values = cells.uniform(cells.trimmed(column.unique(), [""])).drop_null().unique()
    keys = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(values, "NFKC")), ".")
    counts = keys.value_counts()
    if repeated := counts.field("values").filter(pc.greater(counts.field("counts"), 1)):
        alike = values.filter(pc.equal(keys, repeated[0])).to_pylist()
        note(f"column {name!r} has {listed(alike)}, which are kept apart")
