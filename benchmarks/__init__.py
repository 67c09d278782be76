"""Measurements too slow for the tests. Run each with `python -m benchmarks.NAME`."""
