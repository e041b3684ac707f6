"""What ``verbose=True`` shows during long work."""

import sys
import time
from collections.abc import Callable

_SECONDS_APART = 0.5


def reporter(verbose: bool) -> Callable[[str], None]:
    """A function that prints a message to standard error, unless it has only just printed one."""
    due = 0.0

    def report(message: str) -> None:
        nonlocal due
        if verbose and (now := time.monotonic()) >= due:
            due = now + _SECONDS_APART
            print(message, file=sys.stderr, flush=True)

    return report
