"""``fit`` and ``compare``."""

import ast
import sys
from collections.abc import Callable
from dataclasses import fields, replace
from functools import reduce
from pathlib import Path
from typing import Any

import bayesrule as br
from bayesrule.classifiers import passes
from bayesrule.cli import reports
from bayesrule.cli.console import counted, listed, note
from bayesrule.cli.costs import read_costs
from bayesrule.cli.formats.writers import require_writable
from bayesrule.cli.labelled import TrainingFile
from bayesrule.cli.options import MODELS, Training
from bayesrule.columns.targets import read_classes
from bayesrule.decision.policy import Policy
from bayesrule.decision.rule import DecisionRule
from bayesrule.densities.mixture.source import Part

_WORDS = {"true": True, "false": False, "none": None}
_RULE_SETTINGS = {each.name for each in fields(DecisionRule)} - {
    "loss",
    "reject_cost",
    "ratio_test",
}


def fit(job: Training, output: Path) -> None:
    require_writable(output, [job.path, job.loss])
    clf, file = _prepare(job)
    if passes.can_fit_in_parts(clf) and not (passes.is_iterative(clf) or file.is_small):
        _fit_in_parts(clf, file)
    else:
        clf.fit(*file.whole())
    clf._fitted = replace(clf._fitted, target=file.target)
    clf.save(output)
    rows, columns = counted(file.n_rows, "row"), counted(len(file.features), "column")
    note(f"saved {reports.title(clf)} to {output}: {rows}, {columns}, {len(clf.classes_)} classes")


def compare(job: Training) -> None:
    clf, file = _prepare(job)
    reports.show_leaderboard(clf.rank(*file.whole()))


def _prepare(job: Training) -> tuple[Any, TrainingFile]:
    """The estimator and its rows. The quickest checks come first."""
    if job.model not in MODELS:
        raise ValueError(f"--model must be one of {', '.join(MODELS)}, not {job.model!r}")
    name, implied = MODELS[job.model]
    clf = getattr(br, name)(**implied)
    known = clf.get_params(deep=False).keys() - {"rule"}
    settings = dict(map(_read_setting, job.settings))
    if strangers := sorted(settings.keys() - known - _RULE_SETTINGS):
        raise ValueError(
            f"--model {job.model} has no setting {listed(strangers)}. "
            f"It has: {', '.join(sorted(known | _RULE_SETTINGS))}"
        )
    of_rule = {name: settings.pop(name) for name in _RULE_SETTINGS & settings.keys()}
    loss = None if job.loss is None else read_costs(job.loss, job.dialect)
    rule = DecisionRule(loss, job.reject_cost, **of_rule)
    if "verbose" in known:
        clf.set_params(verbose=sys.stderr.isatty())
    clf.set_params(**settings)._check_parameters()

    file = TrainingFile(job, takes_categories="categorical" in known)
    rule = _matched(rule, file, job.loss)
    return clf.set_params(rule=None if rule == DecisionRule() else rule), file


def _read_setting(setting: str) -> tuple[str, Any]:
    """The value is a Python literal, or else plain text."""
    name, equals, text = (part.strip() for part in setting.partition("="))
    if not equals:
        raise ValueError(f"--set takes NAME=VALUE, not {setting!r}")
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError):
        value = _WORDS.get(text.lower(), text)
    return name.replace("-", "_"), value


def _matched(rule: DecisionRule, file: TrainingFile, loss_path: Path | None) -> DecisionRule:
    """The rule, checked against the classes, and with no outcome named like one of them."""
    try:
        actions = Policy.of(rule, read_classes([*file.class_counts])).actions
    except ValueError as error:
        raise ValueError(f"{loss_path}: {error}" if loss_path else error) from None
    for parameter in ("reject_label", "unknown_label"):
        if actions.count(label := getattr(rule, parameter)) > 1:
            other: Any = f"({label})"
            note(f"{label!r} is a class or an action, so that outcome is written {other!r}")
            rule = replace(rule, **{parameter: other})
    return rule


def _fit_in_parts(clf: Any, file: TrainingFile) -> None:
    """The sample gives the bins, and the next pass the statistics."""
    schema = clf._read_batch(*file.sample(), None).schema
    pieces = (passes.Piece(*part) for part in file.parts())
    fitted = reduce(passes.combine, (passes.first_pass(clf, schema, each) for each in pieces))
    assert fitted is not None
    common = fitted.schema, fitted.classes

    def source(step: Callable[[Part], Any]) -> Any:
        pieces = (passes.Piece(*part) for part in file.parts())
        batches = (passes.read_part(clf, *common, each) for each in pieces)
        return reduce(lambda a, b: a.merge(b), (step(Part(batch)) for batch in batches))

    if passes.has_joint_gaps(clf, fitted):
        fitted = passes.fill_gaps_together(clf, fitted, source)
    clf._fitted = clf._finalise(passes.later_passes(clf, fitted, source))
