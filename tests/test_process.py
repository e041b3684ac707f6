"""How the library behaves in a process: settings, threads, forks, signals and memory."""

import os
import subprocess
import sys
import textwrap
import threading

import numpy as np
import pytest
from tables import blobs

import bayesrule as br

needs_native = pytest.mark.skipif(br.config()["backend"] != "native", reason="no C++ core")
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux process facilities")

SETUP = """
import os, resource, signal, threading, time
import numpy as np
import bayesrule as br
rng = np.random.default_rng(0)
X, y = rng.normal(size=(50_000, 8)), np.arange(50_000) % 4
clf = br.GaussianClassifier(n_jobs=2).fit(X, y)
"""


def run(code, setup="", **environment):
    """What a fresh interpreter prints, errors included."""
    command = [sys.executable, "-c", setup + textwrap.dedent(code)]
    done = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=120
    )
    return (done.stdout + done.stderr).strip()


@needs_native
def test_the_environment_chooses_the_backend():
    show = "import bayesrule; bayesrule.show_config()"
    assert "backend: numpy" in run(show, BAYESRULE_BACKEND="numpy")
    forced = run(show, BAYESRULE_ISA="baseline", OMP_NUM_THREADS="1")
    assert forced == "backend: native\nisa: baseline\nthreads: 1"
    assert "BAYESRULE_BACKEND must be" in run(show, BAYESRULE_BACKEND="fast")
    assert "BAYESRULE_ISA takes" in run(show, BAYESRULE_ISA="sse9")


def test_a_missing_core_warns_once_with_the_reason():
    code = (
        "import sys; sys.modules['bayesrule._core'] = None; import bayesrule as b; b.show_config()"
    )
    printed = run(code, BAYESRULE_BACKEND="")
    assert printed.count("NumPy fallback") == 1
    assert "bayesrule._core" in printed
    assert "backend: numpy" in printed


def test_importing_leaves_scikit_learn_for_later():
    assert run("import sys, bayesrule; print('sklearn' in sys.modules)").startswith("False")


@needs_linux
def test_a_forked_child_predicts():
    code = """
    expected = clf.predict_proba(X)
    if (child := os.fork()) == 0:
        os._exit(0 if np.array_equal(clf.predict_proba(X), expected) else 1)
    print(os.waitpid(child, 0)[1])
    """
    assert run(code, SETUP).startswith("0")


@needs_linux
@pytest.mark.parametrize("call", ["clf.score_samples(many)", "clf.fit(many, labels)"])
def test_ctrl_c_stops_a_long_call_while_other_threads_run(call):
    """Each call is minutes of work on a broadcast row, so only an interrupt ends it in time."""
    code = f"""
    wide = rng.normal(size=(50, 2000))
    clf = br.GaussianClassifier().fit(wide, np.arange(50) % 2)
    many, labels = np.broadcast_to(wide[0], (10**7, 2000)), np.arange(10**7) % 2
    threading.Timer(0.7, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        {call}
    except KeyboardInterrupt:
        print("stopped", clf.class_count_.sum())
    """
    assert run(code, SETUP) == "stopped 50.0"


@needs_linux
def test_ten_million_rows_need_the_output_and_16_mb():
    code = """
    many = np.ones((10**7, 8), np.float32)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    output = clf.predict(many)
    print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 - output.nbytes)
    """
    assert int(run(code, SETUP)) < 16e6


@needs_linux
def test_under_a_memory_cap_limits_refuse_and_exhaustion_is_an_exception():
    code = """
    import pandas as pd
    few, wide = np.arange(400) % 2, rng.normal(size=(400, 5000))
    ids = pd.DataFrame({"id": np.arange(100_000).astype(str), "x": np.arange(100_000) % 3})
    many = np.broadcast_to(X[0], (10**8, 8))
    calls = {
        "ValueError": [
            lambda: br.GaussianClassifier().fit(wide, np.arange(400)),
            lambda: br.GaussianMixture(40).fit(wide),
            lambda: br.AODE().fit(ids, ids.x),
            lambda: br.TAN().fit(ids, ids.x),
            lambda: br.KDB(29, categorical="all").fit(rng.integers(9, size=(400, 30)), few),
            lambda: br.BayesianNetwork(search="exact").fit(wide[:, :40] > 0),
            lambda: br.MaxEntropy([(-9, 9)] * 3, 40).fit(wide[:, :3]),
        ],
        "MemoryError": [
            lambda: clf.predict_proba(many),
            lambda: br.GaussianClassifier().fit(wide, np.arange(400) % 8),
            lambda: br.AODE(categorical="all").fit(rng.integers(5, size=(400, 1000)), few),
            lambda: br.KNNClassifier().fit(X, y).kneighbors(X, 10_000),
        ],
    }
    [getattr(br, name) for name in br.__all__]
    in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + 300 * 2**20, resource.RLIM_INFINITY))
    for expected, each in calls.items():
        for i, call in enumerate(each):
            try:
                print(expected, i, "not raised", call())
            except getattr(__builtins__, expected):
                pass
    print(clf.predict(X).shape)
    """
    assert run(code, SETUP) == "(50000,)"


@needs_native
def test_more_than_2_to_the_31_cells():
    cells = np.zeros((2**19 + 5, 2**12), np.uint8)  # Pages that are only read cost no memory.
    cells[-1, -1] = 200
    train = np.zeros((4, 2**12))
    train[:, -1] = [0, 1, 199, 200]
    clf = br.GaussianClassifier("diagonal").fit(train, [0, 0, 1, 1])
    assert np.flatnonzero(clf.predict(cells)).tolist() == [len(cells) - 1]


def test_threads_predict_while_another_refits(either_backend):
    tables = [blobs(2000, 5, 3), blobs(2000, 5, 4, seed=1)]
    queries = tables[0][0]
    answers = [br.GaussianClassifier().fit(*table).predict_proba(queries) for table in tables]
    clf, seen = br.GaussianClassifier().fit(*tables[0]), []

    def predict():
        for _ in range(50):
            found = clf.predict_proba(queries)
            seen.append(np.allclose(found, answers[found.shape[1] - 3], rtol=0, atol=1e-12))

    threads = [threading.Thread(target=predict) for _ in range(6)]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        for table in tables:
            clf.fit(*table)
    assert seen == [True] * 300
