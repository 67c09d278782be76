"""Long computations in pieces of bounded memory, whose sizes never depend on the machine."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from evalstats.support.arrays import Floats
from evalstats.support.progress import track

_BATCH_VALUES, _LARGEST_BATCH, _MOST_THREADS = 2**20, 2**14, 8


def in_batches(
    work: Callable[[int, int], Floats], total: int, width: int, label: str, *, threads: bool = True
) -> Floats:
    """Join `work(start, stop)` along its last axis. Each item takes `width` numbers of memory."""
    size = min(max(_BATCH_VALUES // width, 8), _LARGEST_BATCH if threads else 64)
    if total <= size:
        return work(0, total)
    starts = range(0, total, size)
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
    try:
        batches = (pool.map if threads else map)(lambda i: work(i, min(i + size, total)), starts)
        return np.concatenate(list(track(batches, label, len(starts))), axis=-1)
    finally:
        pool.shutdown(cancel_futures=True)
