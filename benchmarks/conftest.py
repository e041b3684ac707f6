"""Times contenders in pytest-benchmark groups, and prints ours beside the peers.

Run ``pytest benchmarks`` with nothing else running.
"""

import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sweep import OURS

import bayesrule as br

SECONDS_EACH = 0.6
PAUSE = 0.15  # Idle thread pools spin for a while after their work.

_times = defaultdict(dict)
_work = {}


@pytest.fixture
def record():
    """``record(work, contender, seconds)`` enters a time that was taken elsewhere."""

    def enter(work, contender, seconds, target=None, flops=0, traffic=0):
        _times[work][contender] = seconds
        if contender == OURS:
            _work[work] = target, flops, traffic

    return enter


@pytest.fixture
def race(benchmark, record):
    """``race(work, contender, call)`` times ``call()`` at its best, and returns its result.

    Contenders on the same ``work`` share a line of the table. With ours, give the ``target``
    ratio, and the ``flops`` and bytes of memory ``traffic`` that the work cannot do without.
    """

    def run(work, contender, call, *, seconds=SECONDS_EACH, pause=PAUSE, **goals):
        benchmark.group, benchmark.name = work, contender
        time.sleep(pause)
        first = _best_of(1, call)
        iterations = int(np.clip(2e-3 / first, 1, 200))
        rounds = int(np.clip(seconds / (first * iterations), 2, 30))
        result = benchmark.pedantic(call, rounds=rounds, iterations=iterations)
        record(work, contender, benchmark.stats.stats.min, **goals)
        return result

    return run


def _best_of(rounds, call):
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def machine_limits():
    """FLOP/s of a large float64 matrix product, and bytes/s of a large copy, on all cores."""
    left, right, product = np.ones((3, 2400, 2400))
    flops = 2 * 2400**3 / _best_of(5, lambda: np.matmul(left, right, out=product))
    time.sleep(PAUSE)
    threads = br.config()["threads"]
    source, copy = np.ones((2, threads, 2**25 // threads))
    with ThreadPoolExecutor(threads) as pool:
        seconds = _best_of(5, lambda: list(pool.map(np.copyto, copy, source)))
    return flops, 2 * source.nbytes / seconds


def pytest_terminal_summary(terminalreporter):
    if not _work:
        return
    peak, bandwidth = machine_limits()
    write = terminalreporter.write_line
    write(f"\n{br.config()}: {peak / 1e9:.0f} GFLOP/s, {bandwidth / 1e9:.0f} GB/s\n")
    write("| Work | Ours, ms | Peers, ms | Ratio | Target | Share of limit |")
    write("|---|--:|---|--:|--:|--:|")
    for work, (target, flops, traffic) in _work.items():
        ours = _times[work][OURS]
        peers = sorted((seconds, name) for name, seconds in _times[work].items() if name != OURS)
        least = max(flops / peak, traffic / bandwidth)
        cells = [
            work,
            _milliseconds(ours),
            ", ".join(f"{name} {_milliseconds(seconds)}" for seconds, name in peers),
            f"{peers[0][0] / ours:.{1 + (peers[0][0] < ours)}f}x" if peers else "",
            f"{target}x" if target else "",
            f"{least / ours:.0%}" if least else "",
        ]
        write(f"| {' | '.join(cells)} |")


def _milliseconds(seconds):
    return f"{seconds * 1e3:.3g}" if seconds < 0.1 else f"{seconds * 1e3:,.0f}"
