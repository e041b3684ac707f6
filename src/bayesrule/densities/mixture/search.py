"""The search for one class's mixture: its prior, its restarts and its number of components."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayesrule.densities import covariance as cov
from bayesrule.densities.mixture.em import Expectation, MixtureFit, Passes, climb, m_step
from bayesrule.densities.mixture.start import Clustering, Start
from bayesrule.kernels.moments import Moments
from bayesrule.kernels.types import Floats

MOST_BIC_COMPONENTS = 10
_BIC_PATIENCE = 2
_PRIOR_SHARE = 0.25  # of the pooled covariance
_LEAST_STRENGTH = 4  # rows: a weaker prior from clusters lets a few dozen equal rows make a spike
_FEW_ROWS = 5  # distinct ones: too few to show that a cluster is narrow


class Options(NamedTuple):
    n_components: int | None  # None to choose by BIC.
    form: cov.Form
    estimate: str
    prior_strength: float | None
    max_iter: int
    tol: float
    n_init: int

    def default_prior(self, moments: Moments, own: Moments, total_variances: Floats) -> cov.Prior:
        """A share of the P that the Gaussian classifier would give each of these groups."""
        untied = self.form._replace(tied=False)
        prior = cov.default_prior(moments, untied, total_variances, own, self.prior_strength)
        return prior._replace(scale=_PRIOR_SHARE * prior.scale)


class _Candidate(NamedTuple):
    fit: MixtureFit
    prior: cov.Prior | None
    found: Expectation  # under the fitted mixture


@dataclass(frozen=True)
class Search:
    """Without a ``prior``, each start's clusters give one. ``owner`` names the class in errors."""

    options: Options
    clustering: Clustering
    given: Start
    prior: cov.Prior | None
    total_variances: Floats
    seed: int
    owner: str

    def run(self) -> Passes[MixtureFit]:
        k = self.options.n_components
        if k is None:
            return (yield from self._least_bic()).fit
        if self.options.n_init > 1:
            return (yield from self._likeliest_restart(k)).fit
        return (yield from self._climb(k, 0))[0]

    def _least_bic(self) -> Passes[_Candidate]:
        best = yield from self._likeliest_restart(1)
        k = chosen = 1
        while k < min(chosen + _BIC_PATIENCE, MOST_BIC_COMPONENTS):
            k += 1
            try:
                larger = yield from self._likeliest_restart(k)
            except cov.SingularError:
                continue
            if (yield from self._beats(larger, best)):
                best, chosen = larger, k
        return best

    def _beats(self, larger: _Candidate, best: _Candidate) -> Passes[bool]:
        """More clusters give a narrower prior, which by itself flatters tied rows. So the larger
        mixture must also beat the smaller one as it would be under that prior."""
        bic = self._bic(larger)
        if not larger.fit.mixture.weights.all() or bic >= self._bic(best):
            return False
        if self.prior is not None or larger.prior is None:
            return True
        scales = larger.prior.scale
        widest = scales[[np.log(cov.variances(scales)).sum(axis=1).argmax()]]
        prior = larger.prior._replace(scale=widest)
        found = yield m_step(best.found, best.fit.mixture, self.options.form, prior)
        return bic < self._bic(best._replace(found=found))

    def _bic(self, candidate: _Candidate) -> float:
        found, n_parameters = candidate.found, candidate.fit.mixture.n_parameters(self.options.form)
        return float(n_parameters * np.log(max(found.masses.sum(), 1)) - 2 * found.log_likelihood)

    def _likeliest_restart(self, k: int) -> Passes[_Candidate]:
        """The penalised objective cannot judge between restarts, as their priors may differ."""
        best, n_starts = None, self.options.n_init if k > 1 else 1
        for restart in range(n_starts):
            try:
                fit, prior = yield from self._climb(k, restart)
            except cov.SingularError:
                if best is None and restart == n_starts - 1:
                    raise
                continue
            found = yield fit.mixture
            if best is None or found.log_likelihood > best.found.log_likelihood:
                best = _Candidate(fit, prior, found)
        assert best is not None
        return best

    def _climb(self, k: int, restart: int) -> Passes[tuple[MixtureFit, cov.Prior | None]]:
        """Even "ml" starts from the "map" estimate of the clusters, as they may be singular."""
        options, form, centres = self.options, self.options.form, self.given.means
        if centres is None:
            centres = self.clustering.centres(k, np.random.default_rng([self.seed, k, restart]))
        spheres = self.clustering.spheres(centres, form.scatter)
        clusters = self.clustering.clusters(centres, form.scatter)
        prior = self.prior or self._prior_from(clusters.moments, centres)
        start = self.given.over(m_step(clusters, spheres, form, prior))
        kept = prior if options.estimate == "map" else None
        return (
            yield from climb(start, form, kept, options.max_iter, options.tol, self.owner)
        ), kept

    def _prior_from(self, clusters: Moments, centres: Floats) -> cov.Prior:
        """A narrow cluster narrows its own prior, but not by holding many copies of a row."""
        if self.options.form.tied:
            own = Moments.zeros(1, len(self.total_variances), "diagonal")
        else:
            own = self.clustering.clusters(centres, "diagonal", distinct=True).moments
            own = replace(own, scatter=np.where(own.weights < _FEW_ROWS, 0, own.scatter))
        prior = self.options.default_prior(clusters, own, self.total_variances)
        strength = self.options.prior_strength or max(prior.strength, _LEAST_STRENGTH)
        return prior._replace(strength=strength)
