"""What the classifiers made of count tables share: categories, bins, smoothing and priors."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from bayesrule.classifiers.base import Classifier
from bayesrule.classifiers.incremental import IncrementalClassifier
from bayesrule.columns.binning import (
    Binning,
    binned,
    is_learned,
    read_bins,
    require_no_infinity,
)
from bayesrule.columns.schema import Schema, TextError, holds_text, learn_schema
from bayesrule.columns.table import Table, read_table
from bayesrule.columns.targets import Targets
from bayesrule.kernels.rows import Rows
from bayesrule.kernels.types import Array, Floats
from bayesrule.model.counts import PairCounts
from bayesrule.model.fitted import Batch, Fitted, Statistics
from bayesrule.model.model import Model
from bayesrule.parameters import require_number


class TableClassifier(Classifier[Statistics]):
    """Columns reach the hooks as categories or bins.

    A constant or empty column of numbers stays a number, and has no levels.
    """

    alpha: float
    categorical: Any
    bins: Any

    def _check_parameters(self) -> None:
        require_number("alpha", self.alpha)

    def _binnings(self, schema: Schema) -> list[Binning]:
        """A hook: how each column is to be binned."""
        return read_bins(self.bins, schema)

    def _density_columns(self, schema: Schema) -> Collection[int]:
        """A hook: the columns of numbers that are modelled without bins."""
        return ()

    def _learn_schema(self, table: Table, targets: Targets, previous: Schema | None) -> Schema:
        if previous is not None:
            _require_no_new_text(table, previous)
            return previous.with_categories_of(table, targets.weights, self._threads)
        schema = learn_schema(table, self.categorical, targets.weights, self._threads)
        return binned(schema, self._binnings(schema), table, targets, self._threads)

    def _read_batch(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        schema: Schema | None = None,
        classes: Array | None = None,
        is_partial: bool = False,
    ) -> Batch:
        batch = super()._read_batch(X, y, sample_weight, schema, classes, is_partial)
        if is_partial and schema is None:
            self._require_lasting_cuts(batch, classes)
        skipped = {*self._density_columns(batch.schema)}
        require_no_infinity(batch.rows, batch.schema, batch.weights, skipped, batch.threads)
        return batch

    def _require_lasting_cuts(self, first: Batch, declared: Array | None) -> None:
        """Cuts never change, so a first batch may set them only if it is seen to be typical."""
        schema = first.schema
        learned = [j for j, each in enumerate(self._binnings(schema)) if is_learned(each)]
        has_every_class = np.bincount(first.labels, first.weights, first.n_classes).all()
        if declared is not None and len(declared) > 1 and has_every_class:
            learned = [j for j in learned if schema.cuts[j] is None]
        if learned:
            raise ValueError(
                f"partial_fit needs cut points for column {schema.name(learned[0])!r}, since one "
                "batch may not be typical. Pass bins=model.cuts_ from a model fitted on a sample "
                "of all the rows, or start with a batch in which the column varies and every "
                "label of classes= occurs, or name the column in categorical="
            )

    def _rows(self, model: Model, X: Any) -> Rows:
        try:
            return model.schema.rows(X)
        except TextError:
            # A column that was empty in training looked like numbers. Its text is all unseen.
            table, used = model.schema.match(read_table(X)), {*model.used_columns().tolist()}
            gaps = np.broadcast_to(np.nan, table.n_rows)
            known = replace(table, read=lambda j: table.read(j) if j in used else gaps)
        return model.schema.rows(known)

    def _default_priors(self, fitted: Fitted[Statistics]) -> Floats:
        return fitted.class_weights + self.alpha

    @property
    def categories_(self) -> list[Array | None]:
        """Each column's sorted categories, or None for a column of numbers."""
        return [None if each is None else each.copy() for each in self._state.schema.categories]

    @property
    def cuts_(self) -> list[Floats | None]:
        """Each column's cut points, or None where it is not binned. It can be given as ``bins``."""
        return [None if each is None else np.array(each) for each in self._state.schema.cuts]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags


def _require_no_new_text(table: Table, previous: Schema) -> None:
    for j, categories in enumerate(previous.categories):
        if categories is None and holds_text(table.column(j)):
            raise ValueError(
                f"column {previous.name(j)!r} holds text, but held only numbers or gaps in the "
                "earlier batches. To learn its values as categories, name it in categorical="
            )


class PairClassifier(TableClassifier[PairCounts], IncrementalClassifier[PairCounts]):
    """Its statistics are the tables of all pairs of columns, so it learns in batches exactly."""

    def _accumulate(self, batch: Batch, previous: PairCounts | None) -> PairCounts:
        return PairCounts.of(batch)
