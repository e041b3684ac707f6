"""One summand of a model's per-class log-likelihood."""

from dataclasses import dataclass, fields

import numpy as np

from bayesrule.columns.schema import Schema
from bayesrule.kernels.fields import text_field
from bayesrule.kernels.types import Array, Indices


@dataclass(frozen=True, eq=False)
class Term:
    """A subclass lives in ``model/terms/<kind>.py``, and its fields are that kind's arrays."""

    columns: Indices  # of the schema, distinct
    classes: Indices  # of the model, ascending

    def by_column(self, schema: Schema) -> "list[Term]":
        """Terms of one column each that add up to this one."""
        if len(self.columns) > 1:
            raise ValueError(
                "explain needs a model whose columns are independent given the class, such as "
                "NaiveBayes or GaussianClassifier(covariance='diagonal')"
            )
        return [self] if len(self.columns) else []

    def to_arrays(self) -> dict[str, Array]:
        """Integers become int64 and text UTF-8; reals keep their type. None is left out."""
        arrays = {"kind": text_field(type(self).__module__.rpartition(".")[2])}
        for name in (each.name for each in fields(self)):
            value = getattr(self, name)
            if isinstance(value, str):
                arrays[name] = text_field(value)
            elif value is not None:
                array = np.asarray(value, order="C")
                is_real = array.dtype.kind == "f"
                arrays[name] = array if is_real else array.astype(np.int64, copy=False)
        return arrays
