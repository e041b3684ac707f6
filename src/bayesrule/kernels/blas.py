"""Keeps BLAS on one thread, since its idle threads spin and would slow the kernels that follow."""

import functools
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limit = ExitStack()
_users = 0


@functools.cache
def _pools() -> Any:
    import scipy.linalg  # noqa: F401  SciPy brings a BLAS of its own.

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """The limit is the whole process's, so the last Python thread to leave lifts it."""
    global _users
    with _lock:
        if _users == 0:
            _limit.enter_context(_pools().limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if _users == 0:
                _limit.close()
