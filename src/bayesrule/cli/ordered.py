"""Work on the chunks of a file in parallel, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import bayesrule

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # One thread reads, and cannot feed more.


def threads_for_each() -> int:
    """What one piece of work may use, so that many together do not swamp the cores."""
    cores: int = bayesrule.config()["threads"]
    return min(cores, max(cores // 4, 4))


def ordered_map(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    threads = min(bayesrule.config()["threads"], _MOST_THREADS)
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
