"""The commands on a small file and a large one, beside scripts of pandas and scikit-learn.

Both run as processes of their own, start-up included. BAYESRULE_FILE_ROWS sets the large size.
"""

import os
import pickle
import re
import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

import bayesrule as br

N_ROWS = int(os.environ.get("BAYESRULE_FILE_ROWS", "4000000"))
N_COLUMNS, N_CLASSES, GROUP_ROWS = 8, 4, 1_000_000


READ = """
import pickle, sys
import pandas as pd
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
saved, source, output = sys.argv[1:]
is_csv = source.endswith(".csv")
X = pd.read_csv(source) if is_csv else pd.read_parquet(source)
y = X.pop("label")
"""
SCRIPTS = {
    "fit": """
pickle.dump(QuadraticDiscriminantAnalysis(solver="eigen").fit(X, y), open(output, "wb"))
""",
    "predict": """
model = pickle.load(open(saved, "rb"))
proba = model.predict_proba(X)
labels = pd.Categorical.from_codes(proba.argmax(axis=1), model.classes_)
result = pd.DataFrame({"prediction": labels, "risk": 1 - proba.max(axis=1)})
result.to_csv(output, index=False) if is_csv else result.to_parquet(output)
""",
    "evaluate": """
model = pickle.load(open(saved, "rb"))
proba = model.predict_proba(X)
wrong = pd.Categorical(y, model.classes_).codes != proba.argmax(axis=1)
print(f"error {wrong.mean():.4f}")
""",
}


def rows(n, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, N_CLASSES, n)
    X = pd.DataFrame((rng.normal(size=(n, N_COLUMNS)) + np.eye(N_COLUMNS)[y]).round(4))
    return X.add_prefix("x"), pd.Series(np.array([*"abcd"])[y], name="label")


@pytest.fixture(
    scope="module", params=product([1000, 200_000, N_ROWS], ["parquet", "csv"]), ids=str
)
def job(request, tmp_path_factory):
    (n_rows, suffix), folder = request.param, tmp_path_factory.mktemp("job")
    peer = QuadraticDiscriminantAnalysis().fit(*rows(20_000, 0))
    (folder / "peer.pickle").write_bytes(pickle.dumps(peer))
    br.GaussianClassifier(estimate="ml").fit(*rows(20_000, 0)).save(folder / "ours.npz")

    source, errors = folder / f"rows.{suffix}", 0
    schema = pa.schema([*((f"x{j}", pa.float64()) for j in range(N_COLUMNS)), ("label", pa.utf8())])
    with (pq.ParquetWriter if suffix == "parquet" else pyarrow.csv.CSVWriter)(
        source, schema
    ) as file:
        for first in range(0, n_rows, GROUP_ROWS):
            X, y = rows(min(GROUP_ROWS, n_rows - first), first + 1)
            file.write_table(pa.Table.from_pandas(X.assign(label=y), schema))
            errors += np.count_nonzero(peer.predict(X) != y)
    yield source, n_rows, peer.predict_proba(X), errors / n_rows
    for path in folder.iterdir():
        path.unlink()


def run(*arguments):
    """What the process prints, and its peak memory in bytes."""
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, text=True) as own:
        printed, (_, status, usage) = own.stdout.read(), os.wait4(own.pid, 0)
    assert status == 0
    return printed, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


@pytest.mark.parametrize("contender", ["bayesrule", "pandas + scikit-learn"])
@pytest.mark.parametrize("command", SCRIPTS)
def test_command(race, benchmark, job, command, contender):
    source, n_rows, last_posteriors, error = job
    output, ours = source.with_stem("output"), source.with_name("ours.npz")
    arguments = ["-c", READ + SCRIPTS[command], source.with_name("peer.pickle"), source, output]
    if contender == "bayesrule":
        own = {
            "fit": [source, "--target", "label", "--model", "qda", "-o", output],
            "predict": [ours, source, "-o", output],
            "evaluate": [ours, source],
        }
        arguments = ["-m", "bayesrule", command, *own[command]]
    work = f"{command}, {source.suffix[1:]} file of {n_rows:,} x {N_COLUMNS}"
    target = 3 if command == "predict" and n_rows >= 20_000_000 else None
    printed, peak = race(work, contender, lambda: run(*arguments), target=target)
    benchmark.extra_info["peak memory, MB"] = peak // 10**6

    if command == "fit":
        model = br.load(output) if contender == "bayesrule" else pickle.loads(output.read_bytes())
        np.testing.assert_allclose(model.means_, np.eye(N_CLASSES, N_COLUMNS), atol=8 / n_rows**0.5)
    elif command == "evaluate":
        assert float(re.search(r"error +(\S+)", printed)[1]) == pytest.approx(error, abs=1e-4)
    else:
        found = (pq.read_table if output.suffix == ".parquet" else pyarrow.csv.read_csv)(output)
        assert found.num_rows == n_rows
        risk = found["risk"][-len(last_posteriors) :]
        np.testing.assert_allclose(risk, 1 - last_posteriors.max(axis=1), atol=1e-9)
    assert contender != "bayesrule" or peak < 1e9
