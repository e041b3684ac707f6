"""Fits one Gaussian to each class: shared by the density, the classifier and naive Bayes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from bayesrule.densities import covariance as cov
from bayesrule.densities.statistics import (
    ColumnSummary,
    GaussianStatistics,
    batch_moments,
    column_moments,
    is_regular,
)
from bayesrule.densities.wishart import NormalInverseWishart
from bayesrule.kernels.components import Gaussians
from bayesrule.kernels.moments import Moments, Scatter, ratio
from bayesrule.kernels.types import Array, Floats
from bayesrule.model.fitted import Batch
from bayesrule.model.limits import require_memory
from bayesrule.model.terms.quadratic import Quadratic
from bayesrule.parameters import require_choice, require_number

_EM_TOLERANCE = 1e-8  # in standard deviations
_MOST_EM_STEPS = 500

# One pass: it applies a function to each part of the rows, and merges the moments.
Over: TypeAlias = Callable[[Callable[[Batch], Moments]], Moments]


@dataclass(frozen=True)
class GaussianEstimation:
    form: cov.Form
    estimate: str = "map"
    prior_strength: float | None = None
    prior: NormalInverseWishart | None = None

    @classmethod
    def of(
        cls, covariance: Any, estimate: Any, prior_strength: Any, prior: Any = None
    ) -> "GaussianEstimation":
        """From an estimator's parameters, which it checks."""
        form = cov.Form.named(covariance)
        require_choice("estimate", estimate, cov.ESTIMATES)
        if prior_strength is not None:
            require_number("prior_strength", prior_strength, strictly=True)
        if not isinstance(prior, NormalInverseWishart | None):
            raise ValueError(f"prior must be a NormalInverseWishart or None, not {prior!r}")
        if prior is not None and (covariance != "full" or prior_strength is not None):
            raise ValueError(
                "a NormalInverseWishart prior needs covariance='full', and no prior_strength"
            )
        return cls(form, estimate, prior_strength, prior)

    def accumulate(self, batch: Batch, previous: GaussianStatistics | None) -> GaussianStatistics:
        if self.form.scatter == "diagonal":
            return GaussianStatistics(column_moments(batch), None)
        d, n_matrices = batch.rows.n_columns, 1 if self.form.tied else batch.n_classes
        what = f"{n_matrices} covariance matrices of {d} columns"
        require_memory(8 * n_matrices * d * d, what, "Use covariance='diagonal'")
        joint = batch_moments(batch, self.form.scatter)
        if not is_regular(joint):
            return self.fill_gaps(batch, joint.weights, previous, lambda step: step(batch))
        if self.form.tied:
            return GaussianStatistics(column_moments(batch), joint, pooled=True)
        weights = np.repeat(joint.weights[:, None], d, axis=1)
        return GaussianStatistics(
            Moments(weights, joint.means, cov.variances(joint.scatter).copy()), joint
        )

    def term(self, statistics: GaussianStatistics, classes: Array) -> Quadratic:
        """Its columns are numbered as in the statistics."""
        present = (statistics.joint or statistics.by_column).counts.reshape(len(classes), -1)
        if self.prior is not None and self.estimate != "ml":
            assert statistics.joint is not None
            return self.prior.term(statistics.joint, predictive=self.estimate == "bayes")
        summary = ColumnSummary.of(statistics.by_column)
        own, used = statistics.by_column.select(summary.used), summary.used
        moments = own if statistics.joint is None else statistics.joint.select(used)
        means = np.ascontiguousarray(statistics.class_means()[:, used])
        prior, names = None, None
        if self.estimate == "ml":
            names = self._names(classes, np.asarray(present.any(axis=1)))
        else:
            total = summary.variances[used]
            prior = cov.default_prior(moments, self.form, total, own, self.prior_strength)
        matrices, counts = cov.estimate_covariances(moments, self.form, prior)
        term = cov.one_gaussian_each(used, means, cov.whiteners_of(matrices, means, names))
        if self.estimate == "bayes" and len(used):
            return replace(term, **cov.predictive(term, counts, moments, self.form))
        return term

    def _names(self, classes: Array, present: Array) -> list[str | None]:
        if self.form.tied or len(classes) == 1:
            return ["the data" if len(classes) == 1 else "the pooled classes"]
        pairs = zip(classes.tolist(), present, strict=True)
        return [f"class {label!r}" if has_rows else None for label, has_rows in pairs]

    def fill_gaps(
        self, batch: Batch, weights: Floats, previous: GaussianStatistics | None, over: Over
    ) -> GaussianStatistics:
        """EM over this batch's gaps, from independent columns. Earlier batches stay as they are."""
        by_column = over(column_moments)
        scatter = weights[:, None] * ratio(by_column.scatter, by_column.weights)
        scatter = scatter.sum(axis=0, keepdims=True) if self.form.tied else scatter
        means = GaussianStatistics(by_column, None).class_means()
        joint = Moments(weights, means, scatter[:, :, None] * np.eye(means.shape[1]))
        # A batch among others may be too small for maximum likelihood on its own.
        by_prior = self.estimate == "bayes" or batch.is_partial
        point = replace(self, estimate="map") if by_prior else self
        for _ in range(_MOST_EM_STEPS):
            own = GaussianStatistics(by_column, joint, self.form.tied)
            both = own if previous is None else previous.merge(own)
            term = point.term(both, batch.classes)
            e_step = partial(_expected_moments, term=term, means=both.class_means())
            before, joint = joint, over(e_step)
            if _change(before, joint, term) < _EM_TOLERANCE:
                break
        return GaussianStatistics(by_column, joint, self.form.tied)


def _expected_moments(batch: Batch, term: Quadratic, means: Floats) -> Moments:
    """The E-step. The columns that the term leaves out keep their ``means``, with no scatter."""
    used, d = term.columns, batch.rows.n_columns
    form: Scatter = "full" if len(term.whiteners) == batch.n_classes else "pooled"
    scatter = np.zeros((len(term.whiteners), d, d))
    if len(used) == 0:
        return Moments(
            np.bincount(batch.labels, batch.weights, batch.n_classes) * 1.0, means, scatter
        )
    fill = Gaussians(np.arange(len(used)), term.means, term.whiteners)
    found = batch_moments(replace(batch, rows=batch.rows.select(used)), form, fill)
    means = means.copy()
    means[:, used], scatter[:, used[:, None], used] = found.means, found.scatter
    return Moments(found.weights, means, scatter)


def _change(before: Moments, after: Moments, term: Quadratic) -> float:
    """The largest move of a mean or covariance, against the spread of each column."""
    before, after = before.select(term.columns), after.select(term.columns)
    counts = after.counts if len(after.scatter) == len(after.means) else after.counts.sum()
    scale = ratio(
        np.array(1.0), np.sqrt(ratio(after.scatter, np.asarray(counts)).diagonal(0, 1, 2))
    )
    moved = np.maximum(
        np.abs(after.means - before.means) - np.sqrt(cov.rounding_noise(after.means)), 0
    )
    spread = ratio(np.abs(after.scatter - before.scatter), np.asarray(counts))
    return float(
        max(
            (moved * scale)[after.weights > 0].max(initial=0),
            (spread * scale[:, :, None] * scale[:, None, :]).max(initial=0),
        )
    )


def without_empty_classes(term: Quadratic, class_weights: Floats) -> Quadratic:
    """A class that was declared but has no rows yet is impossible."""
    return replace(
        term, log_weights=np.where(class_weights[term.owners] > 0, term.log_weights, -np.inf)
    )
