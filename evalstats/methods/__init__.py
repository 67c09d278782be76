"""Intervals and tests. Each serves every contrast that has what it needs."""
