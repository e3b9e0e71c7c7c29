"""Measure time and peak memory, for the benchmarks of speed."""

import sys
from collections.abc import Callable
from time import perf_counter


def seconds_taken(job: Callable[[], object]) -> float:
    """Call a function, and return the seconds that it took by the clock."""
    start = perf_counter()
    job()
    return perf_counter() - start


def rss_in_gigabytes(max_rss: int) -> float:
    """Convert a process's `ru_maxrss`, which macOS gives in bytes and Linux in KiB, to GB."""
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return max_rss * bytes_per_unit / 1e9
