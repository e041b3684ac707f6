"""``evaluate``."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from bayesrule.cli import cells, reports
from bayesrule.cli.console import counted, listed, note
from bayesrule.cli.formats.source import Chunk
from bayesrule.cli.formats.writers import require_writable
from bayesrule.cli.matching import Coder, MatchedFile, Unseen
from bayesrule.cli.options import Dialect
from bayesrule.cli.ordered import ordered_map
from bayesrule.columns.column import Column, Dictionary, as_text
from bayesrule.columns.table import Table
from bayesrule.decision.evaluation import evaluation_of
from bayesrule.kernels.types import Array
from bayesrule.loading import load, load_classifier_model
from bayesrule.model.atomic import replacing

_PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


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
    X, y = _read(file, target or _only_other_column(file), model.classes)
    file.report()
    assessment = model.assess(model.schema.rows(X), 0, in_logs=True)
    reports.show_evaluation(evaluation_of(assessment, model.classes, model.policy, y))
    if picture is not None:
        _draw(load(saved), X, y, picture)


def _only_other_column(file: MatchedFile) -> str:
    """A model that was fitted in Python does not know the name of its labels."""
    taken = {"", *map(str.strip, file.features)}
    others = [name for name in file.source.names if name.strip() not in taken]
    if len(others) != 1:
        raise file.source.error(
            f"name the column of labels with --target. It has {listed(file.source.names, 40)}"
        )
    return others[0]


def _read(file: MatchedFile, target: str, classes: Array) -> tuple[Table, Array]:
    source, coder = file.source, Coder(classes)

    def read(chunk: Chunk) -> tuple[Table, dict[str, Unseen], Dictionary, Unseen]:
        written = cells.read_labels(source, chunk, target).dictionary_encode()
        return *file.read(chunk), *coder.read(written, source.dialect)

    tables, labels, chunks = [], [], source.chunks([*file.features, target])
    for table, unseen, found, strangers in ordered_map(read, chunks):
        file.count(unseen)
        if strangers.n_cells:
            raise source.error(
                f"column {target!r} has {listed([*strangers.examples])}, which the model never "
                f"saw: its classes are {listed([*map(as_text, classes.tolist())], 30)}. "
                "--missing with that label leaves such rows out"
            )
        tables.append(table)
        labels.append(found.codes)
    codes = np.concatenate(labels)
    labelled = codes >= 0
    if not labelled.any():
        raise source.error(f"it has no row with a label in column {target!r}")
    if not labelled.all():
        note(f"left out {counted((~labelled).sum(), 'row')} without a label")

    def column(j: int) -> Column:
        parts: list[Any] = [table.column(j) for table in tables]
        if isinstance(parts[0], Dictionary):
            return Dictionary(np.concatenate([p.codes for p in parts])[labelled], parts[0].values)
        return np.concatenate(parts)[labelled]

    columns = [*map(column, range(len(file.features)))]
    X = Table(int(labelled.sum()), len(columns), tables[0].names, columns.__getitem__)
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
