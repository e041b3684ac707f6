"""The fused pass: columns -> log-likelihoods -> posterior -> conditional risk -> action."""

import copy
from collections.abc import Callable, Mapping
from enum import IntEnum
from importlib import import_module

import numpy as np

from bayesrule.kernels.backend import kernel
from bayesrule.kernels.fields import under
from bayesrule.kernels.rows import (
    TOO_LARGE_TO_SQUARE,
    Block,
    Coding,
    Kind,
    RowError,
    Rows,
    block_size,
    blocks,
)
from bayesrule.kernels.sparse import count_in_rows, dense, is_sparse, is_squarable
from bayesrule.kernels.types import Array, Floats, Indices

_SCORE_TIE = 2e-14  # absolute, on the log scale
_RISK_TIE = 1e-13  # relative


class Stage(IntEnum):
    """Where the pass stops, in the order in which it gets there."""

    LOG_LIKELIHOOD = 0
    EVIDENCE = 1
    JOINT = 2
    LOG_PROBA = 3
    PROBA = 4
    RISK = 5
    PREDICT = 6
    DECIDE = 7
    # These decide as well. A row's values are its posteriors or their logs, its risk and its
    # predicted class: NaN where it cannot be scored.
    ASSESS = 8
    LOG_ASSESS = 9


class Scorer:
    """Runs a model's arrays. Inside, scores and risks have a line for each class or action."""

    def __init__(self, arrays: Mapping[str, Array], threads: int = 0) -> None:
        self._codings = _read_codings(under("schema", arrays))
        self._coded = self._codings if arrays["schema/kinds"].any() else ()
        self._read_decisions(arrays)
        self._terms: list[tuple[Indices, Callable[[Block], Floats]]] = []
        self._used = np.zeros(len(self._codings), bool)
        for fields in _term_fields(arrays):
            module = import_module(f"bayesrule.kernels.terms.{fields['kind'].tobytes().decode()}")
            self._terms.append((fields["classes"], module.build(fields, self._codings)))
            self._used[fields["columns"]] = True

    def deciding(self, arrays: Mapping[str, Array]) -> "Scorer":
        """The same terms, with these arrays' priors, temperature and policy."""
        other = copy.copy(self)
        other._read_decisions(arrays)
        return other

    def run(self, rows: Rows, stage: Stage, threads: int) -> tuple[Floats, Indices | None]:
        """A matrix of values, and from PREDICT on a choice for each row."""
        n_classes, decides = len(self._log_priors), stage >= Stage.DECIDE
        widths = {Stage.EVIDENCE: 1, Stage.RISK: self._n_priced, Stage.PREDICT: 0, Stage.DECIDE: 1}
        values = np.empty((rows.n_rows, widths.get(stage, n_classes + 2 * decides)))
        choices = np.empty(rows.n_rows, np.int64) if stage >= Stage.PREDICT else None
        relative = stage > Stage.JOINT and not (decides and "min_log_density" in self._policy)
        with np.errstate(all="ignore"):
            for block in blocks(rows, self._coded, block_size(rows.n_columns + n_classes)):
                is_regular = is_squarable(block.cells)
                block = block._replace(lenient=decides, is_regular=is_regular)
                scores = self._log_likelihood(block, relative)
                if choices is None:
                    values[block.rows] = self._values(block, scores, stage).T
                    continue
                gaps, top = self._below_top(scores)
                if not decides:
                    _check_rows(block, top)
                    choices[block.rows] = self._predict(scores, gaps)
                    continue
                failed = _failed_rows(block, top)
                choices[block.rows], lines = self._decide(block, scores, gaps, failed)
                if stage > Stage.DECIDE:
                    posteriors = (_softmax if stage == Stage.ASSESS else _log_softmax)(gaps)
                    lines = np.vstack([posteriors, lines, self._predict(scores, gaps)])
                values[block.rows] = np.where(failed, np.nan, lines).T
        return values, choices

    def search(self) -> object:
        """The neighbour search inside a first term of the kind "neighbours"."""
        return vars(self._terms[0][1])["search"]

    def _read_decisions(self, arrays: Mapping[str, Array]) -> None:
        self._log_priors = arrays["log_priors"][:, None]
        self._temperature = float(arrays["temperature"])
        self._policy = under("policy", arrays)
        self._n_priced = len(self._policy["actions_ends"]) - 1

    def _log_likelihood(self, block: Block, relative: bool) -> Floats:
        n_classes = len(self._log_priors)
        scores: Floats | None = None
        for classes, score in self._terms:
            covers_all = len(classes) == n_classes
            part = score(block._replace(relative=relative and covers_all)).T
            if scores is None and covers_all:
                scores = np.require(part, np.float64, ["C", "W"])
                continue
            scores = np.zeros((n_classes, len(block.codes))) if scores is None else scores
            scores[slice(None) if covers_all else classes] += part
        if scores is None:
            return np.zeros((n_classes, len(block.codes)))
        return np.fmax(scores, -np.inf) if np.isnan(scores.max()) else scores

    def _values(self, block: Block, scores: Floats, stage: Stage) -> Floats:
        if stage < Stage.JOINT:
            _check_rows(block, np.zeros(scores.shape[1]))
            return scores if stage == Stage.LOG_LIKELIHOOD else self._evidence(scores)[None]
        gaps, top = self._below_top(scores)
        _check_rows(block, top)
        if stage == Stage.JOINT:
            return scores + self._log_priors
        if stage == Stage.LOG_PROBA:
            return _log_softmax(gaps)
        return _softmax(gaps) if stage == Stage.PROBA else self._risks(gaps)

    def _evidence(self, scores: Floats) -> Floats:
        return log_sum_exp(scores + self._log_priors)

    def _below_top(self, scores: Floats) -> tuple[Floats, Floats]:
        tempered = scores if self._temperature == 1 else scores * (1 / self._temperature)
        gaps = tempered + self._log_priors
        top = gaps.max(axis=0)
        gaps -= top
        gaps *= gaps <= -_SCORE_TIE
        return gaps, top

    def _risks(self, gaps: Floats) -> Floats:
        posterior, policy = _softmax(gaps), self._policy
        risks = policy["loss"].T @ posterior if "loss" in policy else 1 - posterior
        if "reject_cost" in policy:
            return np.vstack([risks, np.full(risks.shape[1], policy["reject_cost"])])
        return risks

    def _choose(self, scores: Floats, risks: Floats) -> Indices:
        if "ratio_threshold" in self._policy:
            return np.asarray(scores[1] - scores[0] > self._policy["ratio_threshold"], np.int64)
        return first_least(risks)

    def _predict(self, scores: Floats, gaps: Floats) -> Indices:
        if "loss" not in self._policy and "ratio_threshold" not in self._policy:
            return _first(gaps == 0)
        return self._choose(scores, self._risks(gaps)[: len(scores)])

    def _decide(
        self, block: Block, scores: Floats, gaps: Floats, failed: Array
    ) -> tuple[Indices, Floats]:
        """The actions, and one line of their risks."""
        risks = self._risks(gaps)
        actions = self._choose(scores, risks)
        unknown = failed | ~self._any_known(block)
        if "min_log_density" in self._policy:
            unknown |= self._evidence(scores) < self._policy["min_log_density"]
        least = risks[actions, np.arange(len(actions))]
        return np.where(unknown, self._n_priced, actions), np.where(unknown, np.nan, least)[None]

    def _any_known(self, block: Block) -> Array:
        if block.is_regular and not self._coded:
            return np.asarray(self._used.any())
        if is_sparse(block.cells):
            return count_in_rows(np.isnan, block.cells) < len(self._codings)
        missing = [-1 if kind == Kind.NUMBER else levels for kind, levels, _ in self._codings]
        known = ~np.isnan(block.cells) & (block.codes != missing)
        return np.asarray((known & self._used).any(axis=1))


make_scorer = kernel(Scorer)


def log_sum_exp(lines: Floats) -> Floats:
    """Along the first axis. Lines that are all minus infinity give minus infinity."""
    top = lines.max(axis=0)
    total: Floats = top + np.log(np.exp(lines - top).sum(axis=0))
    return np.where(np.isfinite(top), total, top)


def first_least(risks: Floats) -> Indices:
    """Along the first axis: the earliest of the risks that are least, to within rounding."""
    least = risks.min(axis=0)
    return _first(risks <= least + np.abs(least) * _RISK_TIE)


def _first(marks: Array) -> Indices:
    """argmax along the first axis, which NumPy's own does one short column at a time."""
    countdown = np.arange(len(marks), 0, -1, dtype=np.min_scalar_type(len(marks)))
    return np.asarray((len(marks) - (marks.T * countdown).T.max(axis=0)) % len(marks))


def _softmax(gaps: Floats) -> Floats:
    odds: Floats = np.exp(gaps)
    odds /= odds.sum(axis=0)
    return odds


def _log_softmax(gaps: Floats) -> Floats:
    """The top's own 1 stays out of the sum, so a posterior near 1 keeps its tiny logarithm."""
    others = (np.exp(gaps) * (gaps != 0)).sum(axis=0) + ((gaps == 0).sum(axis=0) - 1)
    return np.asarray(gaps - np.log1p(others))


def _failed_rows(block: Block, top: Floats) -> Array:
    failed: Array = ~np.isfinite(top)
    return failed if block.is_regular else failed | (count_in_rows(np.isinf, block.cells) > 0)


def _check_rows(block: Block, top: Floats) -> None:
    failed = _failed_rows(block, top)
    if not failed.any():
        return
    row = int(failed.argmax())
    columns = np.flatnonzero(np.abs(dense(block.cells[[row]])) >= TOO_LARGE_TO_SQUARE)
    raise RowError(block.first + row, int(columns[0]) if len(columns) else None)


def _read_codings(schema: Mapping[str, Array]) -> list[Coding]:
    kinds, cuts = schema["kinds"], schema["cuts"]
    codings = [Coding()] * len(kinds)
    for j in np.flatnonzero(kinds).tolist():
        codings[j] = Coding(Kind(kinds[j]), int(schema["levels"][j]))
        if kinds[j] == Kind.BINNED:
            own, cuts = np.split(cuts, [codings[j].levels - 1])
            codings[j] = codings[j]._replace(cuts=own)
    return codings


def _term_fields(arrays: Mapping[str, Array]) -> list[dict[str, Array]]:
    terms: list[dict[str, Array]] = [{} for _ in range(int(arrays["n_terms"]))]
    for path, array in under("terms", arrays).items():
        index, _, name = path.partition("/")
        terms[int(index)][name] = array
    return terms
