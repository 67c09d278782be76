"""Sufficient statistics: cell counts, score ranks and the metrics made from them."""
