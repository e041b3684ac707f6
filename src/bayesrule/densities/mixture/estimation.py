"""Fits a mixture to each class, with the columns, scales and prior found on all the rows."""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bayesrule.densities import covariance as cov
from bayesrule.densities.mixture import source as passes
from bayesrule.densities.mixture.em import Mixture, MixtureFit, Passes
from bayesrule.densities.mixture.search import MOST_BIC_COMPONENTS, Options, Search
from bayesrule.densities.mixture.start import Clustering, GivenStart
from bayesrule.densities.statistics import ColumnSummary, GaussianStatistics
from bayesrule.kernels.components import Gaussians
from bayesrule.kernels.types import Array, Floats, Indices
from bayesrule.model.limits import require_memory
from bayesrule.model.terms.quadratic import Quadratic
from bayesrule.parameters import require_choice, require_integer, require_number

_SAMPLE_ROWS, _SAMPLE_ROWS_EACH = 4096, 64  # for a class's start; at least, for each component


@dataclass(frozen=True, eq=False)
class MixtureStatistics:
    columns: Indices  # Those in use.
    class_means: Floats  # Classes by all columns.
    fits: tuple[MixtureFit, ...]

    def term(self) -> Quadratic:
        mixtures = [fit.mixture for fit in self.fits]
        classes, sizes = np.arange(len(mixtures)), [len(each.weights) for each in mixtures]
        whiteners = [each.whiteners for each in mixtures]
        if len(mixtures) > 1:
            whiteners = [
                np.repeat(w, k // len(w), 0) for w, k in zip(whiteners, sizes, strict=True)
            ]
        return Quadratic(
            self.columns,
            classes,
            np.repeat(classes, sizes),
            np.concatenate([each.log_weights for each in mixtures]),
            np.concatenate([each.means for each in mixtures]),
            np.concatenate(whiteners),
        )

    def means(self, k: int) -> Floats:
        """The components of class k by all columns."""
        own = self.fits[k].mixture.means
        means = np.tile(self.class_means[k], (len(own), 1))
        means[:, self.columns] = own
        return means


@dataclass(frozen=True)
class MixtureEstimation:
    options: Options
    given: GivenStart
    random_state: Any
    threads: int

    @classmethod
    def of(cls, estimator: Any) -> "MixtureEstimation":
        """From an estimator's parameters, which it checks."""
        n_components = estimator.n_components
        given = GivenStart(estimator.weights_init, estimator.means_init, estimator.covariances_init)
        if isinstance(n_components, str):
            require_choice("n_components, unless an integer,", n_components, ["bic"])
            if not given.is_empty:
                raise ValueError("a given start needs n_components to be a number, not 'bic'")
        else:
            require_integer("n_components", n_components)
        require_choice("estimate", estimator.estimate, ["ml", "map"])
        if estimator.prior_strength is not None:
            require_number("prior_strength", estimator.prior_strength, strictly=True)
        require_integer("max_iter", estimator.max_iter)
        require_number("tol", estimator.tol)
        require_integer("n_init", estimator.n_init)
        if not isinstance(
            estimator.random_state, np.random.Generator | np.random.RandomState | None
        ):
            require_integer("random_state", estimator.random_state, 0)
        options = Options(
            None if n_components == "bic" else int(n_components),
            cov.Form.named(estimator.covariance),
            estimator.estimate,
            estimator.prior_strength,
            estimator.max_iter,
            estimator.tol,
            estimator.n_init if given.means is None else 1,
        )
        return cls(options, given, estimator.random_state, estimator._threads)

    def fit(self, source: passes.Source, classes: Array) -> MixtureStatistics:
        survey = source(passes.survey)
        summary = ColumnSummary.of(survey.by_column)
        class_means, used = GaussianStatistics(survey.by_column, None).class_means(), summary.used
        searches = (
            self._searches(source, classes, survey, summary, class_means) if len(used) else {}
        )
        fits = passes.run_together(source, used, self.options.form.scatter, searches)
        self._warn_of([classes.tolist()[k] for k in sorted(fits) if not fits[k].converged], classes)
        ordered = (fits.get(k) or self._unfitted(mean[used]) for k, mean in enumerate(class_means))
        return MixtureStatistics(used, class_means, tuple(ordered))

    def _searches(
        self,
        source: passes.Source,
        classes: Array,
        survey: passes.Survey,
        summary: ColumnSummary,
        class_means: Floats,
    ) -> dict[int, Passes[MixtureFit]]:
        used, most = summary.used, self.options.n_components or MOST_BIC_COMPONENTS
        own, total, means = (
            survey.by_column.select(used),
            summary.variances[used],
            class_means[:, used],
        )
        each = len(used) ** (1 if self.options.form.scatter == "diagonal" else 2)
        count = len(classes) * (self.options.n_components or 1)
        what = f"{count} components of {len(used)} columns"
        require_memory(8 * count * each, what, "Use fewer components, or covariance='diagonal'")

        scales, seed = np.sqrt(cov.floored_variances(own, total)), _seed(self.random_state)
        size = max(_SAMPLE_ROWS, _SAMPLE_ROWS_EACH * most)
        quanta = np.where(survey.n_rows > size, survey.weights / size, 0)
        samples = source(partial(passes.sample, used, quanta, seed)).each
        prior = None
        if len(classes) > 1:
            moments = own
            if self.options.form.scatter != "diagonal":
                fill = Gaussians(used, means, np.diag(1 / scales)[None])
                moments = source(partial(passes.class_moments, fill, "pooled"))
            prior = self.options.default_prior(moments, own, total)

        searches = {}
        for k, sample in samples.items():
            label = classes.tolist()[k]
            searches[k] = Search(
                self.options,
                Clustering(sample, means[k], scales, self.threads),
                self.given.read(label, most, class_means.shape[1], used, self.options.form),
                prior and prior._replace(scale=prior.scale[[k % len(prior.scale)]]),
                total,
                seed,
                f" of class {label!r}" if len(classes) > 1 else "",
            ).run()
        return searches

    def _unfitted(self, mean: Floats) -> MixtureFit:
        """For a class without rows, or data without a column that varies."""
        k, d = self.options.n_components or 1, len(mean)
        sphere = np.ones(d) if self.options.form.scatter == "diagonal" else np.eye(d)
        mixture = Mixture(np.eye(1, k)[0], np.tile(mean, (k, 1)), sphere[None])
        return MixtureFit(mixture, np.zeros(1), True)

    def _warn_of(self, unconverged: list[Any], classes: Array) -> None:
        if unconverged and self.options.tol > 0:
            where = f" for the classes {unconverged}" if len(classes) > 1 else ""
            message = f"EM has not converged in {self.options.max_iter} steps{where}"
            warnings.warn(f"{message}: raise max_iter or tol", ConvergenceWarning, stacklevel=2)


def _seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return int(np.random.default_rng(random_state).integers(2**31))
