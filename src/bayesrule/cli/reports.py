"""The tables that the commands print."""

import copy
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bayesrule.cli.console import listed, printable
from bayesrule.columns.column import as_text
from bayesrule.decision.evaluation import Evaluation


def title(clf: Any) -> str:
    """The estimator as Python would make it, without its rule."""
    if hasattr(clf, "best_"):
        return f"{title(clf.best_)}, chosen by {type(clf).__name__},"
    plain = {"rule": None, "verbose": False, "n_jobs": None}
    own = {name: value for name, value in plain.items() if hasattr(clf, name)}
    return " ".join(repr(copy.copy(clf).set_params(**own)).split())


def show_evaluation(result: Evaluation) -> None:
    always = as_text(result.baseline_action)
    _show(
        None,
        [
            ("rows", f"{result.confusion.sum():,}", ""),
            ("error", f"{result.error:.4f}", "of the class of least risk"),
            ("log loss", f"{result.log_loss:.4f}", ""),
            ("cost", f"{result.cost:.4f}", "realised, per row"),
            ("predicted cost", f"{result.predicted_cost:.4f}", "what the model expected"),
            ("baseline cost", f"{result.baseline_cost:.4f}", f"of always choosing {always!r}"),
            ("coverage", f"{result.coverage:.4f}", "the share of rows given a class"),
        ],
        "lrl",
    )
    rows = zip(result.classes.tolist(), result.confusion.tolist(), strict=True)
    _show(["true \\ action", *result.actions], ([label, *counts] for label, counts in rows))


def show_leaderboard(leaderboard: Sequence[Any]) -> None:
    _show(
        ["model", "cost", "error", "log loss", "rows/s"],
        (
            [
                entry.name,
                *(f"{figure:.4f}" for figure in (entry.cost, entry.error, entry.log_loss)),
                f"{float(f'{entry.rows_per_second:.2g}'):,.0f}",
            ]
            for entry in leaderboard
        ),
    )


def show_model(estimator: Any) -> None:
    state, model = estimator._state, estimator._model
    facts = [
        ("model", title(estimator).rstrip(",")),
        ("rows", f"{state.class_weights.sum():,.10g}"),
    ]
    facts += [("target", state.target)] if state.target else []
    if hasattr(estimator, "decide"):
        facts.append(("temperature", f"{model.temperature:.4g}"))
        if model.policy.min_log_density is not None:
            facts.append(("min log density", f"{model.policy.min_log_density:.6g}"))
    _show(None, facts, "ll")
    if hasattr(estimator, "decide"):
        _show_classes(estimator)
    schema, ignored = model.schema, set(estimator.ignored_features_)
    _show(
        ["column", "type", "values"],
        (
            [name, *(("ignored", "") if name in ignored else _column(categories, cuts))]
            for name, categories, cuts in zip(
                map(schema.name, range(schema.n_columns)),
                schema.categories,
                schema.cuts,
                strict=True,
            )
        ),
        "lll",
    )
    if hasattr(estimator, "leaderboard_"):
        show_leaderboard(estimator.leaderboard_)


def _show_classes(clf: Any) -> None:
    is_priced = clf.rule is not None
    costs = clf.loss_ if is_priced else np.zeros((len(clf.classes_), 0))
    actions = [f"cost of {as_text(action)}" for action in clf.actions_[: costs.shape[1]]]
    rows = zip(clf.classes_.tolist(), clf.class_count_, clf.priors_, costs, strict=True)
    _show(
        ["class", "rows", "prior", *actions],
        (
            [label, f"{count:,.10g}", f"{prior:.4f}", *(f"{cost:g}" for cost in own)]
            for label, count, prior, own in rows
        ),
    )


def _column(categories: Any, cuts: Any) -> tuple[str, str]:
    if categories is not None:
        return "category", listed([*map(as_text, categories.tolist())], 4)
    if cuts is None:
        return "number", ""
    shown = ", ".join(f"{cut:.6g}" for cut in cuts[:6]) + ", ..." * (len(cuts) > 6)
    return "binned", f"cuts at {shown}" if len(cuts) else "one bin"


def _show(header: Sequence[Any] | None, rows: Iterable[Sequence[Any]], align: str = "l") -> None:
    """``align`` has an "l" for each column to set left. No cell is cut short or read as markup."""

    def cell(value: Any) -> Text:
        return Text(printable(as_text(value)))

    table = Table(
        box=box.SIMPLE_HEAD, show_header=header is not None, show_edge=False, pad_edge=False
    )
    for j, name in enumerate(header or align):
        table.add_column(cell(name), justify="left" if align[j : j + 1] == "l" else "right")
    for row in rows:
        table.add_row(*map(cell, row))
    console = Console(width=10**6)
    with console.capture() as capture:
        console.print(table)
    sys.stdout.writelines(f"{line.rstrip()}\n" for line in [*capture.get().splitlines(), ""])
