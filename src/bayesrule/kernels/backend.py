"""Chooses between the C++ kernels and their NumPy twins. No other module asks."""

import functools
import os
import warnings
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

_native: ModuleType | None = None


def use_backend(name: str, isa: str | None = None) -> None:
    """Switch to ``"native"`` or ``"numpy"``. A model keeps the backend that it was built on."""
    global _native
    if name not in ("native", "numpy"):
        raise ValueError(f"BAYESRULE_BACKEND must be 'native' or 'numpy', not {name!r}")
    _native = import_module("bayesrule._core") if name == "native" else None
    if _native is not None:
        _native.use_instruction_set(isa or _native.instruction_set())


def kernel(twin: Callable[P, R]) -> Callable[P, R]:
    """Send calls to the C++ kernel of the same name, where the backend is native."""
    name = twin.__name__

    @functools.wraps(twin, updated=())
    def dispatch(*args: P.args, **kwargs: P.kwargs) -> R:
        chosen: Callable[P, R] = twin if _native is None else getattr(_native, name)
        return chosen(*args, **kwargs)

    return dispatch


@kernel
def available_threads() -> int:
    """The threads that a kernel uses when it is given 0."""
    return 1


def threads_for(n_jobs: Any) -> int:
    """The kernels' thread limit for scikit-learn's ``n_jobs``: None and -1 are every core."""
    if n_jobs is None:
        return 0
    if not hasattr(n_jobs, "__index__") or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}")
    return min(int(n_jobs), 2**16) if n_jobs > 0 else max(available_threads() + 1 + int(n_jobs), 1)


def config() -> dict[str, Any]:
    """The ``backend``, instruction set (``isa``) and number of ``threads`` in use."""
    return {
        "backend": "numpy" if _native is None else "native",
        "isa": None if _native is None else _native.instruction_set(),
        "threads": available_threads(),
    }


def show_config() -> None:
    """Print :func:`config`."""
    for name, value in config().items():
        print(f"{name}: {value}")


def _start() -> None:
    forced = os.environ.get("BAYESRULE_BACKEND")
    try:
        use_backend(forced or "native")
    except ImportError as error:
        if forced:
            raise
        warnings.warn(
            f"bayesrule is running on its slower NumPy fallback, as its C++ core did not load "
            f"({error}). Reinstall it with a C++20 compiler, or set BAYESRULE_BACKEND=numpy.",
            stacklevel=2,
        )


_start()
