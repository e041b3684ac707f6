"""A fitted model: what the scorers run and what the model file holds."""

from dataclasses import InitVar, dataclass, fields, replace
from typing import Any

import numpy as np

from bayesrule.columns.column import as_text
from bayesrule.columns.schema import Schema
from bayesrule.decision.policy import Assessment, Decisions, Policy
from bayesrule.kernels.fields import nested, text_fields
from bayesrule.kernels.rows import RowError, Rows
from bayesrule.kernels.scorer import Stage, make_scorer
from bayesrule.kernels.types import Array, Floats, Indices
from bayesrule.model.term import Term


@dataclass(frozen=True, eq=False)
class Model:
    """Immutable, and safe to share between threads."""

    schema: Schema
    classes: Array
    terms: tuple[Term, ...]
    log_priors: Floats
    temperature: float
    policy: Policy
    threads: InitVar[int] = 0  # that build the scorer

    def __post_init__(self, threads: int) -> None:
        vars(self)["_scorer"] = make_scorer(self.to_arrays(), threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, each.name) for each in fields(self))

    @classmethod
    def of_terms(
        cls, schema: Schema, terms: tuple[Term, ...], n_classes: int, threads: int = 0
    ) -> "Model":
        """For log-likelihoods alone: numbered classes, equal priors and no rule."""
        classes, log_priors = np.arange(n_classes), np.full(n_classes, -np.log(n_classes))
        return cls(schema, classes, terms, log_priors, 1.0, Policy.of(None, classes), threads)

    def deciding(self, **parts: Any) -> "Model":
        """A copy with other ``log_priors``, ``temperature`` or ``policy``, and nothing rebuilt."""
        other = object.__new__(Model)
        vars(other).update(vars(self), **parts)
        vars(other)["_scorer"] = vars(self)["_scorer"].deciding(other._decision_arrays())
        return other

    def run(self, rows: Rows, stage: Stage, threads: int) -> tuple[Floats, Indices]:
        """A matrix of values, and from PREDICT on a choice for each row."""
        try:
            result: tuple[Floats, Indices] = vars(self)["_scorer"].run(rows, stage, threads)
        except RowError as error:
            column = self.schema.name(error.column) if isinstance(error.column, int) else None
            raise RowError(error.row, column) from None
        return result

    def decide(self, rows: Rows, threads: int) -> Decisions:
        self.policy.require_distinct_labels()
        risk, action = self.run(rows, Stage.DECIDE, threads)
        return Decisions(action, risk[:, 0], np.array(self.policy.actions, object))

    def assess(self, rows: Rows, threads: int, *, in_logs: bool) -> Assessment:
        values, action = self.run(rows, Stage.LOG_ASSESS if in_logs else Stage.ASSESS, threads)
        decisions = Decisions(action, values[:, -2], np.array(self.policy.actions, object))
        return Assessment(decisions, values[:, :-2], np.fmax(values[:, -1], -1).astype(np.intp))

    def explain(self, rows: Rows, threads: int) -> Floats:
        """Rows by columns by classes, from one pass in which each column has classes of its own."""
        d, n_classes = self.schema.n_columns, len(self.classes)
        terms = tuple(
            replace(part, classes=part.classes + part.columns[0] * n_classes)
            for term in self.terms
            for part in term.by_column(self.schema)
        )
        spread = Model.of_terms(self.schema, terms, d * n_classes)
        return spread.run(rows, Stage.LOG_LIKELIHOOD, threads)[0].reshape(-1, d, n_classes)

    def used_columns(self) -> Indices:
        return np.unique(np.concatenate([[], *(term.columns for term in self.terms)])).astype(int)

    def to_arrays(self) -> dict[str, Array]:
        arrays = {
            **nested("schema", self.schema.to_arrays()),
            **text_fields("classes", map(as_text, self.classes.tolist())),
            **self._decision_arrays(),
            "n_terms": np.array(len(self.terms), np.int64),
        }
        for i, term in enumerate(self.terms):
            arrays |= nested(f"terms/{i}", term.to_arrays())
        return arrays

    def _decision_arrays(self) -> dict[str, Array]:
        return {
            "log_priors": np.ascontiguousarray(self.log_priors, np.float64),
            "temperature": np.array(self.temperature, np.float64),
            **nested("policy", self.policy.to_arrays()),
        }
