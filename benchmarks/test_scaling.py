"""How time and memory follow the rows, and time the threads.

For rows, a ratio of 1x is linear and more is better. For threads it is the gain over one.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sweep import MODELS, OURS, table

N_ROWS, N_COLUMNS, N_CLASSES = 300_000, 19, 6
LINEAR = [model for model, pair in MODELS.items() if not pair.is_pairwise]

# Linux can forget a process's peak, so that the table's own making does not count.
PEAK_SCRIPT = r"""
import re, sys
from pathlib import Path
from sklearn.base import clone
from sweep import MODELS, fitted, table

def megabytes(field):
    return int(re.search(field + r":\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024

def added(call):
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS")
    result = call()
    print(megabytes("VmHWM") - before - getattr(result, "nbytes", 0) / 2**20)
    return result

model, shape = sys.argv[1], [*map(int, sys.argv[2:])]
X, y = table(*shape, MODELS[model].on_counts)
unfitted = clone(fitted(model, (1000, *shape[1:])))
clf = added(lambda: unfitted.fit(X, y))
added(lambda: clf.predict_proba(X))
"""

each_method = pytest.mark.parametrize("method", ["fit", "predict_proba"])


def calls_of(model, method, n, n_parts=1, n_jobs=None):
    """One for each part of the rows."""
    X, y = table(n, N_COLUMNS, N_CLASSES, MODELS[model].on_counts)
    clf = clone(MODELS[model].ours).set_params(n_jobs=n_jobs).fit(X[:30_000], y[:30_000])
    return [
        partial(clf.fit, *part) if method == "fit" else partial(clf.predict_proba, part[0])
        for part in zip(np.split(X, n_parts), np.split(y, n_parts), strict=True)
    ]


def check(found, n):
    if hasattr(found, "predict"):
        assert found.class_count_.sum() == n
    else:
        np.testing.assert_allclose(found.sum(axis=1), np.ones(n))


@pytest.mark.parametrize("n_parts", [1, 10])
@each_method
@pytest.mark.parametrize("model", LINEAR)
def test_ten_times_the_rows(race, model, method, n_parts):
    calls, work = calls_of(model, method, 10 * N_ROWS, n_parts), f"{model} {method}, in one batch"
    # Every result is kept, since memory that is reused costs less than fresh memory.
    found = race(work, OURS if n_parts == 1 else "in ten", lambda: [call() for call in calls])
    check(found[0], 10 * N_ROWS // n_parts)


@pytest.mark.parametrize("n_jobs", [2, 1])
@each_method
@pytest.mark.parametrize("model", MODELS)
def test_a_second_thread(race, model, method, n_jobs):
    n = 20_000 if MODELS[model].is_pairwise else N_ROWS
    [call] = calls_of(model, method, n, n_jobs=n_jobs)
    check(race(f"{model} {method}, two threads", OURS if n_jobs == 2 else "one thread", call), n)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("model", LINEAR)
def test_memory(model, capsys):
    def added(n):
        arguments = [sys.executable, "-c", PEAK_SCRIPT, model, n, N_COLUMNS, N_CLASSES]
        output = subprocess.check_output([*map(str, arguments)], cwd=Path(__file__).parent)
        return [*map(float, output.split())]

    (small_fit, _), (large_fit, scoring) = added(N_ROWS), added(10 * N_ROWS)
    with capsys.disabled():
        print(f"{model}: fit {small_fit:.0f} then {large_fit:.0f} MB; scoring {scoring:.0f} MB")
    assert large_fit < 10 * max(small_fit, 0) + 64
    assert scoring < 16
