"""``predict``: a stream of chunks, each read, scored and written in turn."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from bayesrule.cli.console import counted, listed, note
from bayesrule.cli.formats.source import Chunk, narrowed
from bayesrule.cli.formats.writers import RowWriter, require_writable
from bayesrule.cli.matching import MatchedFile, Unseen
from bayesrule.cli.options import Dialect
from bayesrule.cli.ordered import ordered_map, threads_for_each
from bayesrule.columns.column import as_text
from bayesrule.loading import load_classifier_model


class _Scored(NamedTuple):
    encoded: Any
    unknown_rows: list[int]  # the first few
    n_unknown: int
    unseen: dict[str, Unseen]


def predict(
    saved: Path, data: Path, dialect: Dialect, keep: list[str], proba: bool, output: Path | None
) -> None:
    if output is not None:
        require_writable(output, [saved, data])
    writer, (model, _) = RowWriter(output), load_classifier_model(saved)
    model.policy.require_distinct_labels()
    keep, file = [*dict.fromkeys(keep)], MatchedFile(model.schema, data, dialect, keep)
    file.source.verbatim, threads = keep, threads_for_each()
    actions = pa.array(map(as_text, model.policy.actions), pa.string())
    answers = ["prediction", "risk"]
    answers += [f"p_{as_text(label)}" for label in model.classes.tolist()] if proba else []
    if taken := [name for name in keep if name in answers]:
        raise ValueError(f"--keep {listed(taken)}: the output has such a column of its own")

    def score(chunk: Chunk) -> _Scored:
        X, unseen = file.read(chunk)
        if proba:
            decisions, posteriors, _ = model.assess(model.schema.rows(X), threads, in_logs=False)
        else:
            decisions = model.decide(model.schema.rows(X), threads)
        unknown = decisions.action == len(actions) - 1
        gaps = unknown if unknown.any() else None
        columns = [chunk.batch.column(name) for name in keep]
        columns.append(pa.DictionaryArray.from_arrays(decisions.action.astype(np.int32), actions))
        columns.append(pa.array(decisions.risk, mask=gaps))
        if proba:
            columns += [pa.array(each, mask=gaps) for each in posteriors.T]
        rows = chunk.first + np.flatnonzero(unknown)
        encoded = writer.encode(pa.record_batch(columns, keep + answers))
        return _Scored(encoded, rows[:3].tolist(), len(rows), unseen)

    unknown_rows, n_unknown = list[int](), 0

    def encoded() -> Iterator[Any]:
        nonlocal unknown_rows, n_unknown
        chunks = file.source.chunks([*file.features, *keep], "Predicting")
        for each in ordered_map(score, narrowed(chunks, len(answers))):
            unknown_rows = (unknown_rows + each.unknown_rows)[:3]
            n_unknown += each.n_unknown
            file.count(each.unseen)
            yield each.encoded

    writer.write(keep + answers, encoded())
    file.report()
    if n_unknown:
        note(
            f"{counted(n_unknown, 'row')} could not be classified and got {actions[-1].as_py()!r} "
            f"(row {', '.join(map(str, unknown_rows))}{', ...' * (n_unknown > 3)}): such a row has "
            "an infinite cell, no known cell, or too low a density"
        )
