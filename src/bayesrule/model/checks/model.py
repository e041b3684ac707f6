"""The checks of a whole model, and those that all kinds of term share."""

from collections.abc import Mapping

import numpy as np

from bayesrule.kernels.rows import Kind
from bayesrule.kernels.types import Array, Indices
from bayesrule.model.checks.fields import EXTENDED, LOGARITHM, POSITIVE, Fields, ascends
from bayesrule.model.checks.terms import KINDS, TermSource


def check_model(arrays: Mapping[str, Array]) -> None:
    """Raise a ValueError that names the first field that is missing or inconsistent."""
    fields = Fields(arrays)
    kinds, levels = _check_schema(fields.under("schema"))
    n_classes = fields.count_texts("classes")
    fields.reals("log_priors", (n_classes,), LOGARITHM)
    fields.reals("temperature", (), POSITIVE)
    _check_policy(fields.under("policy"), n_classes)
    fields.require(n_classes > 0, "classes", "is empty")
    n_terms = int(fields.indices("n_terms", ()))
    fields.require(f"terms/{n_terms}/kind" not in fields, "n_terms", "leaves out a term")
    for t in range(n_terms):
        _check_term(fields.under(f"terms/{t}"), kinds, levels, n_classes)


def _check_schema(fields: Fields) -> tuple[Indices, Indices]:
    n_names, cuts = fields.count_texts("names"), fields.reals("cuts", (None,))
    kinds = fields.indices("kinds", (None,), len(Kind))
    levels = fields.indices("levels", kinds.shape)
    n_categories = fields.count_texts("categories")
    fields.require(len(kinds) > 0, "kinds", "is empty")
    fields.require(n_names in (0, len(kinds)), "names", "has the wrong length")
    fields.require(not levels[kinds == Kind.NUMBER].any(), "levels", "is not 0 for a number")
    n_cuts = levels[kinds == Kind.BINNED] - 1
    matches = levels[kinds == Kind.CATEGORY].sum() == n_categories and n_cuts.sum() == len(cuts)
    fields.require(matches and all(n_cuts >= 0), "levels", "does not match the categories and cuts")
    fields.require(all(map(ascends, np.split(cuts, n_cuts.cumsum()))), "cuts", "is not ascending")
    return kinds, levels


def _check_policy(fields: Fields, n_classes: int) -> None:
    n_costed = fields.count_texts("actions") - 1 - ("reject_cost" in fields)
    for name in ("reject_cost", "ratio_threshold"):
        if name in fields:
            fields.reals(name, ())
    if "min_log_density" in fields:
        fields.reals("min_log_density", (), EXTENDED)
    fields.require(n_costed >= n_classes, "actions", "is too short")
    is_testable = "ratio_threshold" not in fields or n_classes == 2
    fields.require(is_testable, "ratio_threshold", "needs two classes")
    if n_costed > n_classes or "loss" in fields:
        fields.reals("loss", (n_classes, n_costed))


def _check_term(fields: Fields, kinds: Indices, levels: Indices, n_classes: int) -> None:
    kind = fields.text("kind")
    fields.require(kind in KINDS, "kind", "names a term that this version does not know")
    check, reads_numbers = KINDS[kind]
    columns = fields.indices("columns", (None,), len(kinds))
    classes = fields.indices("classes", (None,), n_classes)
    fields.require(ascends(np.sort(columns), strictly=True), "columns", "repeats a column")
    is_readable = (kinds[columns] == Kind.NUMBER) == reads_numbers
    fields.require(is_readable.all(), "columns", "has one of another kind")
    is_ordered = len(classes) > 0 and ascends(classes, strictly=True)
    fields.require(is_ordered, "classes", "is empty or not ascending")
    check(TermSource(fields, levels[columns].tolist(), len(classes)))
