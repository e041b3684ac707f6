"""Random rows, drawn in blocks on several threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bayesrule.kernels.backend import available_threads
from bayesrule.kernels.blas import serial_blas


def fill_blocks(
    fill: Callable[[slice, np.random.Generator], None],
    n: int,
    step: int,
    rng: np.random.Generator,
    threads: int,
) -> None:
    """Each block of ``step`` rows gets a stream of its own, so the threads change no draw."""
    if n <= step:
        fill(slice(0, n), rng)
        return
    blocks = [slice(first, min(first + step, n)) for first in range(0, n, step)]
    streams = map(np.random.default_rng, rng.integers(2**63, size=(len(blocks), 2)))
    with serial_blas(), ThreadPoolExecutor(threads or available_threads()) as pool:
        list(pool.map(fill, blocks, streams))
