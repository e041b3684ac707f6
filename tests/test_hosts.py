"""The example hosts, built outside the tree, give what Python gives.

They are built against the installed wheel, and against the plain CMake install under
BAYESRULE_PREFIX if that is set.
"""

import os
import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from saved_models import FOLDER, NAMES, outputs, queries

import bayesrule as br
from bayesrule.columns.column import as_text

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples" / "hosts"
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

pytestmark = pytest.mark.skipif(br.config()["backend"] != "native", reason="needs the C++ core")


def run(*command, text=None, cwd=None, check=True):
    result = subprocess.run(
        command,
        input=text,
        cwd=cwd,
        env=os.environ | {"PATH": PATH},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert result.returncode == 0 or not check, result.stdout + result.stderr
    return result


def wheel_package():
    if Path(br.__file__).is_relative_to(ROOT / "src"):
        pytest.skip("bayesrule is not installed")
    return run(sys.executable, "-m", "bayesrule", "--cmake-dir").stdout.strip()


@pytest.fixture(scope="module", params=["wheel", "plain"])
def hosts(request, tmp_path_factory):
    if request.param == "wheel":
        where, tolerance = f"-Dbayesrule_DIR={wheel_package()}", 0
    elif prefix := os.environ.get("BAYESRULE_PREFIX"):
        where, tolerance = f"-DCMAKE_PREFIX_PATH={prefix}", 1e-12
    else:
        pytest.skip("BAYESRULE_PREFIX is not set")
    folder = shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("hosts") / "a folder")
    run("cmake", "-G", "Ninja", where, ".", cwd=folder)
    run("cmake", "--build", folder)
    return SimpleNamespace(folder=folder, tolerance=tolerance)


def expected_of(name):
    """The estimator, its outputs, and the rows that it does not call unknown."""
    estimator = br.load(FOLDER / f"{name}.npz")
    expected = outputs(estimator)
    return estimator, expected, ~np.isnan(expected["risks"][:, 0])


@pytest.mark.parametrize("name", NAMES)
def test_the_cpp_host_decides_as_python_does(hosts, name):
    estimator, expected, known = expected_of(name)
    rows = queries(estimator).itertuples(index=False)
    text = "".join("\t".join("" if pd.isna(x) else as_text(x) for x in row) + "\n" for row in rows)
    printed = run(hosts.folder / "decide", FOLDER / f"{name}.npz", text=text).stdout
    lines = [line.split("\t") for line in printed.splitlines()]
    actions = estimator._model.policy.actions
    assert [line[0] for line in lines] == [as_text(actions[a]) for a in expected["actions"]]
    numbers = np.array([line[1:] for line in lines if len(line) > 2], float)
    wanted = np.hstack([expected["risks"], expected["posteriors"]])[known]
    np.testing.assert_allclose(numbers, wanted, rtol=0, atol=hosts.tolerance)


@pytest.mark.parametrize("name", NAMES)
def test_the_c_host_gives_pythons_posteriors(hosts, name):
    _, expected, _ = expected_of(name)
    text = " ".join(map(repr, expected["rows"].ravel().tolist()))
    printed = run(hosts.folder / "posteriors", FOLDER / f"{name}.npz", text=text).stdout
    posteriors = np.loadtxt(printed.splitlines(), ndmin=2)
    np.testing.assert_allclose(posteriors, expected["posteriors"], rtol=0, atol=hosts.tolerance)


def test_a_host_trains_for_itself(hosts):
    second = float(run(hosts.folder / "train").stdout.split()[1])
    assert second == pytest.approx(1 / (1 + np.exp(-4)), abs=1e-6)


@pytest.mark.parametrize("program", ["decide", "posteriors"])
def test_a_host_reports_a_file_that_has_no_model_yet(hosts, program, tmp_path):
    path = tmp_path / "модель.npz"
    br.GaussianClassifier(priors={0: 1, 5: 1}).partial_fit([[1.0], [2.0]], [0, 0]).save(path)
    result = run(hosts.folder / program, path, text="", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "модель.npz': its batches give no model yet" in result.stderr


def test_a_cython_loop_needs_no_header_or_library(tmp_path, monkeypatch):
    # Taking each function's address makes Cython import it, and check its signature.
    header = (ROOT / "cpp" / "include" / "bayesrule" / "bayesrule.h").read_text()
    functions = sorted(set(re.findall(r"(bayesrule_\w+)\(", header)))
    addresses = ", ".join(f"<size_t>{function}" for function in functions)
    source = (EXAMPLES / "row_loop.pyx").read_text() + f"addresses = {{{addresses}}}\n"
    (tmp_path / "row_loop.pyx").write_text(source)
    monkeypatch.setenv("CFLAGS", "-O0 -g0")
    run("cythonize", "--inplace", "row_loop.pyx", cwd=tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    assert len(import_module("row_loop").addresses - {0}) == len(functions)

    posteriors = import_module("row_loop").posteriors
    for name in NAMES:
        _, expected, _ = expected_of(name)
        found = posteriors(FOLDER / f"{name}.npz", expected["rows"])
        assert np.array_equal(found, expected["posteriors"]), name
    with pytest.raises(ValueError, match="row 0 cannot be scored"):
        posteriors(FOLDER / "qda.npz", np.full((1, 3), np.inf))


def test_add_subdirectory_gives_the_target_and_nothing_else(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.21)
        project(outer LANGUAGES CXX)
        set(BAYESRULE_OPENMP OFF)
        add_subdirectory("{ROOT.as_posix()}" bayesrule)
        add_executable(train "{EXAMPLES.as_posix()}/train.cpp")
        target_link_libraries(train PRIVATE bayesrule::bayesrule)
    """)
    run("cmake", "-G", "Ninja", "-B", "build", cwd=tmp_path)
    commands = run("ninja", "-C", "build", "-t", "commands", cwd=tmp_path).stdout
    assert "scorer.cpp" in commands
    assert not re.search("-fopenmp|-Werror|cpp/python|cpp/tests", commands)


def test_the_umbrella_headers_reach_every_public_header():
    folder = ROOT / "cpp" / "include" / "bayesrule"
    texts = "".join(path.read_text() for path in folder.glob("*.hpp"))
    unreached = {path.name for path in folder.glob("*.hpp") if f'/{path.name}"' not in texts}
    assert unreached == {"bayesrule.hpp", "kernels.hpp"}
