"""Fixtures for every test: the backends, and the optional folder of real tables."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import bayesrule as br
from bayesrule.kernels.backend import use_backend

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=20,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

START = br.config()
ISAS = ["baseline", "avx2", "avx512"]
NATIVE = ISAS[: ISAS.index(START["isa"]) + 1] if START["isa"] else []


def _switched(name):
    use_backend("numpy") if name == "numpy" else use_backend("native", name)
    yield name
    use_backend(START["backend"], START["isa"])


@pytest.fixture(params=["numpy", *NATIVE])
def backend(request):
    """NumPy, and each instruction set that the CPU has."""
    yield from _switched(request.param)


@pytest.fixture(params=["numpy", *NATIVE[-1:]])
def either_backend(request):
    """NumPy and the best instruction set, for slow tests and those of Python's own logic."""
    yield from _switched(request.param)


@pytest.fixture(params=NATIVE)
def native(request):
    """Each instruction set that the CPU has."""
    yield from _switched(request.param)


@pytest.fixture(scope="session")
def data():
    """The folder of real tables, networks and reference results."""
    if not os.environ.get("BAYESRULE_DATA"):
        pytest.skip("BAYESRULE_DATA is not set")
    return Path(os.environ["BAYESRULE_DATA"])
