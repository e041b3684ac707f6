"""Gaussian or Student-t components, summed within each class."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from bayesrule.columns.schema import Schema
from bayesrule.kernels.components import Gaussians
from bayesrule.kernels.rows import block_size
from bayesrule.kernels.types import Floats, Indices
from bayesrule.model.draws import fill_blocks
from bayesrule.model.term import Term


@dataclass(frozen=True, eq=False)
class Quadratic(Term):
    """C components over d columns. With ``dof`` they are multivariate t's whose scale matrix is
    the covariance times ``spreads``; with ``column_dof``, products of one t for each column."""

    owners: Indices  # (C,), ascending positions in `classes`
    log_weights: Floats  # (C,)
    means: Floats  # (C, d)
    whiteners: Floats  # (C or 1, d, d), or (C or 1, d) if diagonal
    dof: Floats | None = None  # (C,)
    spreads: Floats | None = None  # (C,)
    column_dof: Floats | None = None  # (C, d)

    @property
    def gaussians(self) -> Gaussians:
        return Gaussians(self.columns, self.means, self.whiteners)

    def roots(self) -> Floats:
        """The lower Cholesky factor of each component's covariance (of a t, its scale matrix):
        (C, d, d), or (C, d) if diagonal."""
        if self.whiteners.ndim == 2 or self.whiteners.size == 0:
            roots = 1 / self.whiteners
        else:
            roots = np.array(
                [scipy.linalg.lapack.dtrtri(each, lower=True)[0] for each in self.whiteners]
            )
        if self.spreads is not None:
            return np.asarray((roots.T * np.sqrt(self.spreads)).T)
        return np.broadcast_to(roots, (len(self.means), *roots.shape[1:]))

    def covariances(self, n_columns: int) -> Floats:
        """(C, n_columns, n_columns), with zeros for the columns that the term leaves out."""
        roots, own = self.roots(), self.columns
        matrices = np.zeros((len(roots), n_columns, n_columns))
        if roots.ndim == 2:
            matrices[:, own, own] = roots**2
        else:
            matrices[:, own[:, None], own] = roots @ roots.mT
        return matrices

    def draw(
        self, n: int, priors: Floats, means: Floats, rng: np.random.Generator, threads: int
    ) -> tuple[Floats, Indices]:
        """Rows and their classes. Columns that the term leaves out keep the ``means``, which are
        its classes by all columns."""
        shares, roots = priors[self.owners] * np.exp(self.log_weights), self.roots()
        rows, classes = np.empty((n, means.shape[1])), np.empty(n, np.intp)

        def fill(block: slice, rng: np.random.Generator) -> None:
            out, labels = rows[block], classes[block]
            counts = rng.multinomial(len(out), shares / shares.sum())
            normal = rng.standard_normal((len(out), len(self.columns)))
            drawn = self.from_normal(counts, normal, roots, rng)
            order = rng.permutation(len(out)) if len(roots) > 1 else np.arange(len(out))
            self.owners.repeat(counts).take(order, out=labels, mode="clip")
            if drawn.shape == out.shape:
                drawn.take(order, axis=0, out=out, mode="clip")
            else:
                out[:] = means[labels]
                out[:, self.columns] = drawn[order]

        fill_blocks(fill, n, max(2 * block_size(means.shape[1]), 256 * len(roots)), rng, threads)
        return rows, classes

    def from_normal(
        self, counts: Indices, normal: Floats, roots: Floats, rng: np.random.Generator
    ) -> Floats:
        """Turn standard normal points into so many draws from each component in turn, in place."""
        dof, ends = self.column_dof if self.dof is None else self.dof[:, None], counts.cumsum()
        for c in np.flatnonzero(counts):
            own = normal[ends[c] - counts[c] : ends[c]]
            if dof is not None:
                own *= np.sqrt(dof[c] / rng.chisquare(dof[c], (len(own), dof.shape[1])))
            np.add(own * roots[c] if roots.ndim == 2 else own @ roots[c].T, self.means[c], out=own)
        return normal

    def by_column(self, schema: Schema) -> list[Term]:
        if self.whiteners.ndim == 3 or self.dof is not None or len(self.owners) > len(self.classes):
            return super().by_column(schema)
        return [
            replace(
                self,
                columns=self.columns[[j]],
                means=self.means[:, [j]],
                whiteners=self.whiteners[:, [j]],
                column_dof=None if self.column_dof is None else self.column_dof[:, [j]],
            )
            for j in range(len(self.columns))
        ]
