"""Designs, statistics and contrasts: the parts that know no metric and no method by name."""
