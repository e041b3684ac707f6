"""``evaluate``."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bayesrule.cli import cells, reports
from bayesrule.cli.console import counted, listed, note
from bayesrule.cli.formats.source import Chunk, narrowed
from bayesrule.cli.formats.writers import require_writable
from bayesrule.cli.matching import Coder, MatchedFile, Unseen
from bayesrule.cli.options import Dialect
from bayesrule.cli.ordered import ordered_map, threads_for_each
from bayesrule.columns.column import Column, Dictionary, as_text
from bayesrule.columns.table import Table
from bayesrule.decision.evaluation import Tally
from bayesrule.kernels.types import Array, Indices
from bayesrule.loading import load, load_classifier_model
from bayesrule.model.atomic import replacing
from bayesrule.model.model import Model

_PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


class _Part(NamedTuple):
    X: Table
    labels: Indices  # -1 where there is none
    tally: Tally


def evaluate(
    saved: Path, data: Path, dialect: Dialect, target: str | None, picture: Path | None
) -> None:
    if picture is not None:
        require_writable(picture, [saved, data])
        if picture.suffix.lower() not in _PICTURES:
            raise ValueError(f"--plot needs a name that ends in {', '.join(_PICTURES)}")
        if find_spec("matplotlib") is None:
            raise ValueError("--plot needs bayesrule's 'plot' extra: pip install matplotlib")
    model, fitted_target = load_classifier_model(saved)
    target = target or fitted_target
    file = MatchedFile(model.schema, data, dialect, [target] if target else [])
    target = target or _only_other_column(file)
    tally, n_rows, plotted = None, 0, []
    for part in _parts(file, target, model):
        tally = part.tally if tally is None else tally.merge(part.tally)
        n_rows += len(part.labels)
        if picture is not None:
            plotted.append(part)
    if tally is None or not tally.confusion.any():
        raise file.source.error(f"it has no row with a label in column {target!r}")
    if unlabelled := n_rows - int(tally.confusion.sum()):
        note(f"left out {counted(unlabelled, 'row')} without a label")
    file.report()
    reports.show_evaluation(tally.evaluation(model.classes, model.policy, is_weighted=False))
    if picture is not None:
        _draw(load(saved), *_labelled_rows(plotted, model.classes), picture)


def _only_other_column(file: MatchedFile) -> str:
    """A model that was fitted in Python does not know the name of its labels."""
    taken = {"", *map(str.strip, file.features)}
    others = [name for name in file.source.names if name.strip() not in taken]
    if len(others) != 1:
        raise file.source.error(
            f"name the column of labels with --target. It has {listed(file.source.names, 40)}"
        )
    return others[0]


def _parts(file: MatchedFile, target: str, model: Model) -> Iterator[_Part]:
    source, classes, threads = file.source, model.classes, threads_for_each()
    coder = Coder(classes)

    def assess(chunk: Chunk) -> tuple[_Part, dict[str, Unseen], Unseen]:
        written = cells.read_labels(source, chunk, target).dictionary_encode()
        (X, unseen), (labels, strangers) = file.read(chunk), coder.read(written, source.dialect)
        assessment = model.assess(model.schema.rows(X), threads, in_logs=True)
        tally = Tally.of(assessment, np.maximum(labels.codes, 0), (labels.codes >= 0) * 1.0)
        return _Part(X, labels.codes, tally), unseen, strangers

    chunks = narrowed(source.chunks([*file.features, target]), len(classes))
    for part, unseen, strangers in ordered_map(assess, chunks):
        file.count(unseen)
        if strangers.n_cells:
            raise source.error(
                f"column {target!r} has {listed([*strangers.examples])}, which the model never "
                f"saw: its classes are {listed([*map(as_text, classes.tolist())], 30)}. "
                "--missing with that label leaves such rows out"
            )
        yield part


def _labelled_rows(parts: list[_Part], classes: Array) -> tuple[Table, Array]:
    codes, first = np.concatenate([part.labels for part in parts]), parts[0].X
    labelled = codes >= 0

    def column(j: int) -> Column:
        own: list[Any] = [part.X.column(j) for part in parts]
        if isinstance(own[0], Dictionary):
            return Dictionary(np.concatenate([each.codes for each in own])[labelled], own[0].values)
        return np.concatenate(own)[labelled]

    columns = [*map(column, range(first.n_columns))]
    X = Table(int(labelled.sum()), len(columns), first.names, columns.__getitem__)
    return X, classes[codes[labelled]]


def _draw(clf: Any, X: Table, y: Array, path: Path) -> None:
    from matplotlib.figure import Figure

    from bayesrule import plot

    figure = Figure(figsize=(10, 4.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    plot.reliability(clf, X, y, ax=left)
    plot.cost_coverage(clf, X, y, ax=right)
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=120)
