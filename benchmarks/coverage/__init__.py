"""How often the intervals cover the truth: `python -m benchmarks.coverage`."""
