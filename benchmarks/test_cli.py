"""``bayesrule predict`` on a large file, beside a script of pandas and scikit-learn.

Both run as processes of their own, start-up included. BAYESRULE_FILE_ROWS sets the size.
"""

import os
import pickle
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

import bayesrule as br

N_ROWS = int(os.environ.get("BAYESRULE_FILE_ROWS", "4000000"))
N_COLUMNS, N_CLASSES, GROUP_ROWS = 8, 4, 1_000_000
TARGET = 3 if N_ROWS >= 20_000_000 else None  # On smaller files, imports take much of the time.

SCRIPT = """
import pickle, sys
import pandas as pd
model, source, output = pickle.load(open(sys.argv[1], "rb")), *sys.argv[2:]
is_csv = source.endswith(".csv")
X = pd.read_csv(source) if is_csv else pd.read_parquet(source)
proba = model.predict_proba(X.to_numpy())
labels = pd.Categorical.from_codes(proba.argmax(axis=1), model.classes_)
result = pd.DataFrame({"prediction": labels, "risk": 1 - proba.max(axis=1)})
result.to_csv(output, index=False) if is_csv else result.to_parquet(output)
"""


def rows(n, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, N_CLASSES, n)
    return (rng.normal(size=(n, N_COLUMNS)) + np.eye(N_COLUMNS)[y]).round(4), y


@pytest.fixture(scope="module", params=["parquet", "csv"])
def job(request, tmp_path_factory):
    folder, (X, y) = tmp_path_factory.mktemp("job"), rows(20_000, 0)
    labels = np.array([f"class {k}" for k in range(N_CLASSES)])[y]
    peer = QuadraticDiscriminantAnalysis().fit(X, labels)
    (folder / "peer.pickle").write_bytes(pickle.dumps(peer))
    br.GaussianClassifier(estimate="ml").fit(X, labels).save(folder / "ours.npz")

    source = folder / f"rows.{request.param}"
    schema = pa.schema([(f"x{j}", pa.float64()) for j in range(N_COLUMNS)])
    open_writer = pq.ParquetWriter if request.param == "parquet" else pyarrow.csv.CSVWriter
    with open_writer(source, schema) as writer:
        for first in range(0, N_ROWS, GROUP_ROWS):
            X = rows(min(GROUP_ROWS, N_ROWS - first), first + 1)[0]
            writer.write_table(pa.table([*X.T], schema=schema))
    yield source, peer.predict_proba(X)
    for path in folder.iterdir():
        path.unlink()


def peak_bytes(*arguments):
    with subprocess.Popen([sys.executable, *arguments]) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


@pytest.mark.parametrize("contender", ["bayesrule", "pandas + scikit-learn"])
def test_predict(race, benchmark, job, contender):
    source, last_posteriors = job
    output = source.with_stem("decisions")
    arguments = ["-c", SCRIPT, source.with_name("peer.pickle"), source, output]
    if contender == "bayesrule":
        arguments = [
            "-m",
            "bayesrule",
            "predict",
            source.with_name("ours.npz"),
            source,
            "-o",
            output,
        ]
    work = f"predict, {source.suffix[1:]} file of {N_ROWS:,} x {N_COLUMNS}"
    peak = race(work, contender, lambda: peak_bytes(*arguments), target=TARGET)
    benchmark.extra_info["peak memory, MB"] = peak // 10**6

    found = (pq.read_table if output.suffix == ".parquet" else pyarrow.csv.read_csv)(output)
    assert found.num_rows == N_ROWS
    risk = found["risk"][-len(last_posteriors) :]
    np.testing.assert_allclose(risk, 1 - last_posteriors.max(axis=1), atol=1e-9)
    assert contender != "bayesrule" or peak < 1e9
