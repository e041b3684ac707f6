"""A training file as typed columns and labels: all at once, a sample, or chunk by chunk."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bayesrule.cli import cells
from bayesrule.cli.console import counted, listed, note
from bayesrule.cli.formats import open_source
from bayesrule.cli.formats.source import Chunk, Declared
from bayesrule.cli.options import GAPS, Training
from bayesrule.cli.ordered import ordered_map
from bayesrule.cli.survey import ColumnSurvey, note_lookalikes, surveys_for
from bayesrule.kernels.types import Floats

_GROUPS = 8  # of columns, surveyed in parallel
_LEAST_IDS = 30
_SAMPLE_CELLS = 4_000_000
_SAMPLE_ROWS = 10_000, 200_000


class Labelled(NamedTuple):
    X: pa.Table
    y: pa.ChunkedArray


class TrainingFile:
    """Making one reads the file once, to type the columns, count the classes and draw a sample."""

    def __init__(self, job: Training, takes_categories: bool) -> None:
        self.source = source = open_source(job.path, job.dialect, lambda row: job.target in row)
        self.target = source.names[source.require([job.target])[0]]
        forced = {source.names[j] for j in source.require(job.categorical)}
        left_out = {"", self.target, *(source.names[j] for j in source.require(job.drop))}
        self.features = [name for name in source.names if name not in left_out]
        if not self.features:
            raise source.error(f"it has no named column to learn from, besides {self.target!r}")
        if unnamed := source.names.count(""):
            note(f"left out {counted(unnamed, 'column')} without a name")

        surveys = surveys_for(source, self.features, forced)
        groups = [[*surveys.values()][i::_GROUPS] for i in range(_GROUPS)]
        sample, self.class_counts = _Sample(len(self.features)), Counter[object]()
        for chunk in source.chunks([*self.features, self.target]):
            for _ in ordered_map(partial(_survey, chunk), groups):
                pass
            labels = cells.read_labels(source, chunk, self.target).value_counts()
            counts = (labels.field(part).to_pylist() for part in ("values", "counts"))
            self.class_counts.update(dict(zip(*counts, strict=True)))
            sample.add(chunk.batch)
        self._check_labels()
        self._categorical = {
            name
            for name in self.features
            if (
                surveys[name].is_categorical(takes_categories)
                if name in surveys
                else name in forced or source.declared(name) is Declared.CATEGORIES
            )
        }
        self._sample, self.is_small = sample.batch(), sample.is_everything
        self._leave_out_ids(self._categorical - forced)
        for name in (self.target, *(name for name in self.features if name in self._categorical)):
            note_lookalikes(name, self._sample.column(name))

    @property
    def n_rows(self) -> int:
        return self.class_counts.total()

    def sample(self) -> Labelled:
        """A uniform sample of the rows, which is all of them in a small file."""
        try:
            return self._typed(Chunk(1, self._sample))
        except ValueError:
            for _ in self.parts():  # The same fault, with the number of its row in the file.
                pass
            raise

    def parts(self) -> Iterator[Labelled]:
        chunks = self.source.chunks([*self.features, self.target], "Learning")
        return (part for part in ordered_map(self._typed, chunks) if len(part.y))

    def whole(self) -> Labelled:
        return self.sample() if self.is_small else joined(self.parts())

    def _typed(self, chunk: Chunk) -> Labelled:
        source = self.source
        columns = [
            cells.read_categories(source, chunk, name, source.dialect.gaps)
            if name in self._categorical
            else cells.read_numbers(source, chunk, name)
            for name in self.features
        ]
        cells.require_finite(source, chunk.first, dict(zip(self.features, columns, strict=True)))
        X, y = pa.table(columns, self.features), cells.read_labels(source, chunk, self.target)
        if y.null_count:
            X, y = X.filter(y.is_valid()), y.drop_null()
        return Labelled(X, pa.chunked_array([y]))

    def _leave_out_ids(self, names: Collection[str]) -> None:
        """Categories that never recur say nothing of new rows, and rule out most families."""
        n_rows = self._sample.num_rows
        for name in [name for name in self.features if name in names]:
            is_id = len(self._sample.column(name).unique()) == n_rows >= _LEAST_IDS
            if is_id and len(self.features) > 1:
                note(f"left out column {name!r}, whose text differs in every row")
                self.features.remove(name)

    def _check_labels(self) -> None:
        source, counts, target = self.source, self.class_counts, self.target
        unlabelled = counts.pop(None, 0)
        if not counts:
            raise source.error(f"it has no row with a label in column {target!r}")
        if len(counts) > max(self.n_rows / 2, 50):
            raise source.error(
                f"column {target!r} has {len(counts):,} distinct values in {self.n_rows:,} rows, "
                "so they are not classes: check --target"
            )
        if unlabelled:
            note(f"left out {counted(unlabelled, 'row')} without a label")
        if len(counts) == 1:
            note(f"every row is of class {next(iter(counts))!r}")
        if doubtful := [label for label in GAPS if label in counts]:
            note(f"{listed(doubtful)} is taken for a class; --missing would make it a gap")


def _survey(chunk: Chunk, surveys: list[ColumnSurvey]) -> None:
    for survey in surveys:
        survey.add(chunk)


def joined(parts: Iterable[Labelled]) -> Labelled:
    tables, labels = zip(*parts, strict=True)
    y = pa.chunked_array([piece for part in labels for piece in part.chunks])
    return Labelled(pa.concat_tables(tables).combine_chunks(), y)


class _Sample:
    """The rows with the least random keys, in the order of the file."""

    def __init__(self, n_columns: int) -> None:
        self._size = int(np.clip(_SAMPLE_CELLS // n_columns, *_SAMPLE_ROWS))
        self._rng, self._highest_key = np.random.default_rng(0), 1.0
        self._batches: list[pa.RecordBatch] = []
        self._keys: Floats = np.zeros(0)

    @property
    def is_everything(self) -> bool:
        return self._highest_key == 1

    def add(self, batch: pa.RecordBatch) -> None:
        keys = self._rng.random(batch.num_rows)
        kept = keys <= self._highest_key
        self._batches.append(batch if self.is_everything else batch.filter(kept))
        self._keys = np.r_[self._keys, keys[kept]]
        if len(self._keys) > 1.5 * self._size:
            self._thin()

    def batch(self) -> pa.RecordBatch:
        if len(self._keys) > self._size:
            self._thin()
        return pa.concat_batches(self._batches)

    def _thin(self) -> None:
        self._highest_key = np.partition(self._keys, self._size - 1)[self._size - 1]
        kept = self._keys <= self._highest_key
        self._batches, self._keys = (
            [pa.concat_batches(self._batches).filter(kept)],
            self._keys[kept],
        )
