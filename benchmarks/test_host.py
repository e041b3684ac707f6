"""Each method of a C++ host beside the same call in Python.

cmake -B build && cmake --build build --target host
BAYESRULE_HOST=build/cpp/tests/host pytest benchmarks/test_host.py
"""

import os
import subprocess
from functools import cache, partial

import pytest
from sweep import MODELS, OURS, fitted, table

HOST = os.environ.get("BAYESRULE_HOST")
METHODS = [
    "log_likelihood",
    "predict_joint_log_proba",
    "predict_log_proba",
    "predict_proba",
    "conditional_risk",
    "score_samples",
    "predict",
    "decide",
]
SHAPE = 10_000, 16, 10

pytestmark = pytest.mark.skipif(not HOST, reason="BAYESRULE_HOST does not name the program")


def rows_of(model, n):
    return table(n, *SHAPE[1:], MODELS[model].on_counts)[0] * 1.0


@cache
def host_results(model, n, folder):
    fitted(model, SHAPE).save(folder / "model.npz")
    rows_of(model, n).tofile(folder / "rows")
    lines = subprocess.check_output([HOST, folder / "model.npz", folder / "rows"], text=True)
    return {method: [*map(float, rest)] for method, *rest in map(str.split, lines.splitlines())}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n", [1, 100, 10_000, 1_000_000])
@pytest.mark.parametrize("model", MODELS)
def test_host(race, record, tmp_path_factory, model, n, method):
    if MODELS[model].is_pairwise and n > SHAPE[0]:
        pytest.skip("its time for each row is settled long before")
    seconds, total = host_results(model, n, tmp_path_factory.getbasetemp())[method]
    work = f"{model} {method} in C++, {n:,} x {SHAPE[1]}, {SHAPE[2]} classes"
    record(work, OURS, seconds)
    call = partial(getattr(fitted(model, SHAPE), method), rows_of(model, n))
    found = race(work, "our Python call", call, seconds=0.05, pause=0)
    assert total == pytest.approx(getattr(found, "action", found).sum(), rel=1e-9)
