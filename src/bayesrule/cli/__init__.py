"""The ``bayesrule`` command."""

import io
import os
import signal
import sys
import warnings

from bayesrule.cli.commands import app
from bayesrule.cli.console import note


def main() -> None:
    """Run the command line. A failure is one line on standard error and a status of 1."""
    # An exception unwinds the stack, which removes a half-written output.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))


def run(arguments: list[str]) -> int:
    """The exit status of one command."""
    try:
        return int(app(arguments or ["--help"], "bayesrule", standalone_mode=False) or 0)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if os.environ.get("BAYESRULE_TRACEBACK"):
            raise
        note(f"error: {_describe(error)}")
        return int(getattr(error, "exit_code", 1))


def _describe(error: Exception) -> str:
    if hasattr(error, "format_message"):
        return f"{error.format_message()} See --help."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, ValueError | TypeError | OSError | ImportError):
        return str(error)
    return f"{type(error).__name__}: {error} (BAYESRULE_TRACEBACK=1 shows where)"
