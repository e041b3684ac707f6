"""Runs the command line in this process, in a folder of its own."""

import csv
import io
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

cli = pytest.importorskip("bayesrule.cli")
pytest.importorskip("duckdb")


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return [*csv.DictReader(io.StringIO(self.out, newline=""))]


class Command:
    def __init__(self, capture):
        self._capture = capture

    def __call__(self, line, *more):
        """The words of ``line``, then any that hold spaces. It must succeed."""
        result = self._run(line, *more)
        assert result.status == 0, result.err
        return result

    def fails(self, line, *more):
        """Its one line of error."""
        result = self._run(line, *more)
        *notes, error = result.err.splitlines()
        assert result.status != 0
        assert error.startswith("bayesrule: error: ")
        assert all(each.startswith("bayesrule: ") for each in notes)
        return error

    def _run(self, line, *more):
        status = cli.run([*line.split(), *map(str, more)])
        return Result(status, *self._capture.readouterr())


def write(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))


def loans(n=120):
    rng = np.random.default_rng(0)
    bad = rng.random(n) < 0.4
    frame = pd.DataFrame(
        {
            "income": (rng.normal(size=n) - 2 * bad).round(2),
            "years": rng.integers(0, 40, n) + 10 * bad,
            "town": np.array(["Köln", "Bonn", "Bad Ems"])[rng.integers(0, 2, n) + bad],
            "status": np.where(bad, "bad", "good"),
        }
    )
    frame.loc[5, "income"] = frame.loc[9, "town"] = None
    return frame


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """The folder holds loans.csv."""
    monkeypatch.chdir(tmp_path)
    write("loans.csv", loans().to_csv(index=False, lineterminator="\n"))
    return Command(capsys)
