"""The ``bayesrule`` command, and ``python -m bayesrule``."""

import atexit
import gc
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import bayesrule

_CLI_PACKAGES = ("typer", "rich", "pyarrow", "duckdb")


def _cmake_dir() -> Path:
    # An editable install keeps what was built in a second folder of the package.
    for folder in bayesrule.__path__:
        package = Path(folder, "lib", "cmake", "bayesrule")
        if package.is_dir():
            return package
    sys.exit(
        "bayesrule was installed without its C++ library: "
        "reinstall it with a C++20 compiler and BAYESRULE_REQUIRE_NATIVE=1"
    )


def main() -> None:
    """Answer ``--cmake-dir``, which needs no extra, or run the command line."""
    if sys.argv[1:] == ["--cmake-dir"]:
        print(_cmake_dir())
        return
    if missing := [name for name in _CLI_PACKAGES if find_spec(name) is None]:
        sys.exit(f"the command line needs bayesrule's 'cli' extra: pip install {' '.join(missing)}")
    # Imports make many objects and little garbage. Searching them, then and at exit, takes a fifth
    # of a short command's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    import_module("bayesrule.cli").main()


if __name__ == "__main__":
    main()
