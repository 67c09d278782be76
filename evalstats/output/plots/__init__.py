"""Figures. Matplotlib is imported on first use, because that takes most of a second."""
