"""Inputs and stopwatches."""

import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import perf_counter

import numpy as np


def seconds(work, repeats=5):
    """The fastest of several runs."""
    times = []
    for _ in range(repeats):
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return min(times)


def alone(case, *arguments):
    """A case's result and its peak memory in GB, inputs included, from a process of its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_with_peak, case, *arguments).result()


def _with_peak(case, *arguments):
    return case(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def scores(n, n_models=2):
    rng = np.random.default_rng(0)
    truth = (rng.random(n) < 0.3).astype(np.int64)
    shifts = np.linspace(2, 1.7, n_models)
    return truth, {f"m{i}": rng.normal(size=n) + shift * truth for i, shift in enumerate(shifts)}


def labels(n, n_models=2):
    truth, by_model = scores(n, n_models)
    return truth, {name: (each > 1).astype(np.int64) for name, each in by_model.items()}


def duration(time):
    if time >= 100:
        return f"{time:,.0f} s"
    return f"{time * 1000:.3g} ms" if time < 1 else f"{time:.3g} s"
