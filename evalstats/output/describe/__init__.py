"""Each kind of result as a `Document`: its answer in words, and its tables."""
